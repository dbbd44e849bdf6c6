//! Where frames come from, and when they are due.

mod array;
mod opener;
mod pace;
pub mod piped;
mod rows;

use std::sync::Arc;

pub use opener::{Opener, STANDARD_INPUT, Settings, parse_rate, parse_seconds};
pub use pace::{Pacer, Speed};
pub use piped::PipeFormat;

use self::rows::RowTimes;
use super::recording::Replay;
use super::{Faults, Forgetting};
use crate::Result;
use crate::dataset::Truth;
use crate::video::Capture;
use crate::video::backbone::Backbone;

pub struct Stream {
    /// What the user called the source, less any password.
    pub name: String,
    pub input: Input,
    pub speed: Speed,
    /// A live stream skips predictions to keep up. Any other waits, and loses nothing.
    pub is_live: bool,
    pub faults: Faults,
    pub forgetting: Forgetting,
    pub truth: Option<Truth>,
}

pub enum Input {
    Features(Box<dyn Source>),
    Video(Box<dyn Capture>, Arc<Backbone>),
    Replay(Box<Replay>),
}

pub trait Source: Send {
    /// Blocks until there is a frame. `None` is the end.
    fn next_frame(&mut self) -> Result<Option<Frame>>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// By the source's own clock.
    pub t_s: f64,
    pub features: Vec<f32>,
}

impl Stream {
    /// Lossless, and with no faults.
    pub fn new(name: impl Into<String>, input: Input, speed: Speed) -> Self {
        Self {
            name: name.into(),
            input,
            speed,
            is_live: false,
            faults: Faults::default(),
            forgetting: Forgetting::default(),
            truth: None,
        }
    }

    /// The source that the frames first came from, as labels would name it.
    pub fn origin(&self) -> &str {
        match &self.input {
            Input::Replay(replay) => &replay.recorded.source,
            _ => &self.name,
        }
    }

    pub fn has_pictures(&self) -> bool {
        match &self.input {
            Input::Features(_) => false,
            Input::Video(..) => true,
            Input::Replay(replay) => replay.video.is_some(),
        }
    }
}
