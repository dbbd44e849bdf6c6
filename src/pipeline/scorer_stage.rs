//! The scorer thread owns a stream's state. It injects faults into the features, scores each frame,
//! raises the stream's events, and sends each finished window to the encoder.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, select_biased};
use forelook_core::engine::{Arrival, Outcome, Scorer};
use forelook_core::follower::Outlook;
use forelook_core::{Action, Camera, Wait};

use super::Context;
use super::batching::{ScoredStep, UpdateSender};
use super::feed::{Captured, FeedItem};
use super::handover::Closed;
use super::lag::Lag;
use super::latency::Stages;
use super::output::Logged;
use super::record::{Event, Happening, Notice};
use super::supervisor::catch_panic;
use crate::Result;
use crate::corruption::{CausalCorruptor, Fault};
use crate::video::Incident;

/// The verb and the noun of each action that the follower knows.
type Followed = Arc<[(Arc<str>, Arc<str>)]>;

pub struct ScorerStage {
    context: Context,
    scorer: Scorer,
    followed: Followed,
    lag: Lag,
    to_encoder: UpdateSender,
    corruptor: CausalCorruptor,
    fault: Option<Fault>,
    /// The events that have not been sent yet.
    events: Vec<Event>,
    /// A replay's notices that were raised with the frame that follows them. They wait for that
    /// frame, and take its time.
    held_notices: Vec<Notice>,
    next_seq: u64,
    t_s: Option<f64>,
    is_window_empty: bool,
}

impl ScorerStage {
    pub fn new(
        context: Context,
        scorer: Scorer,
        followed: Followed,
        lag: Lag,
        to_encoder: UpdateSender,
    ) -> Self {
        Self {
            corruptor: CausalCorruptor::new(context.stream as u64),
            context,
            scorer,
            followed,
            lag,
            to_encoder,
            fault: None,
            events: Vec::new(),
            held_notices: Vec::new(),
            next_seq: 0,
            t_s: None,
            is_window_empty: false,
        }
    }

    pub fn run(mut self, feed: &Receiver<Result<FeedItem>>) -> Result<()> {
        let result = catch_panic(|| self.score_all(feed));
        self.warn_of_likely_mistakes();
        let last = self.event(match &result {
            Ok(()) => Happening::StreamEnded,
            Err(error) => Happening::StreamFailed { error: error.to_string() },
        });
        self.to_encoder.close(last);
        result
    }

    fn warn_of_likely_mistakes(&self) {
        let Context { name, stream, ledger, faults, stop, .. } = &self.context;
        let too_late = self.t_s.filter(|_| !stop.is_requested()).and_then(|t_s| {
            Some(format!(
                "it ended at {t_s:.1} s, before {} was to be injected.",
                faults.first_after(t_s)?
            ))
        });
        let mistakes = [ledger.counts(*stream).likely_mistake(), too_late, self.lag.warning()];
        for mistake in mistakes.into_iter().flatten() {
            ledger.record_warning(format!("{name}: {mistake}"));
        }
    }

    fn score_all(&mut self, feed: &Receiver<Result<FeedItem>>) -> Result<()> {
        loop {
            // Frames come first, so that a stop drains them. The source sends no more after one.
            let received = select_biased! {
                recv(feed) -> received => received.ok(),
                recv(self.context.stop.requested()) -> _ => None,
            };
            let step = match received {
                Some(Ok(FeedItem::Frame(captured))) => self.score(captured)?,
                Some(Ok(FeedItem::Notice(
                    notice @ (Notice::FaultStarted { .. }
                    | Notice::FaultEnded
                    | Notice::MemoryReset),
                ))) => {
                    self.held_notices.push(notice);
                    None
                }
                Some(Ok(FeedItem::Notice(notice))) => {
                    self.notice(notice, Instant::now());
                    None
                }
                // Ctrl-C also kills whatever feeds us, perhaps in the middle of a frame.
                Some(Err(error)) if !self.context.stop.is_requested() => return Err(error),
                _ => return Ok(()),
            };
            if (step.is_some() || !self.events.is_empty())
                && let Err(Closed) = self.to_encoder.send(std::mem::take(&mut self.events), step)
            {
                return Ok(());
            }
        }
    }

    fn score(&mut self, captured: Captured) -> Result<Option<ScoredStep>> {
        let Captured { mut frame, arrived, stages, fault, is_withheld } = captured;
        let started = Instant::now();
        let placement = self.scorer.place(frame.t_s, &frame.features)?;
        self.t_s = Some(placement.t_s);
        if let Some(by_s) = self.lag.note(started.saturating_duration_since(arrived)) {
            self.events.push(self.event(Happening::FallingBehind { by_s }));
        }
        let requested = self.context.forgetting.take().then_some(Notice::MemoryReset);
        for notice in std::mem::take(&mut self.held_notices).into_iter().chain(requested) {
            self.notice(notice, arrived);
        }
        if placement.is_step {
            let fault = fault.unwrap_or_else(|| self.context.faults.at(placement.t_s));
            if std::mem::replace(&mut self.fault, fault) != fault {
                self.notice(
                    fault.map_or(Notice::FaultEnded, |fault| Notice::FaultStarted { fault }),
                    arrived,
                );
            }
            self.corruptor.apply(fault, &mut frame.features);
        }
        let camera_fault = self.scorer.camera_fault();
        let arrival = self.scorer.admit(placement, &frame.features, frame.evidence);
        self.account_for(arrival, is_withheld);
        self.report_camera(camera_fault);

        let seq = (arrival.outcome == Outcome::Ready).then_some(self.next_seq);
        self.next_seq += u64::from(seq.is_some());
        // A step that the recorded run skipped is read all the same, since the follower read it then.
        let step = seq.map(|seq| {
            let mut snapshot = self.scorer.blank_snapshot();
            self.scorer.snapshot(&mut snapshot);
            self.announce(&snapshot.outlook);
            ScoredStep {
                seq,
                arrived,
                stages: Stages { scorer: started.elapsed(), ..stages },
                snapshot,
            }
        });
        self.context.log(arrived, Logged::Frame { frame, seq });
        Ok(step.filter(|_| !is_withheld))
    }

    /// An announcement is an event, since a live stream may skip the prediction that it came with.
    fn announce(&mut self, outlook: &Outlook) {
        if let Some(((action, p), wait_s)) = outlook.announced.zip(outlook.wait_s) {
            let (verb, noun) = self.followed[action].clone();
            let (action, starts_in_s) = (Action::new(verb, noun, p), Wait::new(wait_s));
            self.events.push(self.event(Happening::Announce { action, starts_in_s }));
        }
    }

    fn account_for(&mut self, arrival: Arrival, is_withheld: bool) {
        let Arrival { placement, was_unusable, outcome } = arrival;
        self.context.count(|counts| {
            counts.frames += 1;
            counts.padded.missing = counts.padded.missing.saturating_add(placement.missed_steps);
            counts.padded.unusable += u64::from(was_unusable);
            counts.dropped.between_steps += u64::from(outcome == Outcome::BetweenSteps);
            counts.dropped.empty_window += u64::from(outcome == Outcome::EmptyWindow);
            counts.dropped.as_recorded += u64::from(outcome == Outcome::Ready && is_withheld);
        });

        let has_emptied = outcome == Outcome::EmptyWindow && !self.is_window_empty;
        if placement.is_step {
            self.is_window_empty = outcome == Outcome::EmptyWindow;
        }
        let happenings = [
            placement.reversed_s.map(|by_s| Happening::Notice(Notice::TimeReversed { by_s })),
            (placement.missed_steps > 0)
                .then_some(Happening::Gap { steps: placement.missed_steps }),
            was_unusable.then_some(Happening::UnusableFrame),
            has_emptied.then_some(Happening::EmptyWindow),
        ];
        for happening in happenings.into_iter().flatten() {
            self.events.push(self.event(happening));
        }
    }

    fn report_camera(&mut self, before: Option<Camera>) {
        let now = self.scorer.camera_fault();
        if now != before {
            let ended = before.map(|camera| Happening::CameraFaultEnded { camera });
            let started = now.map(|camera| Happening::CameraFaultStarted { camera });
            for happening in ended.into_iter().chain(started) {
                self.events.push(self.event(happening));
            }
        }
    }

    /// Raises a notice. It is logged beside the frames, since a replay could not work it out from
    /// them.
    fn notice(&mut self, notice: Notice, arrived: Instant) {
        if let Notice::Capture(incident @ Incident::CutShort { .. }) = &notice {
            self.context.ledger.record_warning(format!("{}: {incident}.", self.context.name));
        }
        if notice == Notice::MemoryReset {
            self.scorer.forget();
        }
        self.context.log(arrived, Logged::Notice(notice.clone()));
        self.events.push(self.event(Happening::Notice(notice)));
    }

    fn event(&self, happening: Happening) -> Event {
        Event::new(Some(self.context.stream.into()), self.t_s, happening)
    }
}
