//! A trained model as plain data: shape, weights, vocabulary, graph, and its file.

mod file;
mod graph;
mod layers;
mod memory;
mod metadata;
mod shape;
#[cfg(test)]
mod tests;
mod weights;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub(crate) use graph::{Graph, PairCounts};
pub(crate) use layers::{Affine, Block, Layers};
pub(crate) use memory::{Blend, MAX_HALF_LIVES, Memory, MemoryFacts};
pub(crate) use metadata::{Conduct, Extractor, FORMAT, Metadata};
pub use shape::WINDOW;
pub(crate) use shape::{MAX_DIM, Shape, TRS_HIDDEN};
pub(crate) use weights::Weights;

use crate::{Error, Result};

/// Added to the variance in every LayerNorm.
pub(crate) const NORM_EPSILON: f32 = 1e-5;
/// Added to the total reliability that pooling divides by.
pub(crate) const POOL_EPSILON: f32 = 1e-6;

/// Passes 29.97 for 30.
pub(crate) const RATE_TOLERANCE: f64 = 0.002;

/// For messages.
pub(crate) fn rounded_rate(fps: f64) -> f64 {
    (fps * 1e3).round() / 1e3
}

/// Far above any backbone's output, and small enough that squares cannot overflow.
const MAX_FEATURE_MAGNITUDE: f32 = 1e6;

/// Whether a frame may enter a window. Any other is padded, in training and live use alike.
pub(crate) fn is_usable(features: &[f32]) -> bool {
    features.iter().all(|value| value.abs() <= MAX_FEATURE_MAGNITUDE)
}

/// A trained model, as written by `forelook train`.
pub struct Model {
    pub(crate) metadata: Metadata,
    pub(crate) weights: Weights,
    pub(crate) graph: Graph,
    pub(crate) memory: Option<Memory>,
}

impl Model {
    /// Reads and checks a model file. A damaged file is refused whole.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref())
    }

    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        file::save(self, path)
    }

    /// A model with fresh weights and numbered classes, which costs what a trained one does.
    pub(crate) fn untrained(shape: Shape, seed: u64) -> Self {
        let numbered = |kind, count| (0..count).map(|i| format!("{kind}{i}").into()).collect();
        let metadata = Metadata {
            format: FORMAT,
            verbs: numbered("verb", shape.verbs),
            nouns: numbered("noun", shape.nouns),
            heads: shape.heads,
            lambda: 2.0,
            step_s: 0.25,
            horizon_s: 1.0,
            conduct: Conduct::default(),
            extractor: None,
            training_fps: None,
            recipe: None,
            training: None,
        };
        let graph = Graph::of(&PairCounts::new([], shape.verbs, shape.nouns, 1.0));
        Self { metadata, weights: Weights::fresh(shape, seed), graph, memory: None }
    }

    /// The number of values in one frame's features.
    pub fn feature_dim(&self) -> usize {
        self.shape().dim
    }

    /// Seconds between the frames of a window.
    pub fn step_s(&self) -> f64 {
        self.metadata.step_s
    }

    /// Seconds from the newest frame to the start of the predicted action.
    pub fn horizon_s(&self) -> f64 {
        self.metadata.horizon_s
    }

    /// The verbs that the model can predict.
    pub fn verbs(&self) -> &[Arc<str>] {
        &self.metadata.verbs
    }

    /// The nouns that the model can predict.
    pub fn nouns(&self) -> &[Arc<str>] {
        &self.metadata.nouns
    }

    pub(crate) fn require_width(&self, dim: usize) -> Result<()> {
        if dim != self.feature_dim() {
            let cause =
                format!("it has {dim} values a frame, but the model has {}", self.feature_dim());
            return Err(Error::new(cause, "Use features from the model's own extractor"));
        }
        Ok(())
    }

    /// Refuses features that are slower than the step.
    pub(crate) fn require_rate(&self, fps: f64) -> Result<()> {
        let needed = self.step_s().recip();
        if fps < needed * (1.0 - RATE_TOLERANCE) {
            let [fps, needed] = [fps, needed].map(rounded_rate);
            let cause = format!("it has {fps} fps, but the model needs {needed}");
            return Err(Error::new(
                cause,
                "Extract features faster, or train a model at this rate",
            ));
        }
        Ok(())
    }

    /// Refuses features from another extractor, where both are known.
    pub(crate) fn require_extractor(&self, found: Option<&Extractor>) -> Result<()> {
        let both = found.zip(self.metadata.extractor.as_ref());
        both.map_or(Ok(()), |(found, trained)| found.require_same(trained))
    }

    /// Whether its reliabilities say anything.
    pub(crate) fn scores_frames(&self) -> bool {
        self.shape().trs || self.metadata.conduct.trs_context
    }

    pub(crate) fn shape(&self) -> Shape {
        self.weights.shape()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("shape", &self.shape()).finish_non_exhaustive()
    }
}
