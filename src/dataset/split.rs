//! Decides which segments are for training, validation and testing. The labels may say so
//! themselves, and any split that they leave out is made of whole videos.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use forelook_core::random::generator;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Dataset, Segment};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Train,
    Val,
    Test,
}

impl Split {
    pub const ALL: [Self; 3] = [Self::Train, Self::Val, Self::Test];

    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Val => "val",
            Self::Test => "test",
        }
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "train" | "training" => Ok(Self::Train),
            "val" | "valid" | "validation" | "dev" => Ok(Self::Val),
            "test" | "testing" => Ok(Self::Test),
            _ => Err(Error::new(format!("`{name}` is not a split"), "Use train, val or test")),
        }
    }
}

/// Says how to make the splits that the labels do not give. Videos are never divided between them.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct SplitRule {
    pub val_fraction: f64,
    pub test_fraction: f64,
    #[serde(rename = "split_seed")]
    pub seed: u64,
    /// If this is set, every split is made from the training rows, and the other rows are left
    /// unused.
    #[serde(default)]
    pub test_from_train: bool,
}

impl Dataset {
    pub fn segments_of(&self, split: Split, rule: SplitRule) -> Vec<&Segment> {
        let all = self.segments.iter().zip(self.splits(rule));
        all.filter(|(_, own)| *own == Some(split)).map(|(segment, _)| segment).collect()
    }

    /// Gives the split of each segment, in order. A segment that the rule leaves unused has none.
    pub fn splits(&self, rule: SplitRule) -> Vec<Option<Split>> {
        let given = |index: usize| self.segments[index].split.unwrap_or(Split::Train);
        let indices = 0..self.segments.len();
        let training = indices.clone().filter(|&index| given(index) == Split::Train);
        let videos: BTreeSet<&str> = training.map(|index| &*self.segments[index].video).collect();
        // Videos are ranked by name alone, so that adding one moves few others.
        let mut videos: Vec<_> = videos.into_iter().collect();
        videos.sort_by_cached_key(|name| generator(rule.seed, name).random::<u64>());

        let needs_val = indices.clone().all(|index| given(index) != Split::Val);
        let needs_test = self.segments.iter().all(|segment| segment.split.is_none());
        let total = videos.len();
        let mut held_out = BTreeMap::new();
        for (split, is_needed, fraction) in [
            (Split::Val, needs_val || rule.test_from_train, rule.val_fraction),
            (Split::Test, needs_test || rule.test_from_train, rule.test_fraction),
        ] {
            if is_needed && fraction > 0.0 {
                let count = ((fraction * total as f64).round() as usize).max(1);
                let kept = videos.len().saturating_sub(count).max(1).min(videos.len());
                held_out.extend(videos.drain(kept..).map(|video| (video, split)));
            }
        }
        let split_of = |index: usize| match held_out.get(&*self.segments[index].video) {
            _ if given(index) != Split::Train => (!rule.test_from_train).then(|| given(index)),
            held => Some(held.copied().unwrap_or(Split::Train)),
        };
        indices.map(split_of).collect()
    }
}
