//! What a model file says about itself.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The version of the model file that this release writes, and the newest that it reads.
pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    pub format: u64,
    pub verbs: Vec<Arc<str>>,
    pub nouns: Vec<Arc<str>>,
    pub heads: usize,
    /// The graph's weight in decoding.
    pub lambda: f64,
    pub step_s: f64,
    pub horizon_s: f64,
    /// Absent when the dataset did not say.
    pub extractor: Option<Extractor>,
    /// The rate of the features that it was trained on.
    pub training_fps: Option<f64>,
    pub recipe: Option<String>,
    /// How the model was made. For people to read: nothing computes with it.
    pub training: Option<Value>,
}

/// What made the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extractor {
    pub name: String,
    /// Absent for features that were extracted outside Forelook.
    pub preprocessing: Option<Value>,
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
            (self.horizon_s < 0.0, "`horizon_s` is negative"),
        ]
        .into_iter()
        .find_map(|(is_wrong, fault)| is_wrong.then_some(fault))
    }
}
