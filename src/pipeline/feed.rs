//! A feed is the channel that brings a stream's frames and notices to its scorer. This file defines
//! what it carries, and the thread that fills it from a source of ready-made features.

use std::time::Instant;

use crossbeam_channel::Sender;
use forelook_core::features::Frame;

use super::latency::Stages;
use super::record::Notice;
use super::source::{Pacer, Source, Speed};
use super::supervisor::catch_panic;
use crate::corruption::Fault;
use crate::stop::Stop;
use crate::{Error, Result};

/// A failure goes to the scorer too, behind the frames before it.
pub type Feed = Sender<Result<FeedItem>>;

pub enum FeedItem {
    Frame(Captured),
    Notice(Notice),
}

pub struct Captured {
    pub frame: Frame,
    /// When the frame was taken, or was due if it is paced. Any wait for a queue after that counts
    /// as latency.
    pub arrived: Instant,
    pub stages: Stages,
    /// The fault, if any, that was in force when the pixels were read. It is absent for a frame
    /// that came as features.
    pub fault: Option<Option<Fault>>,
    /// The frame enters the window, but it gave no prediction in the run that is being replayed.
    pub is_withheld: bool,
}

impl Captured {
    pub fn new(frame: Frame, arrived: Instant) -> Self {
        Self { frame, arrived, stages: Stages::default(), fault: None, is_withheld: false }
    }
}

pub fn no_frames() -> Error {
    Error::new("it has no frames", "Check what wrote it")
}

/// Runs `work`, and sends its failure or panic to the scorer.
pub fn report_failure(feed: &Feed, work: impl FnOnce() -> Result<()>) {
    if let Err(error) = catch_panic(work) {
        let _ = feed.send(Err(error));
    }
}

pub fn read_features(
    mut source: Box<dyn Source>,
    name: &str,
    speed: Speed,
    feed: &Feed,
    stop: &Stop,
) {
    let read_all = || {
        let mut pacer = Pacer::new(speed);
        let mut next = Some(source.next_frame()?.ok_or_else(|| no_frames().at(name))?);
        while let Some(frame) = next {
            let arrived = pacer.due(frame.t_s, Instant::now());
            let captured = Captured::new(frame, arrived);
            if !stop.sleep_until(arrived) || feed.send(Ok(FeedItem::Frame(captured))).is_err() {
                break;
            }
            next = source.next_frame()?;
        }
        Ok(())
    };
    report_failure(feed, read_all);
}
