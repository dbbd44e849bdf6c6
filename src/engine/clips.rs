//! The engine for evaluation: each clip is a stream of its own, and several are encoded at once.

use std::sync::Arc;

use super::{Embedder, Outcome, Scorer, Snapshot};
use crate::encoder::{Backend, Compute, Logits};
use crate::model::{Model, WINDOW};
use crate::{Error, Result};

pub struct ClipEncoder {
    scorer: Scorer,
    backend: Backend,
}

impl ClipEncoder {
    pub fn new(model: &Model, compute: &Compute) -> Result<Self> {
        let backend = compute.backend(&model.weights)?;
        let embedder = Arc::new(Embedder::new(&model.weights, backend.kernel)?);
        Ok(Self { scorer: Scorer::new(embedder, model.step_s()), backend })
    }

    /// The logits and the reliabilities of `versions` of one clip, each [WINDOW, dim].
    pub fn encode(
        &mut self,
        versions: &[Vec<f32>],
        padded: [bool; WINDOW],
    ) -> Result<Vec<(Logits, [f32; WINDOW])>> {
        let windows = versions.iter().map(|frames| Ok(self.score(frames, padded)?.window));
        let windows = windows.collect::<Result<Vec<_>>>()?;
        let mut logits = vec![Logits::new(self.scorer.shape()); windows.len()];
        self.backend.encoder.encode(&windows, &mut logits)?;
        let reliabilities = windows.iter().map(|window| window.suppression.map(|it| 1.0 - it));
        Ok(logits.into_iter().zip(reliabilities).collect())
    }

    fn score(&mut self, frames: &[f32], padded: [bool; WINDOW]) -> Result<Snapshot> {
        self.scorer.reset();
        let lost = vec![f32::NAN; frames.len() / WINDOW];
        let mut outcome = Outcome::EmptyWindow;
        for (position, frame) in frames.chunks(lost.len()).enumerate() {
            let t_s = position as f64 * self.scorer.step_s();
            outcome = self.scorer.push(t_s, if padded[position] { &lost } else { frame })?.outcome;
        }
        if outcome != Outcome::Ready {
            return Err(Error::new("a clip has no usable frame", "Scale the features down"));
        }
        let mut snapshot = Snapshot::new(self.scorer.shape());
        self.scorer.snapshot(&mut snapshot);
        Ok(snapshot)
    }
}
