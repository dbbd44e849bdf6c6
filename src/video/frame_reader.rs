//! This finds single frames of stored videos for a page's player. The last video that was asked for
//! stays open, so that stepping through it does not open it again for each frame.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::scrubber::Scrubber;
use super::{CaptureSettings, Location};
use crate::{Error, Result, picture};

/// This changes when the video does.
type Identity = (PathBuf, u64, Option<SystemTime>);

pub struct FrameReader {
    /// The rate of any video that is a folder of frames.
    fps: Option<f64>,
    longest_side: u32,
    open: Mutex<Option<(Identity, Scrubber)>>,
}

impl FrameReader {
    pub fn new(fps: Option<f64>, longest_side: u32) -> Self {
        Self { fps, longest_side, open: Mutex::default() }
    }

    /// Gives the frame at `t_s` as a JPEG, with the times that the player needs.
    pub fn jpeg_at(&self, video: &Path, t_s: f64) -> Result<(Vec<u8>, Value)> {
        let frame = self.with_scrubber(video, |scrubber| scrubber.at(t_s))?;
        let facts =
            json!({"t_s": frame.t_s, "next_s": frame.next_s, "length_s": frame.stated_length_s});
        Ok((picture::jpeg(&*picture::shrunk(&frame.picture, self.longest_side)?)?, facts))
    }

    pub fn stated_length_s(&self, video: &Path) -> Result<Option<f64>> {
        self.with_scrubber(video, |scrubber| Ok(scrubber.stated_length_s()))
    }

    fn with_scrubber<T>(
        &self,
        video: &Path,
        read: impl FnOnce(&mut Scrubber) -> Result<T>,
    ) -> Result<T> {
        let found = video.metadata().map_err(Error::unreadable)?;
        let identity = (video.to_owned(), found.len(), found.modified().ok());
        let settings = CaptureSettings { fps: self.fps, ..CaptureSettings::default() };
        let mut open = self.open.lock();
        let mut scrubber = match open.take().filter(|(own, _)| *own == identity) {
            Some((_, scrubber)) => scrubber,
            None => Scrubber::open(Location::on_disk(video)?, settings)?,
        };
        // A scrubber that has failed is not kept.
        read(&mut scrubber).inspect(|_| *open = Some((identity, scrubber)))
    }
}
