//! Videos for the tests, made and sent by GStreamer.

use gstreamer as gst;
use gstreamer::prelude::*;

use crate::sandbox::Sandbox;

/// Plays until it is dropped.
pub struct Playing(gst::Element);

impl Playing {
    pub fn start(description: &str) -> Self {
        gst::init().unwrap();
        let pipeline = gst::parse::launch(description).unwrap();
        pipeline.set_state(gst::State::Playing).unwrap();
        Self(pipeline)
    }
}

impl Drop for Playing {
    fn drop(&mut self) {
        self.0.set_state(gst::State::Null).unwrap();
    }
}

/// A ball whose place depends on the time alone, and not on the rate.
pub fn ball(seconds: u32, (frames, per_s): (u32, u32)) -> String {
    let source = "videotestsrc pattern=ball animation-mode=running-time motion=sweep";
    let count = seconds * frames / per_s;
    format!(
        "{source} num-buffers={count} ! video/x-raw,width=96,height=72,framerate={frames}/{per_s}"
    )
}

impl Sandbox {
    /// Writes the raw video of `description` as Motion JPEG in Matroska.
    pub fn film(&self, name: &str, description: &str) {
        self.write(name, "");
        let path = self.path(name);
        let playing = Playing::start(&format!(
            "{description} ! jpegenc ! matroskamux ! filesink location={path:?}"
        ));
        let ends = [gst::MessageType::Eos, gst::MessageType::Error];
        let end = playing.0.bus().unwrap().timed_pop_filtered(gst::ClockTime::NONE, &ends).unwrap();
        assert_eq!(end.type_(), gst::MessageType::Eos, "{end:?}");
    }
}
