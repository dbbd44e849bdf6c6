//! Recordings: MCAP files of all that a run's scorers were fed, and all that it said.
//!
//! `docs/formats.md` describes them.

mod dealer;
mod format;
mod reader;
mod reel;
mod replay;
mod writer;

pub use format::{Files, Header, RecordedStream};
pub use reader::is_recording;
pub use replay::{Replay, open};
pub use writer::Recorder;
