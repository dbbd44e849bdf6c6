//! This module plays a folder of JPEG, PNG or BMP frames as a video, without GStreamer. The frames
//! are taken in the order of their names, at a rate that the user gives.

use std::path::{Path, PathBuf};
use std::time::Duration;

use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};

use super::{Capture, DecodedFrame, Polled, Timing};
use crate::files::{self, folder};
use crate::picture::{self, Picture};
use crate::{Error, Result};

const EXTENSIONS: [&str; 4] = ["jpg", "jpeg", "png", "bmp"];

struct Frames(std::vec::IntoIter<(f64, PathBuf)>);

pub fn holds_frames(path: &Path) -> bool {
    list(path).is_ok_and(|frames| !frames.is_empty())
}

pub fn open(path: &Path, fps: Option<f64>) -> Result<Box<dyn Capture>> {
    let paths = list(path)?;
    if paths.is_empty() {
        let remedy = "Give a folder of frames, or a video file itself";
        return Err(Error::new("it holds no JPEG, PNG or BMP frames", remedy));
    }
    let fps = fps.ok_or_else(no_rate)?;
    let times_s = indices(&paths).into_iter().map(|index| index as f64 / fps);
    Ok(Box::new(Frames(times_s.zip(paths).collect::<Vec<_>>().into_iter())))
}

pub fn no_rate() -> Error {
    Error::new("a folder of frames states no rate", "Give it with --fps").into_usage()
}

fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = folder::entries(path).map_err(Error::unreadable)?;
    paths.retain(|path| files::has_extension(path, &EXTENSIONS));
    Ok(paths)
}

/// Where the names count frames, a number that is skipped is a frame that is lost.
fn indices(paths: &[PathBuf]) -> Vec<u64> {
    let numbered = |path: &PathBuf| {
        let stem = path.file_stem()?.to_str()?;
        let prefix = stem.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((prefix.to_owned(), stem[prefix.len()..].parse::<u64>().ok()?))
    };
    let numbers: Vec<_> = paths.iter().map(numbered).collect::<Option<_>>().unwrap_or_default();
    let rises = numbers.windows(2).all(|pair| pair[0].0 == pair[1].0 && pair[0].1 < pair[1].1);
    let in_a_row = numbers.windows(2).filter(|pair| pair[0].1.abs_diff(pair[1].1) == 1).count();
    if rises && 2 * in_a_row >= paths.len() {
        numbers.iter().map(|(_, number)| number - numbers[0].1).collect()
    } else {
        (0..paths.len() as u64).collect()
    }
}

impl Capture for Frames {
    fn poll(&mut self) -> Result<Polled> {
        let Some((t_s, path)) = self.0.next() else { return Ok(Polled::End) };
        let to_picture = move || {
            decode(&path).map_err(|error| error.at(path.file_name().unwrap_or_default().display()))
        };
        Ok(Polled::Frame(DecodedFrame {
            t_s,
            age: Duration::ZERO,
            to_picture: Box::new(to_picture),
        }))
    }

    fn timing(&self) -> Timing {
        Timing::Stored
    }

    fn length_s(&self) -> Option<f64> {
        self.0.as_slice().last().map(|(t_s, _)| *t_s)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_in_the_numbers_is_a_hole_in_time() {
        let of = |names: &str| indices(&names.split(' ').map(PathBuf::from).collect::<Vec<_>>());
        assert_eq!(of("f8.jpg f9.jpg f10.jpg f14.jpg"), [0, 1, 2, 6]);
        assert_eq!(of("f0.jpg f5.jpg f10.jpg"), [0, 1, 2]);
        assert_eq!(of("a1.jpg a2.jpg a3.jpg b1.jpg"), [0, 1, 2, 3]);
        assert_eq!(of("only.png"), [0]);
    }
}
