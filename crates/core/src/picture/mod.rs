//! This module describes pictures as callers hold them. It turns one into a backbone's input by
//! converting it to RGB, scaling it and normalising it.

mod pixels;
mod preprocess;

pub use pixels::{Pixels, YuvColour, require_size};
pub use preprocess::{FrameSize, Preprocessing};

/// What is known of the picture that a frame's features came from.
///
/// It travels with them to the scorer, which never sees the pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PictureFacts {
    /// The size that the picture had before it was scaled.
    pub size: FrameSize,
}

impl PictureFacts {
    pub fn of(pixels: &Pixels) -> Self {
        Self { size: FrameSize { width: pixels.width(), height: pixels.height() } }
    }
}
