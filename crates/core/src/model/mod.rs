//! A `Model` is a trained model as plain data: its shape, weights, vocabulary and graph. This
//! module also reads and writes its file, and checks that features suit it.

mod extractor;
mod file;
mod graph;
mod layers;
mod memory;
mod metadata;
mod procedure;
mod scenes;
mod shape;
#[cfg(test)]
mod tests;
mod weights;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use extractor::{Extractor, without_defaults};
pub use graph::{Graph, PairCounts};
pub use layers::{Block, Layers};
pub use memory::{Blend, KNEE, MAX_HALF_LIVES, Memory, MemoryFacts};
pub use metadata::{FORMAT, Metadata, StreamPolicy};
pub use procedure::{
    AnnouncingTrial, Calibration, KeptStep, KeptTake, MAX_FOLLOWED_ACTIONS, MAX_KEPT_STEPS,
    Procedure, ProcedureFacts,
};
pub use scenes::{SceneFacts, Scenes};
pub use shape::{MAX_DIM, Shape, TRS_HIDDEN, WINDOW};
pub use weights::Weights;

use crate::camera::Judge;
use crate::{Error, ErrorKind, Result};

/// This is added to the variance in every LayerNorm.
pub const NORM_EPSILON: f32 = 1e-5;
/// This is added to the total reliability that pooling divides by.
pub const POOL_EPSILON: f32 = 1e-6;

/// Rates may differ by this share, which lets 29.97 pass for 30.
pub const RATE_TOLERANCE: f64 = 0.002;

/// Rounds a rate for use in messages.
pub fn rounded_rate(fps: f64) -> f64 {
    (fps * 1e3).round() / 1e3
}

/// This is far above any backbone's output, and small enough that squares cannot overflow.
const MAX_FEATURE_MAGNITUDE: f32 = 1e6;

/// Whether a frame may enter a window. Any other is padded, in training and live use alike.
pub fn is_usable(features: &[f32]) -> bool {
    features.iter().all(|value| value.abs() <= MAX_FEATURE_MAGNITUDE)
}

/// A trained model, as written by `forelook train`.
pub struct Model {
    #[doc(hidden)]
    pub metadata: Metadata,
    #[doc(hidden)]
    pub weights: Weights,
    #[doc(hidden)]
    pub graph: Graph,
    #[doc(hidden)]
    pub memory: Option<Memory>,
    /// A model with a procedure has a memory too.
    #[doc(hidden)]
    pub procedure: Option<Procedure>,
    #[doc(hidden)]
    pub scenes: Option<Scenes>,
}

impl Model {
    /// Reads and checks a model file. A damaged file is refused whole.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref())
    }

    /// The contents of its file.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        file::to_bytes(self)
    }

    /// A model with fresh weights and numbered classes, which costs what a trained one does.
    #[doc(hidden)]
    pub fn untrained(shape: Shape, seed: u64) -> Self {
        let numbered = |kind, count| (0..count).map(|i| format!("{kind}{i}").into()).collect();
        let metadata = Metadata {
            verbs: numbered("verb", shape.verbs),
            nouns: numbered("noun", shape.nouns),
            heads: shape.heads,
            lambda: 2.0,
            step_s: 0.25,
            horizon_s: 1.0,
            policy: StreamPolicy::default(),
            ignored_checks: Vec::new(),
            extractor: None,
            training_fps: None,
            recipe: None,
            training: None,
        };
        let graph = Graph::of(&PairCounts::new([], shape.verbs, shape.nouns, 1.0));
        Self {
            metadata,
            weights: Weights::fresh(shape, seed),
            graph,
            memory: None,
            procedure: None,
            scenes: None,
        }
    }

    /// The number of values in one frame's features.
    pub fn feature_dim(&self) -> usize {
        self.shape().dim
    }

    /// Seconds between the frames of a window.
    pub fn step_s(&self) -> f64 {
        self.metadata.step_s
    }

    /// The predicted action is the first to start at least this many seconds after the newest frame.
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
}

#[doc(hidden)]
impl Model {
    pub fn require_width(&self, dim: usize) -> Result<()> {
        if dim != self.feature_dim() {
            let cause =
                format!("it has {dim} values a frame, but the model has {}", self.feature_dim());
            let kind = ErrorKind::FeatureWidth { expected: self.feature_dim(), found: dim };
            return Err(
                Error::new(cause, "Use features from the model's own extractor").of_kind(kind)
            );
        }
        Ok(())
    }

    /// Refuses features that are slower than the step.
    pub fn require_rate(&self, fps: f64) -> Result<()> {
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
    pub fn require_extractor(&self, found: Option<&Extractor>) -> Result<()> {
        let both = found.zip(self.metadata.extractor.as_ref());
        both.map_or(Ok(()), |(found, trained)| found.require_same(trained))
    }

    /// Finds the threshold at which announcements reach `precision`, or says why there is none.
    pub fn announcing(&self, precision: f64) -> Result<&AnnouncingTrial> {
        let refusal =
            |cause: String, remedy| Error::new(cause, remedy).of_kind(ErrorKind::CannotAnnounce);
        if !(precision > 0.0 && precision < 1.0) {
            return Err(refusal(
                format!("{precision} is no precision"),
                "Give a share between 0 and 1",
            ));
        }
        let Procedure { facts, .. } = self.procedure.as_ref().ok_or_else(|| {
            let cause = "the model has no follower, and so cannot announce actions".to_owned();
            refusal(cause, "Train it again with the default recipe")
        })?;
        facts.announcing(precision).ok_or_else(|| {
            let assured = facts.calibration.announcing.iter().map(AnnouncingTrial::assured_precision);
            let best = (100.0 * assured.fold(0.0, f64::max)).floor() / 100.0;
            let cause = format!(
                "no threshold gave announcements a precision of {precision} on takes that were left out; the best gave {best}"
            );
            match best > 0.0 {
                true => refusal(cause, "Ask for less, or train on more takes"),
                false => refusal(cause, "Train on more takes"),
            }
        })
    }

    /// The verb and the noun of each action that the follower knows.
    pub fn followed_actions(&self) -> Vec<(Arc<str>, Arc<str>)> {
        let both = self.procedure.iter().zip(&self.memory);
        let pairs = both.flat_map(|(procedure, memory)| {
            procedure.facts.actions.iter().map(|&action| memory.facts.actions[action])
        });
        pairs.map(|(verb, noun)| (self.verbs()[verb].clone(), self.nouns()[noun].clone())).collect()
    }

    pub fn judge(&self) -> Judge {
        Judge { ignored: self.metadata.ignored_checks.clone() }
    }

    /// The oldest version of the file that can hold it, so that older releases read what they can.
    pub fn format(&self) -> u64 {
        if self.scenes.is_some() || self.procedure.is_some() { FORMAT } else { 1 }
    }

    /// A model of the recipe `fit` has none, though its file has room for one.
    pub fn has_encoder(&self) -> bool {
        self.metadata.training.as_ref().is_none_or(|it| it["settings"]["encoder"] != false)
    }

    /// Whether its reliabilities say anything of features alone.
    pub fn scores_frames(&self) -> bool {
        self.shape().trs || self.metadata.policy.trs_context
    }

    pub fn shape(&self) -> Shape {
        self.weights.shape()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("shape", &self.shape()).finish_non_exhaustive()
    }
}
