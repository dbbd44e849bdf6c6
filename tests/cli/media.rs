//! This module makes the videos that the tests read, and sends the streams that they receive.
//! GStreamer does both, so no video is kept in the repository for them.

use gstreamer as gst;
use gstreamer::prelude::*;

use crate::sandbox::Sandbox;

/// This pipeline plays until it is dropped.
pub struct Playing(gst::Element);

impl Playing {
    fn new(description: &str) -> Self {
        gst::init().unwrap();
        Self(gst::parse::launch(description).unwrap())
    }

    pub fn start(description: &str) -> Self {
        let playing = Self::new(description);
        playing.0.set_state(gst::State::Playing).unwrap();
        playing
    }
}

impl Drop for Playing {
    fn drop(&mut self) {
        self.0.set_state(gst::State::Null).unwrap();
    }
}

/// Describes a video of a ball whose place depends on the time alone, and not on the rate.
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
        self.film_frames(name, description, |_| true);
    }

    /// Writes only the frames that `keeps` takes by their number, each at its own time.
    pub fn film_frames(&self, name: &str, description: &str, keeps: fn(u64) -> bool) {
        self.write(name, "");
        let sink = format!("matroskamux ! filesink location={:?}", self.path(name));
        play_to_end(&format!("{description} ! jpegenc name=encoder ! {sink}"), keeps);
    }

    pub fn film_stills(&self, folder: &str, description: &str) {
        std::fs::create_dir(self.path(folder)).unwrap();
        let sink = format!("multifilesink location={:?}", self.path(folder).join("%d.jpg"));
        play_to_end(&format!("{description} ! jpegenc name=encoder ! {sink}"), |_| true);
    }
}

fn play_to_end(description: &str, keeps: fn(u64) -> bool) {
    let playing = Playing::new(description);
    let encoder = playing.0.downcast_ref::<gst::Bin>().unwrap().by_name("encoder").unwrap();
    encoder.static_pad("sink").unwrap().add_probe(gst::PadProbeType::BUFFER, move |_, probed| {
        match keeps(probed.buffer().unwrap().offset()) {
            true => gst::PadProbeReturn::Ok,
            // `Drop` is avoided, because GStreamer 1.22 logs a failed assertion on it.
            false => probed.take_buffer().map(|_| gst::PadProbeReturn::Handled).unwrap(),
        }
    });
    playing.0.set_state(gst::State::Playing).unwrap();
    let ends = [gst::MessageType::Eos, gst::MessageType::Error];
    let end = playing.0.bus().unwrap().timed_pop_filtered(gst::ClockTime::NONE, &ends).unwrap();
    assert_eq!(end.type_(), gst::MessageType::Eos, "{end:?}");
}
