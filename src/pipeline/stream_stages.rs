//! The two threads that each stream has to itself: its source and its scorer.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, select_biased};

use super::Stop;
use super::lane::{Closed, Lane, Step};
use super::ledger::Ledger;
use super::record::{Event, Happening};
use super::source::{Frame, Pacer, Source, Speed};
use super::supervisor::catch_panic;
use crate::engine::{Arrival, Outcome, Scorer, Snapshot};
use crate::{Error, Result};

pub struct Captured {
    frame: Frame,
    /// When it was due, if paced, so that any wait for a queue counts as latency.
    arrived: Instant,
}

/// Reads `source` to its end. A failure goes to the scorer, behind the frames before it.
pub fn capture(
    mut source: Box<dyn Source>,
    name: &str,
    speed: Speed,
    to_scorer: &Sender<Result<Captured>>,
    stop: &Stop,
) {
    let read_all = || {
        let mut pacer = Pacer::new(speed);
        let empty = || Error::new("it has no frames", "Check what wrote it").at(name);
        let mut next = Some(source.next_frame()?.ok_or_else(empty)?);
        while let Some(frame) = next {
            let arrived = pacer.due(frame.t_s, Instant::now());
            if !stop.sleep_until(arrived)
                || to_scorer.send(Ok(Captured { frame, arrived })).is_err()
            {
                break;
            }
            next = source.next_frame()?;
        }
        Ok(())
    };
    if let Err(error) = catch_panic(read_all) {
        let _ = to_scorer.send(Err(error));
    }
}

pub struct ScorerStage {
    stream: usize,
    scorer: Scorer,
    lane: Lane,
    ledger: Arc<Ledger>,
    next_seq: u64,
    t_s: Option<f64>,
    is_window_empty: bool,
}

impl ScorerStage {
    pub fn new(stream: usize, scorer: Scorer, lane: Lane, ledger: Arc<Ledger>) -> Self {
        Self { stream, scorer, lane, ledger, next_seq: 0, t_s: None, is_window_empty: false }
    }

    pub fn run(mut self, frames: &Receiver<Result<Captured>>, stop: &Stop) -> Result<()> {
        let result = catch_panic(|| self.score_all(frames, stop));
        let last = self.event(match &result {
            Ok(()) => Happening::StreamEnded,
            Err(error) => Happening::StreamFailed { error: error.to_string() },
        });
        self.lane.close(last);
        result
    }

    fn score_all(&mut self, frames: &Receiver<Result<Captured>>, stop: &Stop) -> Result<()> {
        loop {
            // Frames come first, so that a stop drains them. The source sends no more after one.
            let received = select_biased! {
                recv(frames) -> received => received.ok(),
                recv(stop.requested()) -> _ => None,
            };
            let Captured { frame, arrived } = match received {
                Some(Ok(captured)) => captured,
                // Ctrl-C also kills whatever feeds us, perhaps in the middle of a frame.
                Some(Err(error)) if !stop.is_requested() => return Err(error),
                _ => return Ok(()),
            };
            let arrival = self.scorer.push(frame.t_s, &frame.features)?;
            if let Err(Closed) = self.pass_on(arrival, arrived) {
                return Ok(());
            }
        }
    }

    fn pass_on(&mut self, arrival: Arrival, arrived: Instant) -> Result<(), Closed> {
        let Arrival { placement, was_unusable, outcome } = arrival;
        self.t_s = Some(placement.t_s);
        self.ledger.count(self.stream, |counts| {
            counts.frames += 1;
            counts.padded.missing = counts.padded.missing.saturating_add(placement.missed_steps);
            counts.padded.unusable += u64::from(was_unusable);
            counts.dropped.between_steps += u64::from(outcome == Outcome::BetweenSteps);
            counts.dropped.empty_window += u64::from(outcome == Outcome::EmptyWindow);
        });

        let has_emptied = outcome == Outcome::EmptyWindow && !self.is_window_empty;
        if placement.is_step {
            self.is_window_empty = outcome == Outcome::EmptyWindow;
        }
        let happenings = [
            placement.reversed_s.map(|by_s| Happening::TimeReversed { by_s }),
            (placement.missed_steps > 0)
                .then_some(Happening::Gap { steps: placement.missed_steps }),
            was_unusable.then_some(Happening::UnusableFrame),
            has_emptied.then_some(Happening::EmptyWindow),
        ];
        let events: Vec<_> = happenings.into_iter().flatten().map(|it| self.event(it)).collect();
        let step = (outcome == Outcome::Ready).then(|| self.step(arrived));
        if events.is_empty() && step.is_none() { Ok(()) } else { self.lane.send(events, step) }
    }

    fn step(&mut self, arrived: Instant) -> Step {
        let mut snapshot = Snapshot::new(self.scorer.shape());
        self.scorer.snapshot(&mut snapshot);
        self.next_seq += 1;
        Step { seq: self.next_seq - 1, arrived, snapshot }
    }

    fn event(&self, happening: Happening) -> Event {
        Event::new(Some(self.stream.into()), self.t_s, happening)
    }
}
