//! A sink is a run's main output, and receives its records in order. There is one for programs,
//! which writes JSON Lines, and there are two for people at a terminal.

mod json_lines;
mod panel;
mod terminal;

pub use json_lines::JsonLines;
pub use terminal::{LiveView, TextLines};

use super::record::Record;
use crate::{Error, Result};

pub trait Sink: Send {
    /// The first record is the start event, and the last is the summary.
    fn write(&mut self, record: &Record) -> Result<()>;

    /// Called when no record has come for a moment.
    fn idle(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Writes and flushes at once, so that a reader never waits on a buffer.
pub fn emit(output: &mut impl std::io::Write, text: &str) -> Result<()> {
    let written = output.write_all(text.as_bytes()).and_then(|()| output.flush());
    written.map_err(|error| Error::io("write to standard output", &error))
}
