//! What every source of pictures offers.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Location, Picture, folder, gst};
use crate::Result;

pub trait Capture: Send {
    /// Waits only a moment, so that the caller can stop at any time.
    fn poll(&mut self) -> Result<Polled>;

    fn timing(&self) -> Timing;

    /// Asks a stored source to go on from a frame at or before `t_s`. False if it cannot, and has not moved.
    fn seek(&mut self, _t_s: f64) -> bool {
        false
    }

    /// As a stored source states it.
    fn length_s(&self) -> Option<f64> {
        None
    }
}

#[cfg_attr(not(feature = "video"), allow(dead_code))]
pub enum Polled {
    Shot(Shot),
    Incident(Incident),
    Nothing,
    End,
}

/// A decoded frame. Its pixels are converted only if it is used.
pub struct Shot {
    /// From the source's first frame.
    pub t_s: f64,
    /// Since a live source took or received it.
    pub age: Duration,
    pub develop: Box<dyn FnOnce() -> Result<Picture> + Send>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "video"), allow(dead_code))]
pub enum Timing {
    /// Frames come as fast as they are asked for.
    Stored,
    /// Frames come as they are taken.
    Live,
    /// Live, but sent some seconds at a time.
    Bursts,
}

/// Trouble that a source lives through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Incident {
    SourceLost { reason: String, attempt: u32, retry_in_s: f64 },
    SourceResumed { after_s: f64 },
    CutShort { reason: String },
}

impl fmt::Display for Incident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SourceLost { reason, attempt, retry_in_s } => {
                write!(f, "no video: {reason}; retry {attempt} in {retry_in_s} s")
            }
            Self::SourceResumed { after_s } => write!(f, "video came after {after_s:.1} s"),
            Self::CutShort { reason } => write!(f, "the video is cut short: {reason}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CaptureSettings {
    /// The rate of a folder of frames.
    pub fps: Option<f64>,
    /// How long a live source may be away before its stream fails.
    #[cfg_attr(not(feature = "video"), allow(dead_code))]
    pub reconnect_for: Option<Duration>,
}

impl Location {
    /// Errors do not name the location, here or later: the caller adds it.
    pub fn open(&self, settings: CaptureSettings) -> Result<Box<dyn Capture>> {
        match self {
            Self::Frames(path) => folder::open(path, settings.fps),
            _ => gst::open(self, settings),
        }
    }
}
