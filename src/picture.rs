//! A `Picture` is one frame's pixels, as the application passes them between capture, pages and
//! video files. This module resizes pictures, encodes them as JPEG, and lends them to the core as
//! `Pixels`.

use std::sync::Arc;

use forelook_core::Pixels;
pub use forelook_core::picture::require_size;
use image::codecs::jpeg::JpegEncoder;

use crate::{Error, Result};

/// A picture is upright 8-bit RGB, with no padding between rows.
pub type Picture = image::RgbImage;

/// This size is enough for a projector, and cheap to queue and encode.
pub const LONGEST_SHOWN_SIDE: u32 = 960;
pub const THUMBNAIL_SIDE: u32 = 192;
const JPEG_QUALITY: u8 = 82;

/// Lends a picture to the core, without copying it.
pub fn pixels(picture: &Picture) -> Result<Pixels<'_>> {
    let (width, height) = picture.dimensions();
    Pixels::rgb(picture.as_raw(), width, height, 3 * width as usize)
}

/// The filter is bilinear with antialiasing, as in Pillow and torchvision.
pub fn resize(picture: &Picture, width: u32, height: u32) -> Result<Picture> {
    let resized = pixels(picture)?.resized(width, height)?;
    Picture::from_raw(width, height, resized)
        .ok_or_else(|| Error::bug("a resized picture is short"))
}

/// Returns the largest size of the picture's shape that fits in `width` by `height`.
pub fn size_within(picture: &Picture, width: u32, height: u32) -> (u32, u32) {
    let (own_width, own_height) = (f64::from(picture.width()), f64::from(picture.height()));
    let scale = (f64::from(width) / own_width).min(f64::from(height) / own_height);
    [own_width, own_height].map(|side| ((side * scale).round() as u32).max(1)).into()
}

/// Scales a picture to fit this size, and fills the rest with black.
#[cfg(feature = "video")]
pub fn fitted(picture: &Picture, width: u32, height: u32) -> Result<Picture> {
    let (own_width, own_height) = size_within(picture, width, height);
    let [left, top] = [width - own_width, height - own_height].map(|margin| i64::from(margin / 2));
    let mut whole = Picture::new(width, height);
    image::imageops::replace(&mut whole, &resize(picture, own_width, own_height)?, left, top);
    Ok(whole)
}

/// Returns the picture itself if neither side is over `longest`, and otherwise a copy that small.
pub fn shrunk(picture: &Arc<Picture>, longest: u32) -> Result<Arc<Picture>> {
    if picture.width().max(picture.height()) <= longest {
        return Ok(picture.clone());
    }
    let (width, height) = size_within(picture, longest, longest);
    resize(picture, width, height).map(Arc::new)
}

/// Shrinks a picture to the size at which pictures are shown and kept.
pub fn shown(picture: &Arc<Picture>) -> Result<Arc<Picture>> {
    shrunk(picture, LONGEST_SHOWN_SIDE)
}

pub fn jpeg(picture: &Picture) -> Result<Vec<u8>> {
    jpeg_of_quality(picture, JPEG_QUALITY)
}

/// Gives the picture as it is after a lossy codec.
pub fn through_jpeg(picture: &Picture, quality: u8) -> Result<Picture> {
    let decoded = image::load_from_memory(&jpeg_of_quality(picture, quality)?);
    Ok(decoded.map_err(Error::bug)?.into_rgb8())
}

fn jpeg_of_quality(picture: &Picture, quality: u8) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, quality);
    encoder.encode_image(picture).map_err(Error::bug)?;
    Ok(bytes)
}

/// This is the error for capturing, writing or drawing video in a build that cannot.
#[cfg(not(feature = "video"))]
pub fn video_absent() -> Error {
    let cause = "video needs GStreamer, and this build has no `video` feature";
    let remedy = "Get the full build with `make install`. \
                  This one takes pictures from `browser:` or a folder of stills";
    Error::new(cause, remedy)
}
