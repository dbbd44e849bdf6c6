//! This keeps pictures as a folder of numbered JPEGs that states its own rate. Each still is the last
//! picture at or before its time, as a step's is.

use std::fs;
use std::path::{Path, PathBuf};

use super::stills::RATE_FILE;
use crate::files::atomic;
use crate::picture::{self, Picture};
use crate::{Error, Result};

/// The usual step is a whole number of these frames.
const FPS: f64 = 12.0;
/// A picture is repeated for no longer than this. A longer silence is a hole in the numbers.
const LONGEST_HELD_S: f64 = 0.5;

pub struct StillsWriter {
    folder: PathBuf,
    next_number: u64,
    /// This is the newest picture, with its time.
    held: Option<(f64, Picture)>,
}

impl StillsWriter {
    pub fn new(folder: &Path) -> Result<Self> {
        atomic::write(&folder.join(RATE_FILE), format!("fps = {FPS}\n").as_bytes())?;
        Ok(Self { folder: folder.to_owned(), next_number: 0, held: None })
    }

    /// Times count from the first picture.
    pub fn write(&mut self, picture: &Picture, t_s: f64) -> Result<()> {
        self.write_held_until((t_s * FPS - 1e-6).ceil() as u64)?;
        self.held = Some((t_s, picture.clone()));
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.held.is_none() {
            let _ = fs::remove_dir_all(&self.folder);
        }
        self.write_held_until(self.next_number + 1)
    }

    fn write_held_until(&mut self, end: u64) -> Result<()> {
        let numbers = self.next_number..end;
        self.next_number = self.next_number.max(end);
        let Some((held_s, picture)) = self.held.as_ref().filter(|_| !numbers.is_empty()) else {
            return Ok(());
        };
        let jpeg = picture::jpeg(picture)?;
        for number in numbers.take_while(|number| *number as f64 / FPS < held_s + LONGEST_HELD_S) {
            // A still takes its name only once it is whole, since a torn one would spoil the take.
            let (draft, path) =
                (self.folder.join(".draft"), self.folder.join(format!("{number:06}.jpg")));
            let written = fs::write(&draft, &jpeg).and_then(|()| fs::rename(&draft, &path));
            written.map_err(|error| Error::io("write it", &error).in_file(&path))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::video::{CaptureSettings, Location, Polled};

    #[test]
    fn each_still_is_the_last_picture_before_it_and_a_silence_is_a_hole() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = StillsWriter::new(folder.path()).unwrap();
        for (t_s, level) in [(0.0, 0), (0.05, 50), (0.07, 100), (0.25, 150), (2.0, 200)] {
            writer.write(&Picture::from_pixel(16, 16, [level; 3].into()), t_s).unwrap();
        }
        writer.finish().unwrap();

        let wrong_rate = CaptureSettings { fps: Some(1.0), ..CaptureSettings::default() };
        let mut capture = Location::Frames(folder.path().into()).open(wrong_rate).unwrap();
        let mut stills = Vec::new();
        while let Polled::Frame(frame) = capture.poll().unwrap() {
            let level = frame.image.picture().unwrap().get_pixel(8, 8)[0];
            stills.push(((frame.t_s * FPS).round() as u32, (level + 5) / 50));
        }
        let held = (3..9).map(|number| (number, 3));
        assert_eq!(
            stills,
            [(0, 0), (1, 2), (2, 2)].into_iter().chain(held).chain([(24, 4)]).collect::<Vec<_>>()
        );
    }
}
