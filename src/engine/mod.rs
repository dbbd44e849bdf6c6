//! The core, with no threads, clock or I/O: time is an argument.
//!
//! A [`Scorer`] owns one stream's state and hands out self-contained [`Snapshot`]s. An encoder and
//! the [`Decoder`] turn each into a [`Prediction`]. [`Engine`] runs the three in turn; the
//! pipeline gives each a thread.

mod clips;
mod context;
mod decoder;
mod embedder;
mod lead;
mod memory;
#[cfg(test)]
mod memory_tests;
mod prediction;
mod sampler;
mod scorer;
mod steps;
#[cfg(test)]
mod tests;

use std::num::NonZeroU16;
use std::sync::Arc;
use std::{fmt, slice};

pub(crate) use clips::{ClipEncoder, Encoded};
pub(crate) use context::context_logit;
pub(crate) use decoder::{Decoder, score_pairs};
pub(crate) use embedder::Embedder;
pub(crate) use lead::Lead;
pub use prediction::{Action, Prediction, State};
pub(crate) use sampler::{Sampled, Sampler};
pub(crate) use scorer::{Arrival, Outcome, Scorer, Snapshot, check_frame};
pub(crate) use steps::StepGrid;

use crate::Result;
use crate::encoder::{Backend, Compute, Device, Logits, Precision};
use crate::model::Model;

/// How an [`Engine`] computes. Start from the default, and change what you need.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// A GPU that is named and absent is an error.
    pub device: Device,
    /// `Int8` runs on the CPU alone.
    pub precision: Precision,
    /// The most threads that share a step, the caller's included. One by default.
    pub threads: NonZeroU16,
}

impl Default for Options {
    fn default() -> Self {
        Self { device: Device::Auto, precision: Precision::F32, threads: NonZeroU16::MIN }
    }
}

/// Predicts for one stream, on the caller's thread.
///
/// It can be moved to another thread. On the CPU, nothing is allocated after it is built.
pub struct Engine {
    scorer: Scorer,
    backend: Backend,
    decoder: Decoder,
    lead: Lead,
    snapshot: Snapshot,
    logits: Logits,
    prediction: Prediction,
}

impl Engine {
    /// Prepares `model` to run on `device`. A GPU that is named and absent is an error.
    pub fn new(model: &Model, device: Device) -> Result<Self> {
        Self::with_options(model, Options { device, ..Options::default() })
    }

    /// Prepares `model` to run as `options` say.
    pub fn with_options(model: &Model, options: Options) -> Result<Self> {
        let Options { device, precision, threads } = options;
        Self::with(
            model,
            &Compute { device, precision, threads: Some(threads), ..Compute::default() },
        )
    }

    pub(crate) fn with(model: &Model, compute: &Compute) -> Result<Self> {
        let backend = Backend::new(&model.weights, compute)?;
        let scorer = Scorer::new(Arc::new(Embedder::new(model, &backend)?), model);
        Ok(Self {
            snapshot: scorer.blank_snapshot(),
            scorer,
            backend,
            decoder: Decoder::new(model),
            lead: Lead::default(),
            logits: Logits::new(model.shape()),
            prediction: Prediction::blank(),
        })
    }

    /// Takes the features of the frame at `t_s` seconds, and predicts if it is a step's frame.
    ///
    /// Frames may come at any rate: the one nearest each [step](Model::step_s) is used, and the
    /// rest give `None`. Steps that no frame came for are padded, as is a frame that holds NaN,
    /// infinity or a value beyond ±1e6. A wholly padded window gives `None`.
    ///
    /// # Errors
    ///
    /// If `features` is not [`Model::feature_dim`] long, or `t_s` is no time in seconds. The stream
    /// is then as it was.
    pub fn push(&mut self, t_s: f64, features: &[f32]) -> Result<Option<&Prediction>> {
        if self.scorer.push(t_s, features)?.outcome != Outcome::Ready {
            return Ok(None);
        }
        self.predict()?;
        Ok(Some(&self.prediction))
    }

    /// Of every pair in the last prediction, as [verbs, nouns].
    pub(crate) fn scores(&self) -> &[f32] {
        self.decoder.scores()
    }

    fn predict(&mut self) -> Result<()> {
        self.scorer.snapshot(&mut self.snapshot);
        self.backend.encoder.encode(&[&self.snapshot.window], slice::from_mut(&mut self.logits))?;
        self.decoder.decode(&self.snapshot, &self.logits, &mut self.lead, &mut self.prediction)
    }

    /// Says that `steps` steps were lost before the next frame, as when a camera reconnects.
    ///
    /// A gap that the next frame's time also shows is padded only once.
    pub fn report_gap(&mut self, steps: u64) {
        self.scorer.report_gap(steps);
    }

    /// Forgets the stream, to start another.
    pub fn reset(&mut self) {
        self.scorer.reset();
        self.lead = Lead::default();
    }

    /// Empties the model's memory of the stream, if it has one, as when the wearer starts a task
    /// afresh. The stream and its window go on.
    pub fn forget(&mut self) {
        self.scorer.forget();
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("compute", &self.backend.description).finish_non_exhaustive()
    }
}
