//! A run's other outputs, beside its sink: recordings, videos, the dashboard.
//!
//! Each has a thread and a queue of its own, so one that is slow or fails costs the others nothing.

mod annotated;
mod kept_video;
mod overlay;
mod queues;
mod strip;

use std::sync::Arc;
use std::time::Instant;

pub use annotated::AnnotatedVideo;
pub use kept_video::KeptVideo;
pub use queues::{Outputs, connect};
pub use strip::Strip;

use super::ledger::Ledger;
use super::record::{Notice, Record};
use super::source::Frame;
use crate::Result;
use crate::video::Picture;

pub trait Output: Send {
    fn name(&self) -> &'static str;

    fn appetite(&self) -> Appetite;

    fn begin(&mut self, _ledger: &Arc<Ledger>) {}

    /// Every output gets every event and prediction, the start event first.
    fn take(&mut self, note: Note) -> Result<()>;

    /// Called when nothing has come for a moment.
    fn idle(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self) -> Result<()>;
}

/// What an output takes besides records.
pub enum Appetite {
    /// All that the scorers are fed. The output fails rather than miss any.
    Log,
    /// Every picture of this stream.
    Video(usize),
    /// Each step's picture of every stream, and the rest of a stream's while this says so.
    Preview(Box<dyn Fn(usize) -> bool + Send + Sync>),
}

pub enum Note {
    Record(Record),
    Logged { stream: usize, arrived: Instant, logged: Logged },
    View(View),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Logged {
    /// As the model saw it, faults included. `seq` is that of the window that it completed.
    Frame {
        frame: Frame,
        seq: Option<u64>,
    },
    Notice(Notice),
}

#[derive(Clone)]
pub struct View {
    pub stream: usize,
    pub t_s: f64,
    /// The time of the step that it is the frame of, if it is one's.
    pub step_s: Option<f64>,
    pub picture: Arc<Picture>,
}
