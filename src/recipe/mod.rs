//! A recipe is all the settings that decide how a model is trained and how it decodes.
//! Files and JSON hold it as one flat list of keys, and code reads it as small groups.
//! To add a key, give it a field in its group and a default in `configs/paper.toml`.

mod groups;
mod loading;
#[cfg(test)]
pub mod testing;

use forelook_core::Model;
use forelook_core::model::{Memory, Procedure, Shape, StreamPolicy};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::groups::{
    AugmentationSettings, ClipSettings, DecodingSettings, FrameDropSettings, NetworkSettings,
    PolicySettings, SplitSettings,
};
pub use self::groups::{MemorySettings, OptimiserSettings, StoppingSettings};
use crate::dataset::{Sampling, SplitRule};
use crate::text::settings::require;
use crate::{Error, Result};

/// The keys are explained in `docs/training.md`. JSON output has them in the order of these fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    #[serde(skip)]
    pub name: String,
    #[serde(flatten)]
    pub clips: ClipSettings,
    #[serde(flatten)]
    pub network: NetworkSettings,
    #[serde(flatten)]
    pub optimiser: OptimiserSettings,
    #[serde(flatten)]
    pub stopping: StoppingSettings,
    #[serde(flatten)]
    pub augmentation: AugmentationSettings,
    #[serde(flatten)]
    pub frame_drop: FrameDropSettings,
    #[serde(flatten)]
    pub decoding: DecodingSettings,
    /// Whether TRS is told which frames are blank or repeat another, in training and in a stream.
    pub trs_context: bool,
    #[serde(flatten)]
    pub memory: MemorySettings,
    #[serde(flatten)]
    pub policy: PolicySettings,
    #[serde(flatten)]
    pub split: SplitSettings,
}

impl Recipe {
    pub const DEFAULT: &str = "stream";
    /// This recipe needs no libtorch.
    pub const WITHOUT_ENCODER: &str = "fit";

    pub fn shape(&self, dim: usize, verbs: usize, nouns: usize) -> Shape {
        self.network.shape(dim, verbs, nouns)
    }

    pub fn sampling(&self, fps: f64) -> Sampling {
        let ClipSettings { horizon_s, step_s } = self.clips;
        Sampling { horizon_s, step_s }.no_faster_than(fps)
    }

    pub fn stream_policy(&self) -> StreamPolicy {
        let PolicySettings { unsure_below, lead_margin, lead_hold_s } = self.policy;
        StreamPolicy { trs_context: self.trs_context, unsure_below, lead_margin, lead_hold_s }
    }

    /// Makes a model of this recipe with random weights, for timing.
    pub fn untrained(&self, dim: usize, verbs: usize, nouns: usize) -> Model {
        let (shape, components) = (self.shape(dim, verbs, nouns), self.memory.components.min(dim));
        let mut model = Model::untrained(shape, 0);
        model.metadata.policy = self.stream_policy();
        model.memory = self
            .memory
            .enabled
            .then(|| Memory::untrained(shape, components, self.memory.half_lives.clone()));
        model.procedure =
            model.memory.as_ref().filter(|_| self.memory.follower).map(Procedure::untrained);
        model
    }

    pub fn split_rule(&self) -> SplitRule {
        let SplitSettings { val_fraction, test_fraction, split_seed: seed, test_from_train } =
            self.split;
        SplitRule { val_fraction, test_fraction, seed, test_from_train }
    }

    /// Keeps the settings that can change how the network is trained, and takes the rest from
    /// `defaults`. The rest are the groups that are first read once the last epoch is over.
    pub fn for_network_training(&self, defaults: &Self) -> Self {
        let Self { decoding, memory, policy, .. } = defaults.clone();
        Self { decoding, memory, policy, ..self.clone() }
    }

    /// Gives its default to each key that `stored` settings lack. Work that was begun before a key
    /// existed then goes on as it began, though a built-in recipe now sets that key.
    pub fn as_of(&self, stored: &Value) -> Result<Self> {
        let (mut settings, defaults) = (self.to_json()?, Self::defaults()?.to_json()?);
        for (key, value) in settings.as_object_mut().into_iter().flatten() {
            if stored.get(key).is_none() {
                value.clone_from(&defaults[key]);
            }
        }
        let recipe = serde_json::from_value(settings).map_err(Error::bug)?;
        Ok(Self { name: self.name.clone(), ..recipe })
    }

    /// Gives every key with its value, as one flat object.
    pub fn to_json(&self) -> Result<Value> {
        serde_json::to_value(self).map_err(Error::bug)
    }

    fn check(&self) -> Result<()> {
        self.clips.check()?;
        self.network.check()?;
        self.optimiser.check()?;
        self.stopping.check()?;
        self.augmentation.check()?;
        self.frame_drop.check()?;
        self.decoding.check()?;
        self.memory.check()?;
        self.policy.check()?;
        let can_predict = self.network.encoder || self.memory.enabled;
        require(can_predict, "encoder", false, "of true, or set `memory`")?;
        self.split.check()
    }
}
