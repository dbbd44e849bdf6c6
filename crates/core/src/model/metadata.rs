//! A model's metadata is what its file says about itself. It holds the vocabulary, the timing, the
//! settings for decoding, and how the model was made.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Extractor;
use crate::Camera;

/// The newest version of the model file. The second added the scenes and the follower.
pub const FORMAT: u64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    pub verbs: Vec<Arc<str>>,
    pub nouns: Vec<Arc<str>>,
    pub heads: usize,
    /// The graph's weight in decoding.
    pub lambda: f64,
    pub step_s: f64,
    pub horizon_s: f64,
    #[serde(flatten)]
    pub policy: StreamPolicy,
    /// These checks of the picture do not suit the camera that it was trained on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_checks: Vec<Camera>,
    /// This is absent if the dataset did not say what made its features.
    pub extractor: Option<Extractor>,
    /// The rate of the features that it was trained on.
    pub training_fps: Option<f64>,
    pub recipe: Option<String>,
    /// How the model was made. Predictions do not depend on it; evaluation takes its split from it.
    pub training: Option<Value>,
}

/// What a model does on a stream beyond the paper's method. The default is none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StreamPolicy {
    /// Whether TRS also compares a frame with those before it.
    pub trs_context: bool,
    /// A prediction whose leading action is less likely than this is unsure.
    pub unsure_below: f64,
    /// By what share of its own probability the leading action must be passed to lose its place.
    pub lead_margin: f64,
    /// For how long it must be passed by that much.
    pub lead_hold_s: f64,
}

impl Metadata {
    /// What is wrong with these values, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        let has_repeats =
            |names: &[Arc<str>]| names.iter().collect::<HashSet<_>>().len() < names.len();
        [
            (has_repeats(&self.verbs), "`verbs` repeats a name"),
            (has_repeats(&self.nouns), "`nouns` repeats a name"),
            (!(0.0..=1e3).contains(&self.lambda), "`lambda` is not from 0 to 1000"),
            (!(1e-6..=1e6).contains(&self.step_s), "`step_s` is not a positive time"),
            (!(0.0..=1.0).contains(&self.policy.unsure_below), "`unsure_below` is not from 0 to 1"),
            (self.policy.lead_margin < 0.0, "`lead_margin` is negative"),
            (self.policy.lead_hold_s < 0.0, "`lead_hold_s` is negative"),
            (self.horizon_s < 0.0, "`horizon_s` is negative"),
        ]
        .into_iter()
        .find_map(|(is_wrong, fault)| is_wrong.then_some(fault))
    }
}
