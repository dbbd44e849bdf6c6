//! The two threads that turn a stream's video into features: its source and its backbone.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Receiver;

use super::feed::{Captured, Fed, Feed, no_frames, report_failure};
use super::handover::{self, Closed, Handover};
use super::latency::Stages;
use super::record::Notice;
use super::source::{Frame, Pacer, Speed};
use super::supervisor::catch_panic;
use super::{Context, Stop};
use crate::corruption::{Fault, FaultyCamera};
use crate::engine::{Sampled, Sampler};
use crate::video::backbone::Backbone;
use crate::video::{Capture, Polled, Shot};
use crate::{Error, Result};

/// Frames between steps are converted only for those who watch, and at 30 a second or fewer.
const SHOWN_EVERY_S: f64 = 0.03;

#[derive(Default)]
pub struct Parcel {
    notices: Vec<Notice>,
    still: Option<Still>,
    failure: Option<Error>,
}

/// A step's frame, ready for the backbone.
struct Still {
    t_s: f64,
    input: Vec<f32>,
    arrived: Instant,
    stages: Stages,
    fault: Option<Fault>,
}

pub struct SourceStage {
    context: Context,
    backbone: Arc<Backbone>,
    parcels: Handover<Parcel>,
    /// A live hand-over never closes, so this says that the backbone's thread has gone.
    abandoned: Stop,
    sampler: Sampler,
    pacer: Pacer,
    camera: FaultyCamera,
    shown_s: Option<f64>,
}

pub struct BackboneStage {
    backbone: Arc<Backbone>,
    parcels: Receiver<Parcel>,
    abandoned: Stop,
}

pub fn new(
    context: Context,
    backbone: Arc<Backbone>,
    step_s: f64,
    speed: Speed,
) -> (SourceStage, BackboneStage) {
    let ((parcels, receiver), abandoned) = (handover::new(context.is_live), Stop::new());
    let second = BackboneStage {
        backbone: backbone.clone(),
        parcels: receiver,
        abandoned: abandoned.clone(),
    };
    let first = SourceStage {
        context,
        backbone,
        parcels,
        abandoned,
        sampler: Sampler::new(step_s),
        pacer: Pacer::new(speed),
        camera: FaultyCamera::default(),
        shown_s: None,
    };
    (first, second)
}

impl SourceStage {
    pub fn run(mut self, mut capture: Box<dyn Capture>) {
        let failure = catch_panic(|| self.capture_all(capture.as_mut())).err();
        let failure = failure.map(|error| error.at(&self.context.name));
        self.parcels.close(Parcel { failure, ..Parcel::default() });
    }

    fn capture_all(&mut self, capture: &mut dyn Capture) -> Result<()> {
        while !self.context.stop.is_requested() && !self.abandoned.is_requested() {
            let parcel = match capture.poll()? {
                Polled::Shot(shot) => self.take(shot)?,
                Polled::Incident(it) => {
                    Parcel { notices: vec![Notice::Capture(it)], ..Parcel::default() }
                }
                Polled::Nothing => continue,
                Polled::End => return self.shown_s.map(drop).ok_or_else(no_frames),
            };
            if (parcel.still.is_some() || !parcel.notices.is_empty())
                && let Err(Closed) =
                    self.parcels.send(parcel, |older, newer| self.merge(older, newer))
            {
                break;
            }
        }
        Ok(())
    }

    fn take(&mut self, shot: Shot) -> Result<Parcel> {
        let Sampled { t_s, step, reversed_s } = self.sampler.place(shot.t_s);
        let notices = Vec::from_iter(reversed_s.map(|by_s| Notice::TimeReversed { by_s }));
        let due = self.pacer.due(t_s, Instant::now());
        if !self.context.stop.sleep_until(due) {
            return Ok(Parcel::default());
        }
        let step_s = step.map(|(_, step_s)| step_s);
        if step_s.is_none() {
            self.context.count(|counts| {
                counts.frames += 1;
                counts.dropped.between_steps += 1;
            });
            let is_too_soon = self.shown_s.is_some_and(|shown_s| t_s < shown_s + SHOWN_EVERY_S);
            if is_too_soon || !self.context.is_watched() {
                return Ok(Parcel { notices, ..Parcel::default() });
            }
        }

        let started = Instant::now();
        let fault = self.context.faults.at(step_s.unwrap_or(t_s));
        let picture = self.camera.apply(fault, (shot.develop)()?, step_s.is_some());
        let input = step_s.map(|_| self.backbone.prepare(&picture)).transpose()?;
        let stages = Stages { capture: shot.age, convert: started.elapsed(), ..Stages::default() };
        self.shown_s = Some(t_s);
        self.context.show(&picture, t_s, step_s)?;
        let arrived = due.checked_sub(shot.age).unwrap_or(due);
        let still =
            step_s.zip(input).map(|(t_s, input)| Still { t_s, input, arrived, stages, fault });
        Ok(Parcel { notices, still, failure: None })
    }

    /// The frame that gives way leaves a gap in the times, which the scorer pads.
    fn merge(&self, mut older: Parcel, newer: Parcel) -> Parcel {
        let events_lost = handover::join_events(&mut older.notices, newer.notices);
        let is_dropped = u64::from(older.still.is_some() && newer.still.is_some());
        self.context.count(|counts| {
            counts.frames += is_dropped;
            counts.dropped.slow_backbone += is_dropped;
            counts.events_lost += events_lost;
        });
        Parcel { still: newer.still.or(older.still), ..older }
    }
}

impl BackboneStage {
    pub fn run(self, feed: &Feed) {
        report_failure(feed, || self.extract_all(feed));
        self.abandoned.request();
    }

    fn extract_all(&self, feed: &Feed) -> Result<()> {
        for Parcel { notices, still, failure } in &self.parcels {
            let frame = still.map(|still| self.extract(still)).transpose()?;
            let mut fed = notices.into_iter().map(Fed::Notice).chain(frame.map(Fed::Frame));
            if fed.any(|fed| feed.send(Ok(fed)).is_err()) {
                break;
            }
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn extract(&self, Still { t_s, input, arrived, stages, fault }: Still) -> Result<Captured> {
        let started = Instant::now();
        let frame = Frame { t_s, features: self.backbone.features(&input)? };
        let stages = Stages { backbone: started.elapsed(), ..stages };
        Ok(Captured { stages, fault: Some(fault), ..Captured::new(frame, arrived) })
    }
}
