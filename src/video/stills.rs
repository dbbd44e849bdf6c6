//! This module plays a folder of JPEG, PNG or BMP frames as a video, without GStreamer. The frames
//! are taken in the order of their names, at the rate that the folder states or the user gives.

use std::path::{Path, PathBuf};
use std::time::Duration;

use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};

use super::sequence::{self, Sequence};
use super::{Capture, DecodedFrame, FrameImage, Polled, Timing};
use crate::files::{self, folder};
use crate::picture::{self, Picture};
use crate::text::settings;
use crate::{Error, Result, warning};

const EXTENSIONS: [&str; 4] = ["jpg", "jpeg", "png", "bmp"];
/// A folder may state its own rate in this file, as `fps = 12`.
pub const RATE_FILE: &str = "frames.toml";

struct Frames {
    timed: std::vec::IntoIter<(f64, PathBuf)>,
    length_s: Option<f64>,
}

pub fn holds_frames(path: &Path) -> bool {
    list(path).is_ok_and(|frames| !frames.is_empty())
}

pub fn open(path: &Path, fps: Option<f64>) -> Result<Box<dyn Capture>> {
    let paths = list(path)?;
    if paths.is_empty() {
        let remedy = "Give a folder of frames, or a video file itself";
        return Err(Error::new("it holds no JPEG, PNG or BMP frames", remedy));
    }
    let fps = rate_of(path, fps)?;
    let Sequence { frames, left_out } = sequence::of(paths)?;
    if let Some((first, count)) = left_out {
        warning::once(format!(
            "{} is not of the sequence that is played (such files in all: {count}).",
            first.display()
        ));
    }
    let length_s = frames.last().map(|(place, _)| (place + 1) as f64 / fps);
    let timed = frames.into_iter().map(|(place, path)| (place as f64 / fps, path));
    Ok(Box::new(Frames { timed: timed.collect::<Vec<_>>().into_iter(), length_s }))
}

/// Gives the rate that the folder states, or else the one that was `given`.
pub fn rate_of(folder: &Path, given: Option<f64>) -> Result<f64> {
    let path = folder.join(RATE_FILE);
    if !path.exists() {
        let unstated = || Error::new("a folder of frames states no rate", "Give it with --fps");
        return given.ok_or_else(|| unstated().into_usage());
    }
    let (mut table, written) = (toml::toml! { fps = 0.0 }, settings::read(&path)?);
    let checked = settings::overlay(&mut table, written).and_then(|()| {
        let fps = table["fps"].as_float().unwrap_or_default();
        settings::require((1e-3..=1e6).contains(&fps), "fps", fps, "from 0.001 to 1000000")?;
        Ok(fps)
    });
    checked.map_err(|error| error.at(RATE_FILE))
}

fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = folder::entries(path).map_err(Error::unreadable)?;
    paths.retain(|path| files::has_extension(path, &EXTENSIONS));
    Ok(paths)
}

impl Capture for Frames {
    fn poll(&mut self) -> Result<Polled> {
        let Some((t_s, path)) = self.timed.next() else { return Ok(Polled::End) };
        let to_picture = move || {
            decode(&path).map_err(|error| error.at(path.file_name().unwrap_or_default().display()))
        };
        Ok(Polled::Frame(DecodedFrame::new(t_s, Duration::ZERO, FrameImage::new(to_picture))))
    }

    fn timing(&self) -> Timing {
        Timing::Stored
    }

    fn length_s(&self) -> Option<f64> {
        self.length_s
    }
}

fn decode(path: &Path) -> Result<Picture> {
    let undecodable = |error: ImageError| {
        Error::new(format!("cannot decode it: {error}"), "Replace it, or remove it")
    };
    let reader = ImageReader::open(path).and_then(ImageReader::with_guessed_format);
    let mut decoder = reader.map_err(Error::unreadable)?.into_decoder().map_err(undecodable)?;
    let (width, height) = decoder.dimensions();
    picture::require_size(width, height)?;
    let orientation = decoder.orientation().map_err(undecodable)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    image.apply_orientation(orientation);
    Ok(image.into_rgb8())
}
