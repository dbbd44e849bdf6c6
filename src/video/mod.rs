//! Pixels: capturing them, turning them into features, and writing them out again.

pub mod backbone;
mod capture;
mod folder;
#[cfg_attr(not(feature = "video"), path = "gst_absent.rs")]
pub mod gst;
mod location;
pub mod picture;
mod preprocess;
pub mod scene;
mod scrubber;

pub use capture::{Capture, CaptureSettings, Incident, Polled, Shot, Timing};
pub use folder::{holds_frames, no_rate};
pub use location::{Location, has_video_extension};
pub use picture::Picture;
pub use preprocess::FrameSize;
pub use scrubber::Scrubber;

/// What GStreamer can do on this machine.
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
    /// What to give `forelook run`.
    pub source: String,
    pub name: String,
}
