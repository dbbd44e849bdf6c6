//! The back of a capture pipeline: finding the video track, and learning how to read it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gstreamer as gst;
use gstreamer::prelude::*;
use gstreamer_app::AppSink;
use image::metadata::Orientation;

use super::{Running, inputs, pixels, survey};
use crate::video::picture;
use crate::{Error, Result};

/// What the pipeline's own threads have learnt of the stream.
#[derive(Default)]
pub struct Seen {
    pub orientation: Option<Orientation>,
    /// Motion JPEG over HTTP carries no times.
    pub is_untimed: bool,
}

#[derive(Clone, Default)]
pub struct Shared(Arc<Mutex<Seen>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives the decoder's first video track to a new appsink. Sound is never decoded.
pub fn attach_sink(running: &Running, seen: &Shared) -> Result<AppSink> {
    gst::ElementFactory::find("appsink").ok_or_else(|| survey::missing("appsink"))?;
    // Any layout is taken, so that frames between steps are never converted.
    let raw = gst::Caps::new_empty_simple("video/x-raw");
    let sink = AppSink::builder().caps(&raw).sync(false).max_buffers(2).build();
    running.pipeline.add(&sink)?;
    let inlet = sink.static_pad("sink").ok_or_else(|| Error::bug("an appsink has no pad"))?;

    let decoder: gst::Element = running.element(inputs::DECODER)?;
    let findings = running.findings.clone();
    decoder.connect("autoplug-continue", false, move |arguments| {
        let caps = arguments.get(2).and_then(|caps| caps.get::<gst::Caps>().ok());
        // Before there is a decoder to allocate a frame of whatever size the container claims.
        let size = caps.as_ref().and_then(size_of_frames);
        let refusal = size.and_then(|(width, height)| picture::require_size(width, height).err());
        let goes_on = refusal.is_none() && !caps.is_some_and(|caps| is_sound(&caps));
        refusal.into_iter().for_each(|error| findings.fail(error.into()));
        Some(goes_on.to_value())
    });
    decoder.connect_pad_added({
        let inlet = inlet.clone();
        // Fails, as it should, for any pad but the first of raw video.
        move |_, pad| _ = pad.link(&inlet)
    });
    decoder.connect_no_more_pads({
        let (inlet, findings) = (inlet.clone(), running.findings.clone());
        move |_| {
            if !inlet.is_linked() {
                findings.fail(Error::new("it has no video track", "Give a video").into());
            }
        }
    });

    let told = seen.clone();
    inlet.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, probed| {
        if let Some(gst::EventView::Tag(tags)) = probed.event().map(|event| event.view())
            && let Some(orientation) = pixels::orientation(tags.tag())
        {
            told.lock().orientation = Some(orientation);
        }
        gst::PadProbeReturn::Ok
    });
    let (told, findings) = (seen.clone(), running.findings.clone());
    running.pipeline.connect_deep_element_added(move |_, _, element| {
        let Some(factory) = element.factory() else { return };
        if factory.has_type(gst::ElementFactoryType::DEMUXER) {
            findings.overhear(element);
        }
        if factory.name() == "multipartdemux" {
            // Otherwise the decoder holds every frame back while it waits for a second track.
            element.set_property("single-stream", true);
            told.lock().is_untimed = true;
        }
    });
    Ok(sink)
}

/// Absent where the container leaves it to the decoder.
fn size_of_frames(caps: &gst::Caps) -> Option<(u32, u32)> {
    let side = |name| {
        let side = caps.structure(0)?.get::<i32>(name).ok()?;
        u32::try_from(side).ok().filter(|side| *side > 0)
    };
    side("width").zip(side("height"))
}

fn is_sound(caps: &gst::Caps) -> bool {
    caps.structure(0).is_some_and(|format| {
        format.name().starts_with("audio/") || format.get("media") == Ok("audio")
    })
}
