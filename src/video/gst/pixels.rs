//! Between GStreamer's frames, in any layout, and pictures.

use gstreamer as gst;
use gstreamer_video::{VideoConverter, VideoFormat, VideoFrameRef, VideoInfo};
use image::DynamicImage;
use image::metadata::Orientation;

use crate::video::Picture;
use crate::{Error, Result};

/// Above 8K video, and above what a damaged header should make us allocate.
const MAX_PIXELS: u64 = 1 << 26;

pub fn rgb_info(width: u32, height: u32) -> Result<VideoInfo> {
    Ok(VideoInfo::builder(VideoFormat::Rgb, width, height).build()?)
}

pub fn to_picture(sample: &gst::Sample, orientation: Orientation) -> Result<Picture> {
    let parts = sample.buffer().zip(sample.caps());
    let (buffer, caps) = parts.ok_or_else(|| Error::bug("a sample has no frame"))?;
    let info = VideoInfo::from_caps(caps)?;
    let (width, height) = (info.width(), info.height());
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        let cause = format!("its frames are {width}x{height}");
        return Err(Error::new(cause, "Scale it to 8192x8192 or less"));
    }
    let rgb = VideoInfo::builder(VideoFormat::Rgb, width, height)
        .fps(info.fps())
        .interlace_mode(info.interlace_mode())
        .build()?;

    let mut converted = gst::Buffer::with_size(rgb.size())?;
    let mut to = VideoFrameRef::from_buffer_ref_writable(converted.make_mut(), &rgb)?;
    let from = VideoFrameRef::from_buffer_ref_readable(buffer, &info)?;
    VideoConverter::new(&info, &rgb, None)?.frame_ref(&from, &mut to);

    // GStreamer pads each row to four bytes.
    let mut picture = Picture::new(width, height);
    let padded_rows = to.plane_data(0)?.chunks(rgb.stride()[0] as usize);
    for (row, padded) in picture.chunks_exact_mut(3 * width as usize).zip(padded_rows) {
        row.copy_from_slice(&padded[..row.len()]);
    }
    let mut upright = DynamicImage::from(picture);
    upright.apply_orientation(orientation);
    Ok(upright.into_rgb8())
}

pub fn to_buffer(picture: &Picture, t_s: f64) -> Result<gst::Buffer> {
    let info = rgb_info(picture.width(), picture.height())?;
    let mut bytes = vec![0; info.size()];
    let rows = picture.chunks_exact(3 * picture.width() as usize);
    for (padded, row) in bytes.chunks_mut(info.stride()[0] as usize).zip(rows) {
        padded[..row.len()].copy_from_slice(row);
    }
    let mut buffer = gst::Buffer::from_mut_slice(bytes);
    buffer.make_mut().set_pts(gst::ClockTime::try_from_seconds_f64(t_s).map_err(Error::bug)?);
    Ok(buffer)
}

/// How to turn a frame upright, from the tag that phones write.
pub fn orientation(tags: &gst::TagListRef) -> Option<Orientation> {
    Some(match tags.get::<gst::tags::ImageOrientation>()?.get() {
        "rotate-90" => Orientation::Rotate90,
        "rotate-180" => Orientation::Rotate180,
        "rotate-270" => Orientation::Rotate270,
        "flip-rotate-0" => Orientation::FlipHorizontal,
        "flip-rotate-90" => Orientation::Rotate90FlipH,
        "flip-rotate-180" => Orientation::FlipVertical,
        "flip-rotate-270" => Orientation::Rotate270FlipH,
        _ => Orientation::NoTransforms,
    })
}
