//! The groups of a recipe's settings. Each group holds the keys that one part of training reads,
//! and refuses values outside their ranges. `docs/training.md` explains each key.

use std::ops::RangeInclusive;

use forelook_core::WINDOW;
use forelook_core::model::{MAX_HALF_LIVES, Shape};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::corruption::{Augmentation, FrameDrop};
use crate::text::settings::require;

const MAX_LAMBDAS: usize = 100;

/// Where a clip ends before its action, and how far apart its frames are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClipSettings {
    pub horizon_s: f64,
    pub step_s: f64,
}

impl ClipSettings {
    pub(super) fn check(&self) -> Result<()> {
        require_within("horizon_s", self.horizon_s, 0.0, 3600.0)?;
        require_within("step_s", self.step_s, 0.001, 3600.0)
    }
}

/// The size and parts of the network.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkSettings {
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub feed_forward: usize,
    pub dropout: f64,
    pub trs: bool,
    /// Without this the network is not trained, and its weights are all zeros.
    pub encoder: bool,
}

impl NetworkSettings {
    pub fn shape(&self, dim: usize, verbs: usize, nouns: usize) -> Shape {
        let Self { width, layers, heads, feed_forward, trs, .. } = *self;
        Shape { dim, width, layers, heads, feed_forward, verbs, nouns, trs }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.shape(1, 1, 1).check()?;
        require_within("dropout", self.dropout, 0.0, 0.99)
    }
}

/// How each gradient step is taken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OptimiserSettings {
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub gradient_clip: f64,
    pub batch_size: usize,
    pub trs_loss_weight: f64,
}

impl OptimiserSettings {
    pub(super) fn check(&self) -> Result<()> {
        require_within("learning_rate", self.learning_rate, 1e-9, 1.0)?;
        require_within("weight_decay", self.weight_decay, 0.0, 10.0)?;
        require_within("gradient_clip", self.gradient_clip, 1e-6, 1e9)?;
        require_within("batch_size", self.batch_size as f64, 1.0, 65_536.0)?;
        require_within("trs_loss_weight", self.trs_loss_weight, 0.0, 1000.0)
    }
}

/// When training ends, counted in epochs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoppingSettings {
    pub patience: usize,
    pub min_epochs: usize,
    pub max_epochs: usize,
}

impl StoppingSettings {
    pub const MAX_EPOCHS: usize = 1_000_000;

    pub(super) fn check(&self) -> Result<()> {
        require_within("patience", self.patience as f64, 1.0, 1e6)?;
        require_within("max_epochs", self.max_epochs as f64, 1.0, Self::MAX_EPOCHS as f64)
    }
}

/// The paper's corruption augmentation (CA).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AugmentationSettings {
    #[serde(rename = "ca")]
    pub enabled: bool,
    #[serde(rename = "ca_batch_rate")]
    pub batch_rate: f64,
    #[serde(rename = "ca_clean_rate")]
    pub clean_rate: f64,
    #[serde(rename = "ca_positions")]
    pub positions: usize,
    #[serde(rename = "ca_noise_sigma")]
    pub noise_sigma: f64,
    #[serde(rename = "ca_blur_width")]
    pub blur_width: usize,
}

impl AugmentationSettings {
    pub fn if_enabled(&self) -> Option<Augmentation> {
        self.enabled.then_some(Augmentation {
            batch_rate: self.batch_rate,
            clean_rate: self.clean_rate,
            positions: self.positions,
            noise_sigma: self.noise_sigma as f32,
            blur_width: self.blur_width,
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        require_within("ca_batch_rate", self.batch_rate, 0.0, 1.0)?;
        require_within("ca_clean_rate", self.clean_rate, 0.0, 1.0)?;
        require_within("ca_positions", self.positions as f64, 1.0, WINDOW as f64)?;
        require_within("ca_noise_sigma", self.noise_sigma, 0.0, 100.0)?;
        require_within("ca_blur_width", self.blur_width as f64, 1.0, 19.0)?;
        require(self.blur_width % 2 == 1, "ca_blur_width", self.blur_width, "that is odd")
    }
}

/// FrameDrop, the simpler augmentation that a study compares with CA.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameDropSettings {
    #[serde(rename = "frame_drop")]
    pub enabled: bool,
    #[serde(rename = "frame_drop_clean_rate")]
    pub clean_rate: f64,
    #[serde(rename = "frame_drop_positions")]
    pub positions: usize,
}

impl FrameDropSettings {
    pub fn if_enabled(&self) -> Option<FrameDrop> {
        self.enabled.then_some(FrameDrop { clean_rate: self.clean_rate, positions: self.positions })
    }

    pub(super) fn check(&self) -> Result<()> {
        require_within("frame_drop_clean_rate", self.clean_rate, 0.0, 1.0)?;
        require_within("frame_drop_positions", self.positions as f64, 1.0, WINDOW as f64)
    }
}

/// How the verb-noun graph is made and weighted (RVG).
/// The network's training must not read this group, since a checkpoint's identity leaves it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecodingSettings {
    pub lambda: f64,
    pub calibrate_lambda: bool,
    pub lambda_grid: Vec<f64>,
    pub graph_smoothing: f64,
}

impl DecodingSettings {
    pub(super) fn check(&self) -> Result<()> {
        require_within("lambda", self.lambda, 0.0, 1000.0)?;
        require_within("graph_smoothing", self.graph_smoothing, 1e-6, 1e6)?;
        require_rising("lambda_grid", &self.lambda_grid, 2..=MAX_LAMBDAS, 0.0)
    }
}

/// The memory of the whole stream, which is fitted after the network.
/// The network's training must not read this group, since a checkpoint's identity leaves it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemorySettings {
    #[serde(rename = "memory")]
    pub enabled: bool,
    #[serde(rename = "memory_half_lives")]
    pub half_lives: Vec<f64>,
    #[serde(rename = "memory_components")]
    pub components: usize,
    #[serde(rename = "memory_whitening")]
    pub whitening: f64,
    #[serde(rename = "memory_bands")]
    pub bands: bool,
    #[serde(rename = "memory_weighted")]
    pub weighted: bool,
    #[serde(rename = "memory_ridge")]
    pub ridge: f64,
    #[serde(rename = "memory_early_cutoffs")]
    pub early_cutoffs: usize,
    #[serde(rename = "memory_refit")]
    pub refit: bool,
    pub blend_encoder: bool,
    /// The follower reads the memory, so there is none without one.
    pub follower: bool,
}

impl MemorySettings {
    /// Whether a follower learns from the validation videos, even actions that only they have.
    pub fn follows_validation(&self) -> bool {
        self.enabled && self.follower && self.refit
    }

    pub(super) fn check(&self) -> Result<()> {
        require_within("memory_components", self.components as f64, 1.0, 1024.0)?;
        require_within("memory_whitening", self.whitening, 0.0, 0.5)?;
        require_within("memory_ridge", self.ridge, 1e-3, 1e6)?;
        require_within("memory_early_cutoffs", self.early_cutoffs as f64, 0.0, 100.0)?;
        require_rising("memory_half_lives", &self.half_lives, 1..=MAX_HALF_LIVES, 0.001)
    }
}

/// When a stream calls a prediction unsure, and when its leading action changes.
/// The network's training must not read this group, since a checkpoint's identity leaves it out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicySettings {
    pub unsure_below: f64,
    pub lead_margin: f64,
    pub lead_hold_s: f64,
}

impl PolicySettings {
    pub(super) fn check(&self) -> Result<()> {
        require_within("unsure_below", self.unsure_below, 0.0, 1.0)?;
        require_within("lead_hold_s", self.lead_hold_s, 0.0, 3600.0)?;
        require_within("lead_margin", self.lead_margin, 0.0, 1000.0)
    }
}

/// How videos are split where the labels give no split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SplitSettings {
    pub val_fraction: f64,
    pub test_fraction: f64,
    pub split_seed: u64,
    pub test_from_train: bool,
}

impl SplitSettings {
    pub(super) fn check(&self) -> Result<()> {
        require_within("val_fraction", self.val_fraction, 0.01, 0.5)?;
        require_within("test_fraction", self.test_fraction, 0.0, 0.5)
    }
}

fn require_within(key: &str, value: f64, least: f64, most: f64) -> Result<()> {
    require((least..=most).contains(&value), key, value, &format!("from {least} to {most}"))
}

fn require_rising(
    key: &str,
    list: &[f64],
    lengths: RangeInclusive<usize>,
    least: f64,
) -> Result<()> {
    let is_sound = lengths.contains(&list.len())
        && list.is_sorted_by(|a, b| a < b)
        && list.iter().all(|value| (least..=1000.0).contains(value));
    let (fewest, most) = lengths.into_inner();
    let rule = format!("of {fewest} to {most} rising numbers from {least} to 1000");
    require(is_sound, key, format!("{list:?}"), &rule)
}
