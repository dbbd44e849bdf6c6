//! One frame's pixels.

use std::sync::Arc;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;

use crate::{Error, Result};

/// Upright 8-bit RGB, with no padding between rows.
pub type Picture = image::RgbImage;

/// Enough for a projector, and cheap to queue and encode.
const LONGEST_SHOWN_SIDE: u32 = 960;
/// Twice 8K video, and all that a damaged header can make us allocate.
const MAX_PIXELS: u64 = 1 << 26;
const JPEG_QUALITY: u8 = 82;

pub fn require_size(width: u32, height: u32) -> Result<()> {
    if (1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Ok(());
    }
    let cause = format!("its frames are {width}x{height}, and the limit is {MAX_PIXELS} pixels");
    Err(Error::new(cause, "Scale them to 8192x8192 or less"))
}

/// Bilinear with antialiasing, as Pillow and torchvision resize.
pub fn resize(picture: &Picture, width: u32, height: u32) -> Result<Picture> {
    let mut resized = Picture::new(width, height);
    let from = TypedImageRef::<U8x3>::from_buffer(picture.width(), picture.height(), picture);
    let mut to = TypedImage::from_buffer(width, height, &mut resized).map_err(Error::bug)?;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    Resizer::new()
        .resize_typed(&from.map_err(Error::bug)?, &mut to, &options)
        .map_err(Error::bug)?;
    Ok(resized)
}

/// The largest size of the picture's shape that fits in `width` by `height`.
pub fn size_within(picture: &Picture, width: u32, height: u32) -> (u32, u32) {
    let (own_width, own_height) = (f64::from(picture.width()), f64::from(picture.height()));
    let scale = (f64::from(width) / own_width).min(f64::from(height) / own_height);
    [own_width, own_height].map(|side| ((side * scale).round() as u32).max(1)).into()
}

/// The picture itself if neither side is over `longest`, and otherwise a copy that small.
pub fn shrunk(picture: &Arc<Picture>, longest: u32) -> Result<Arc<Picture>> {
    if picture.width().max(picture.height()) <= longest {
        return Ok(picture.clone());
    }
    let (width, height) = size_within(picture, longest, longest);
    resize(picture, width, height).map(Arc::new)
}

/// At the size at which pictures are shown and kept.
pub fn shown(picture: &Arc<Picture>) -> Result<Arc<Picture>> {
    shrunk(picture, LONGEST_SHOWN_SIDE)
}

pub fn jpeg(picture: &Picture) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
    encoder.encode_image(picture).map_err(Error::bug)?;
    Ok(bytes)
}
