//! Besides its sink, a run can have other outputs: recordings, videos and the dashboard. Each has a
//! thread and a queue of its own, so one that is slow or fails costs the others nothing.

mod annotated;
mod kept_video;
mod overlay;
mod queues;
mod strip;

use std::sync::Arc;
use std::time::Instant;

pub use annotated::AnnotatedVideo;
use forelook_core::features::Frame;
pub use kept_video::KeptVideo;
pub use queues::{Outputs, connect};
pub use strip::Strip;

use super::ledger::Ledger;
use super::record::{Notice, Record};
use crate::Result;
use crate::picture::Picture;

pub trait Output: Send {
    fn name(&self) -> &'static str;

    fn subscription(&self) -> Subscription;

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
pub enum Subscription {
    /// The output takes all that the scorers are fed, and fails rather than miss any of it. It
    /// may also take each step's picture of every stream.
    Log { has_pictures: bool },
    /// The output takes every picture of this stream.
    Video(usize),
    /// The output takes each step's picture of every stream. It also takes the pictures between
    /// steps while the function returns true for their stream.
    Preview(Box<dyn Fn(usize) -> bool + Send + Sync>),
}

pub enum Note {
    Record(Record),
    Logged { stream: usize, arrived: Instant, logged: Logged },
    View(View),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Logged {
    /// A frame as the model saw it, faults included. `seq` numbers the window that it completed.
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
    /// If a step took this picture, this is that step's time.
    pub step_s: Option<f64>,
    pub picture: Arc<Picture>,
}
