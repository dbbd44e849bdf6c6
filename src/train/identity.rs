//! Decides which checkpoint belongs to a training, by hashing its data, settings and seed.
//! Only settings that affect the network and differ from their defaults are hashed, so a new key
//! with a default changes no identity.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Examples, memory};
use crate::progress::Observer;
use crate::recipe::Recipe;
use crate::{Error, Result};

/// The first release hashed these keys in this order. Never add to the list or change it.
const RELEASED_KEYS: [&str; 46] = [
    "horizon_s",
    "step_s",
    "width",
    "layers",
    "heads",
    "feed_forward",
    "dropout",
    "trs",
    "learning_rate",
    "weight_decay",
    "gradient_clip",
    "batch_size",
    "trs_loss_weight",
    "patience",
    "min_epochs",
    "max_epochs",
    "ca",
    "ca_batch_rate",
    "ca_clean_rate",
    "ca_positions",
    "ca_noise_sigma",
    "ca_blur_width",
    "frame_drop",
    "frame_drop_clean_rate",
    "frame_drop_positions",
    "lambda",
    "calibrate_lambda",
    "lambda_grid",
    "graph_smoothing",
    "trs_context",
    "memory",
    "memory_half_lives",
    "memory_components",
    "memory_whitening",
    "memory_bands",
    "memory_weighted",
    "memory_ridge",
    "memory_early_cutoffs",
    "memory_refit",
    "blend_encoder",
    "unsure_below",
    "lead_margin",
    "val_fraction",
    "test_fraction",
    "split_seed",
    "test_from_train",
];

/// The numbers that a training's checkpoint may have in its file name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identity {
    pub current: u32,
    /// The number that the first release gave this training. It is absent if the network is
    /// trained with a setting that the first release did not have.
    pub released: Option<u32>,
}

/// CRC-32s of the data that a training reads.
#[derive(Clone, Copy)]
struct Data {
    examples: u32,
    /// This is absent if the recipe has no memory.
    memory_frames: Option<u32>,
}

/// Three recipes, each as a flat JSON object.
struct Settings {
    whole: Value,
    for_network: Value,
    defaults: Value,
}

impl Identity {
    /// For a recipe with a memory, this reads every frame that the memory may be fitted on.
    pub fn of(examples: &Examples, recipe: &Recipe, seed: u64, observer: Observer) -> Result<Self> {
        let memory_frames = recipe.memory.enabled.then(|| memory::frames_crc32(examples, observer));
        let data = Data { examples: examples.crc32(), memory_frames: memory_frames.transpose()? };
        Self::new(data, &Settings::of(recipe)?, seed)
    }

    fn new(data: Data, settings: &Settings, seed: u64) -> Result<Self> {
        let changed = settings.changed_for_network();
        let json = serde_json::to_vec(&(data.examples, data.memory_frames, &changed, seed));
        let is_released = changed.keys().all(|key| RELEASED_KEYS.contains(key));
        Ok(Self {
            current: crc32fast::hash(&json.map_err(Error::bug)?),
            released: is_released.then(|| released_crc32(data.examples, &settings.whole, seed)),
        })
    }
}

impl Settings {
    fn of(recipe: &Recipe) -> Result<Self> {
        let defaults = Recipe::defaults()?;
        Ok(Self {
            whole: recipe.to_json()?,
            for_network: recipe.for_network_training(&defaults).to_json()?,
            defaults: defaults.to_json()?,
        })
    }

    /// Gives the settings that affect the network's training and are not at their defaults.
    fn changed_for_network(&self) -> BTreeMap<&str, &Value> {
        let all = self.for_network.as_object().into_iter().flatten();
        let all = all.map(|(key, value)| (key.as_str(), value));
        all.filter(|&(key, value)| self.defaults[key] != *value).collect()
    }
}

/// Gives `recipe` as the first release had it, with every newer key at its default.
pub fn as_released(recipe: &Recipe) -> Result<Recipe> {
    recipe.as_of(&RELEASED_KEYS.map(|key| (key, ())).into_iter().collect())
}

/// Hashes the very JSON that the first release did: the examples' CRC, the whole recipe and the seed.
fn released_crc32(examples_crc32: u32, recipe: &Value, seed: u64) -> u32 {
    let fields = RELEASED_KEYS.map(|key| format!("\"{key}\":{}", recipe[key])).join(",");
    crc32fast::hash(format!("[{examples_crc32},{{{fields}}},{seed}]").as_bytes())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::dataset::Dataset;
    use crate::recipe::testing::{FIRST_RELEASE, NEW_KEY_DEFAULT, grown, released_recipe};
    use crate::train::checkpoint::Paths;

    #[test]
    fn a_new_key_at_its_default_keeps_the_identity_and_finds_the_released_checkpoint() {
        let (folder, recipe) = (Path::new(FIRST_RELEASE), released_recipe());
        let dataset = Dataset::open(&folder.join("data")).unwrap();
        let examples = Examples::load(&dataset, &recipe, &|_| Ok(())).unwrap();
        let today = Identity::of(&examples, &recipe, 0, &|_| Ok(())).unwrap();

        let memory_frames = memory::frames_crc32(&examples, &|_| Ok(())).unwrap();
        let data = Data { examples: examples.crc32(), memory_frames: Some(memory_frames) };
        let defaults = Recipe::defaults().unwrap();
        let later = |new_key: f64| {
            let settings = Settings {
                whole: grown(&recipe, new_key),
                for_network: grown(&recipe.for_network_training(&defaults), new_key),
                defaults: grown(&defaults, NEW_KEY_DEFAULT),
            };
            Identity::new(data, &settings, 0).unwrap()
        };
        let paths = |identity| Paths::new(&folder.join("resumed"), identity);
        let released = folder.join("resumed.c80a212e.checkpoint");

        let at_default = later(NEW_KEY_DEFAULT);
        assert_eq!(at_default, today);
        assert_eq!(paths(at_default).used(), released.as_path());
        assert!(paths(at_default).others().is_empty());

        let changed = later(0.1);
        assert!(changed.current != today.current && changed.released.is_none());
        assert!(!paths(changed).used().exists());
        assert_eq!(paths(changed).others(), [released]);
    }

    #[test]
    fn only_settings_that_affect_the_network_change_the_identity() {
        let current = |change: &str| {
            let recipe = Recipe::load("paper", &[change.to_owned()]).unwrap();
            let data = Data { examples: 1, memory_frames: None };
            Identity::new(data, &Settings::of(&recipe).unwrap(), 7).unwrap().current
        };
        // Checkpoints on users' disks are named by this JSON, so its form must stay.
        let unchanged = crc32fast::hash(b"[1,null,{},7]");
        let faster = crc32fast::hash(br#"[1,null,{"learning_rate":0.01},7]"#);
        assert_eq!(current("learning_rate=0.01"), faster);

        for change in [
            "lambda=1",
            "calibrate_lambda=true",
            "lambda_grid=0,9",
            "graph_smoothing=2",
            "memory_ridge=1",
            "memory_refit=false",
            "blend_encoder=false",
            "unsure_below=0.5",
            "lead_margin=1",
        ] {
            assert_eq!(current(change), unchanged, "{change}");
        }
        for change in [
            "horizon_s=2",
            "dropout=0",
            "batch_size=2",
            "patience=9",
            "ca_positions=1",
            "frame_drop=true",
            "trs_context=true",
            "split_seed=1",
        ] {
            assert_ne!(current(change), unchanged, "{change}");
        }
    }
}
