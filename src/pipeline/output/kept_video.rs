//! This output saves a stream's pictures as a video beside its recording. A replay can then show
//! them, though it predicts from the recorded features.

use std::path::Path;

use super::{Note, Output, Subscription};
use crate::Result;
use crate::files::atomic;
use crate::video::gst::VideoWriter;

pub struct KeptVideo {
    stream: usize,
    writer: VideoWriter,
}

impl KeptVideo {
    pub fn new(stream: usize, path: &Path) -> Result<Self> {
        atomic::check_unused(path)?;
        Ok(Self { stream, writer: VideoWriter::new(path)? })
    }
}

impl Output for KeptVideo {
    fn name(&self) -> &'static str {
        "video"
    }

    fn subscription(&self) -> Subscription {
        Subscription::Video(self.stream)
    }

    fn take(&mut self, note: Note) -> Result<()> {
        match note {
            Note::View(view) => self.writer.write(&view.picture, view.t_s),
            _ => Ok(()),
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.writer.finish()
    }
}
