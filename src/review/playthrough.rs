//! A playthrough is one model's run over one video, with every step kept. It goes through the same
//! scorer, encoder and decoder as `forelook run`, and skips what a recorded run skipped.

use std::slice;
use std::sync::Arc;
use std::time::Instant;

use forelook_core::Prediction;
use forelook_core::compute::{Backend, Compute};
use forelook_core::encoder::Logits;
use forelook_core::engine::{Arrival, Decoder, Embedder, Lead, Outcome, Scorer};

use super::opinions::Opinions;
use super::session::Reviewed;
use crate::Result;
use crate::corruption::Fault;
use crate::dataset::{Segment, Video};
use crate::evaluate::following::{ROUNDING_S, starts_too_soon};
use crate::pipeline::milliseconds;
use crate::pipeline::record::PredictionRecord;

pub struct Playthrough {
    pub step_s: f64,
    pub horizon_s: f64,
    /// These are the steps that had a frame, in order.
    pub steps: Vec<Step>,
    /// These are the steps that gave a prediction.
    pub said: Vec<Said>,
}

pub struct Step {
    pub t_s: f64,
    /// This many steps just before this one had no frame.
    pub missed_steps: u64,
    pub is_unusable: bool,
    pub is_skipped: bool,
    pub follows_reset: bool,
    pub injected: Option<Fault>,
}

pub struct Said {
    /// Its latency is the recorded run's, or else the time that the step took here.
    pub record: PredictionRecord,
    pub opinions: Opinions,
}

impl Playthrough {
    /// `report` is told the share that is done, and can end the work with an error.
    pub fn of(
        reviewed: &Reviewed,
        video: &Video,
        compute: &Compute,
        report: impl Fn(f64) -> Result<()>,
    ) -> Result<Self> {
        let model = &reviewed.model;
        let (step_s, horizon_s) = (model.step_s(), model.horizon_s());
        let mut backend = Backend::new(&model.weights, compute)?;
        let mut scorer =
            Scorer::new(Arc::new(Embedder::new(model, &backend)?), model, video.setup());
        let (mut decoder, mut lead) = (Decoder::new(model), Lead::of(model));
        let (mut snapshot, mut logits) = (scorer.blank_snapshot(), Logits::new(model.shape()));
        let mut played = Self { step_s, horizon_s, steps: Vec::new(), said: Vec::new() };

        let (steps, mut windows) = (video.steps(&reviewed.dataset.manifest, step_s)?, 0);
        for (done, step) in steps.iter().enumerate() {
            report(done as f64 / steps.len() as f64)?;
            let (features, evidence) = (video.frame(step.row)?, video.evidence(step.row)?);
            let started = Instant::now();
            if step.follows_reset {
                scorer.forget();
            }
            let Arrival { placement, was_unusable, outcome } =
                scorer.push(step.t_s, &features, evidence)?;
            played.steps.push(Step {
                t_s: placement.t_s,
                missed_steps: placement.missed_steps,
                is_unusable: was_unusable,
                is_skipped: step.is_skipped(),
                follows_reset: step.follows_reset,
                injected: step.recorded.and_then(|recorded| recorded.fault),
            });
            if outcome != Outcome::Ready {
                continue;
            }
            scorer.snapshot(&mut snapshot);
            windows += 1;
            if step.is_skipped() {
                continue;
            }
            let mut prediction = Prediction::blank();
            backend.encoder.encode(&[&snapshot.window], slice::from_mut(&mut logits))?;
            decoder.decode(&snapshot, &logits, &mut lead, &mut prediction)?;
            let recorded_ms = step.recorded.and_then(|recorded| recorded.latency_ms);
            let latency_ms = recorded_ms.unwrap_or_else(|| milliseconds(started.elapsed()));
            played.said.push(Said {
                record: PredictionRecord::new(0, windows - 1, prediction, horizon_s, latency_ms),
                opinions: Opinions::of(model, &snapshot, &logits),
            });
        }
        Ok(played)
    }

    /// Gives the newest prediction at `t_s`, however old it is.
    pub fn latest(&self, t_s: f64) -> Option<&Said> {
        self.said[..self.said.partition_point(|it| it.record.t_s <= t_s + ROUNDING_S)].last()
    }

    /// Gives the prediction of the step that `t_s` lies in, if that step gave one.
    pub fn current(&self, t_s: f64) -> Option<&Said> {
        let next = self.said.partition_point(|it| it.record.t_s <= t_s + ROUNDING_S);
        next.checked_sub(1)
            .filter(|&at| t_s + ROUNDING_S < self.until_s(at))
            .map(|at| &self.said[at])
    }

    /// A prediction stands until the next one, or for one step if the next is missing.
    pub fn until_s(&self, at: usize) -> f64 {
        let t_s = self.said[at].record.t_s;
        let next_s = self.said.get(at + 1).map(|next| next.record.t_s);
        next_s.filter(|next_s| next_s - t_s < 1.75 * self.step_s).unwrap_or(t_s + self.step_s)
    }

    /// Gives the label that a prediction at `t_s` should name: the first to start a horizon later.
    pub fn true_next<'a>(&self, labels: &'a [Segment], t_s: f64) -> Option<&'a Segment> {
        labels.get(labels.partition_point(|it| starts_too_soon(it.start_s, t_s, self.horizon_s)))
    }
}
