//! What a model file says about itself.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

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
    #[serde(flatten)]
    pub conduct: Conduct,
    /// Absent when the dataset did not say.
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
pub struct Conduct {
    /// Whether TRS also compares a frame with those before it.
    pub trs_context: bool,
    /// A prediction whose leading action is less likely than this is unsure.
    pub unsure_below: f64,
    /// By what share of its own probability the leading action must be passed to lose its place.
    pub lead_margin: f64,
}

/// What made the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extractor {
    pub name: String,
    /// Absent for features that were extracted outside Forelook.
    pub preprocessing: Option<Value>,
    /// Of the backbone's file, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights_crc32: Option<u32>,
    /// Where that file was, if it is the user's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl Extractor {
    /// One of which nothing but the name is known.
    pub fn named(name: String) -> Self {
        Self { name, preprocessing: None, weights_crc32: None, path: None }
    }

    /// All that decides the features. Weights are the same wherever their file lies.
    pub fn identity(&self) -> String {
        let weights =
            self.weights_crc32.map_or(self.name.clone(), |crc| format!("weights {crc:08x}"));
        format!("{weights}, {}", self.preprocessing.as_ref().unwrap_or(&Value::Null))
    }

    /// Refuses features from this extractor for a model that was `trained` on another's.
    pub fn require_same(&self, trained: &Self) -> Result<()> {
        let is_known = self.preprocessing.is_some() && trained.preprocessing.is_some();
        let is_same = if is_known {
            self.identity() == trained.identity()
        } else {
            self.name == trained.name
        };
        let [found, expected] = [self, trained].map(|it| match self.name == trained.name {
            true => format!("`{}` ({})", it.name, it.identity()),
            false => format!("`{}`", it.name),
        });
        let cause = format!("its features are from {found}, but the model's were from {expected}");
        let or_rename = match is_known {
            true => String::new(),
            false => format!(
                ", or if they are the same, set `extractor = {:?}` in dataset.toml",
                trained.name
            ),
        };
        let remedy = format!("Use a model trained on these features{or_rename}");
        is_same.then_some(()).ok_or_else(|| Error::new(cause, remedy))
    }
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
            (
                !(0.0..=1.0).contains(&self.conduct.unsure_below),
                "`unsure_below` is not from 0 to 1",
            ),
            (self.conduct.lead_margin < 0.0, "`lead_margin` is negative"),
            (self.horizon_s < 0.0, "`horizon_s` is negative"),
        ]
        .into_iter()
        .find_map(|(is_wrong, fault)| is_wrong.then_some(fault))
    }
}
