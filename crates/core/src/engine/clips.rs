//! A `ClipEncoder` is the engine for offline work. It keeps several streams in step, and encodes
//! them together only when it is asked to.

use std::sync::Arc;

use super::{Embedder, Outcome, Scorer, Setup};
use crate::camera::Evidence;
use crate::compute::{Backend, Compute};
use crate::encoder::Logits;
use crate::{Error, Model, Result, WINDOW};

/// Each stream of a clip encoder takes one version of the same frames.
pub struct ClipEncoder {
    pub streams: Streams,
    backend: Backend,
    lost: Vec<f32>,
    /// The paper's models are scored on clips as published, with no evidence.
    takes_evidence: bool,
}

/// How far the streams have come. A copy can be put back later, to go on from there.
pub struct Streams {
    scorers: Vec<Scorer>,
    steps: usize,
    is_ready: bool,
}

/// All that a stream gives the decoder.
pub struct Encoded {
    pub logits: Logits,
    pub recalled: Vec<f32>,
    /// This is the follower's [`next`](crate::follower::Outlook::next).
    pub expected: Vec<f32>,
    pub reliability: [f32; WINDOW],
}

impl Streams {
    pub fn fork(&mut self) -> Self {
        Self { scorers: self.scorers.iter_mut().map(Scorer::fork).collect(), ..*self }
    }
}

impl ClipEncoder {
    pub fn new(model: &Model, compute: &Compute, versions: usize) -> Result<Self> {
        let backend = Backend::new(&model.weights, &compute.for_worker())?;
        let embedder = Arc::new(Embedder::new(model, &backend)?);
        let scorers =
            (0..versions).map(|_| Scorer::new(embedder.clone(), model, Setup::default())).collect();
        Ok(Self {
            streams: Streams { scorers, steps: 0, is_ready: false },
            backend,
            lost: vec![f32::NAN; model.feature_dim()],
            takes_evidence: model.metadata.policy.trs_context,
        })
    }

    pub fn reset(&mut self) {
        self.streams.scorers.iter_mut().for_each(Scorer::reset);
        (self.streams.steps, self.streams.is_ready) = (0, false);
    }

    /// Gives each stream its next frames, [steps, dim], but for those that are `padded`.
    pub fn push(
        &mut self,
        versions: &[Vec<f32>],
        padded: &[bool],
        evidence: &[Option<Evidence>],
    ) -> Result<()> {
        self.streams.is_ready = true;
        for (scorer, frames) in self.streams.scorers.iter_mut().zip(versions) {
            let mut outcome = Outcome::EmptyWindow;
            for (at, frame) in frames.chunks(self.lost.len()).enumerate() {
                let t_s = (self.streams.steps + at) as f64 * scorer.step_s();
                let frame = if padded[at] { &self.lost } else { frame };
                let evidence = evidence[at].filter(|_| self.takes_evidence);
                outcome = scorer.push(t_s, frame, evidence)?.outcome;
            }
            self.streams.is_ready &= outcome == Outcome::Ready;
        }
        self.streams.steps += padded.len();
        Ok(())
    }

    /// Lets steps with no frame go by.
    pub fn skip(&mut self, steps: usize) {
        self.streams.steps += steps;
    }

    /// Whether every stream's window has a frame.
    pub fn is_ready(&self) -> bool {
        self.streams.is_ready
    }

    /// The scorer of the first stream.
    pub fn scorer(&mut self) -> &mut Scorer {
        &mut self.streams.scorers[0]
    }

    pub fn encode(&mut self) -> Result<Vec<Encoded>> {
        if !self.streams.is_ready {
            return Err(Error::new("a clip has no usable frame", "Scale the features down"));
        }
        let take = |scorer: &mut Scorer| {
            let mut snapshot = scorer.blank_snapshot();
            scorer.snapshot(&mut snapshot);
            (
                (snapshot.window, (snapshot.recalled, snapshot.outlook.next)),
                Logits::new(scorer.shape()),
            )
        };
        let ((windows, recalled), mut logits): ((Vec<_>, Vec<_>), Vec<_>) =
            self.streams.scorers.iter_mut().map(take).unzip();
        self.backend.encoder.encode(&windows.iter().collect::<Vec<_>>(), &mut logits)?;
        let reliabilities =
            windows.iter().map(|window| window.suppression.map(|suppression| 1.0 - suppression));
        let each = logits.into_iter().zip(recalled).zip(reliabilities);
        Ok(each
            .map(|((logits, (recalled, expected)), reliability)| Encoded {
                logits,
                recalled,
                expected,
                reliability,
            })
            .collect())
    }
}
