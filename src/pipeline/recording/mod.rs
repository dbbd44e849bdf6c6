//! A recording is an MCAP file of all that a run's scorers were fed, and all that the run put out.
//! This module writes recordings and plays them back, and `docs/formats.md` describes their format.

mod contents;
mod demuxer;
mod format;
mod reader;
mod replay;
mod replay_video;
mod schemas;
mod writer;

pub use contents::Contents;
pub use format::{Files, Header, RecordedStream};
pub use reader::{is_kept_video, is_recording};
pub use replay::{Replay, open};
pub use writer::Recorder;
