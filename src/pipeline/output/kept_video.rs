//! A stream's video, kept beside its recording.

use std::path::Path;

use super::{Appetite, Note, Output};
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

    fn appetite(&self) -> Appetite {
        Appetite::Video(self.stream)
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
