//! This module reads pictures from cameras, network streams, video files and folders of stills, and
//! writes them as video. A `Location` names a source, and opening it gives a `Capture` to poll for
//! frames. Everything but stills, animations and a browser's camera needs GStreamer.

mod animation;
mod capture;
#[cfg_attr(not(feature = "video"), allow(dead_code))]
pub mod container;
mod dates;
mod frame;
mod frame_reader;
#[cfg_attr(not(feature = "video"), path = "gst_absent.rs")]
pub mod gst;
mod location;
mod lookahead;
mod pushed;
mod scrubber;
#[cfg_attr(not(feature = "video"), allow(dead_code))]
pub mod secrets;
pub mod sequence;
mod stills;
#[cfg(any(test, not(feature = "video")))]
mod stills_writer;

pub use capture::{Capture, CaptureSettings, Incident, Polled, Timing};
pub use frame::{DecodedFrame, FrameImage};
pub use frame_reader::FrameReader;
pub use location::{Location, has_video_extension};
pub use pushed::browser::{self, Inbox};
pub use stills::{holds_frames, rate_of};

/// A take is a video, or a folder of stills in a build that cannot write video.
#[cfg(feature = "video")]
pub type TakeWriter = gst::VideoWriter;
#[cfg(not(feature = "video"))]
pub type TakeWriter = stills_writer::StillsWriter;
pub const TAKE_ENDING: &str = if cfg!(feature = "video") { ".webm" } else { "" };

/// A survey says what GStreamer can do on this machine.
#[derive(serde::Serialize)]
pub struct Survey {
    pub version: String,
    pub plugins: Vec<Plugins>,
    pub cameras: Vec<Camera>,
}

#[derive(serde::Serialize)]
pub struct Plugins {
    pub purpose: &'static str,
    pub package: &'static str,
    pub missing: Vec<&'static str>,
}

#[derive(serde::Serialize)]
pub struct Camera {
    /// This is the source to give `forelook run`.
    pub source: String,
    pub name: String,
    /// This is the mode that it would be set to, in words.
    pub mode: Option<String>,
}
