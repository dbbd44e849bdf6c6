//! Training recipes: built in by name or read from a file, then changed by `--set`.

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::corruption::{Augmentation, FrameDrop};
use crate::dataset::{Sampling, SplitRule};
use crate::files::settings::{self, require};
use crate::model::{Conduct, MAX_HALF_LIVES, Memory, Model, Shape, WINDOW};
use crate::{Error, Result};

/// States every key, so it is what a recipe without a `base` starts from.
const PAPER: &str = include_str!("../../configs/paper.toml");
const BUILT_IN: [(&str, &str); 7] = [
    ("stream", include_str!("../../configs/stream.toml")),
    ("paper", PAPER),
    ("paper-small", include_str!("../../configs/paper-small.toml")),
    ("ridge", include_str!("../../configs/ridge.toml")),
    ("egtea", include_str!("../../configs/egtea.toml")),
    ("ek100", include_str!("../../configs/ek100.toml")),
    ("epic-90-10", include_str!("../../configs/epic-90-10.toml")),
];
const MAX_LAMBDAS: usize = 100;

/// The keys are explained in `docs/training.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    #[serde(skip)]
    pub name: String,
    pub horizon_s: f64,
    pub step_s: f64,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub feed_forward: usize,
    pub dropout: f64,
    pub trs: bool,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub gradient_clip: f64,
    pub batch_size: usize,
    pub trs_loss_weight: f64,
    pub patience: usize,
    pub min_epochs: usize,
    pub max_epochs: usize,
    pub ca: bool,
    pub ca_batch_rate: f64,
    pub ca_clean_rate: f64,
    pub ca_positions: usize,
    pub ca_noise_sigma: f64,
    pub ca_blur_width: usize,
    pub frame_drop: bool,
    pub frame_drop_clean_rate: f64,
    pub frame_drop_positions: usize,
    pub lambda: f64,
    pub calibrate_lambda: bool,
    pub lambda_grid: Vec<f64>,
    pub graph_smoothing: f64,
    pub trs_context: bool,
    pub memory: bool,
    pub memory_half_lives: Vec<f64>,
    pub memory_components: usize,
    pub memory_whitening: f64,
    pub memory_bands: bool,
    pub memory_weighted: bool,
    pub memory_ridge: f64,
    pub memory_early_cutoffs: usize,
    pub memory_refit: bool,
    pub blend_encoder: bool,
    pub unsure_below: f64,
    pub lead_margin: f64,
    pub val_fraction: f64,
    pub test_fraction: f64,
    pub split_seed: u64,
    pub test_from_train: bool,
}

impl Recipe {
    pub const DEFAULT: &str = "stream";
    pub const MAX_EPOCHS: usize = 1_000_000;

    /// `source` is a built-in name or a TOML file. Each of `changes` is `KEY=VALUE`.
    pub fn load(source: &str, changes: &[String]) -> Result<Self> {
        let path = Path::new(source);
        let (name, mut table) = match built_in(source) {
            Some(table) => (source.into(), table?),
            None if path.exists() || path.extension().is_some() => {
                let table = on_its_base(settings::read(path)?);
                // Checked before `changes` too, so that a fault is blamed on the right place.
                let table = table.and_then(|table| Self::checked(table.clone()).map(|_| table));
                (
                    path.file_stem().unwrap_or_default().to_string_lossy(),
                    table.map_err(|e| e.in_file(path))?,
                )
            }
            None => return Err(unknown_recipe(source, ", or the path of a TOML file").into_usage()),
        };
        let changed = changes.iter().try_for_each(|change| apply(&mut table, change));
        let recipe = changed.and_then(|()| Self::checked(table));
        Ok(Self {
            name: name.into_owned(),
            ..recipe.map_err(|error| error.at("--set").into_usage())?
        })
    }

    pub fn shape(&self, dim: usize, verbs: usize, nouns: usize) -> Shape {
        let Self { width, layers, heads, feed_forward, trs, .. } = *self;
        Shape { dim, width, layers, heads, feed_forward, verbs, nouns, trs }
    }

    pub fn sampling(&self, fps: f64) -> Sampling {
        Sampling { horizon_s: self.horizon_s, step_s: self.step_s }.no_faster_than(fps)
    }

    pub fn conduct(&self) -> Conduct {
        let Self { trs_context, unsure_below, lead_margin, .. } = *self;
        Conduct { trs_context, unsure_below, lead_margin }
    }

    /// With random weights, to be timed.
    pub fn untrained(&self, dim: usize, verbs: usize, nouns: usize) -> Model {
        let (shape, components) = (self.shape(dim, verbs, nouns), self.memory_components.min(dim));
        let mut model = Model::untrained(shape, 0);
        model.metadata.conduct = self.conduct();
        model.memory = self
            .memory
            .then(|| Memory::untrained(shape, components, self.memory_half_lives.clone()));
        model
    }

    pub fn split_rule(&self) -> SplitRule {
        let Self { val_fraction, test_fraction, split_seed: seed, test_from_train, .. } = *self;
        SplitRule { val_fraction, test_fraction, seed, test_from_train }
    }

    pub fn augmentation(&self) -> Option<Augmentation> {
        self.ca.then_some(Augmentation {
            batch_rate: self.ca_batch_rate,
            clean_rate: self.ca_clean_rate,
            positions: self.ca_positions,
            noise_sigma: self.ca_noise_sigma as f32,
            blur_width: self.ca_blur_width,
        })
    }

    pub fn frame_drop(&self) -> Option<FrameDrop> {
        let (clean_rate, positions) = (self.frame_drop_clean_rate, self.frame_drop_positions);
        self.frame_drop.then_some(FrameDrop { clean_rate, positions })
    }

    fn checked(table: Table) -> Result<Self> {
        let recipe: Self = settings::into_typed(table)?;
        recipe.shape(1, 1, 1).check()?;
        for (key, value, least, most) in [
            ("horizon_s", recipe.horizon_s, 0.0, 3600.0),
            ("step_s", recipe.step_s, 0.001, 3600.0),
            ("dropout", recipe.dropout, 0.0, 0.99),
            ("learning_rate", recipe.learning_rate, 1e-9, 1.0),
            ("weight_decay", recipe.weight_decay, 0.0, 10.0),
            ("gradient_clip", recipe.gradient_clip, 1e-6, 1e9),
            ("batch_size", recipe.batch_size as f64, 1.0, 65_536.0),
            ("trs_loss_weight", recipe.trs_loss_weight, 0.0, 1000.0),
            ("patience", recipe.patience as f64, 1.0, 1e6),
            ("max_epochs", recipe.max_epochs as f64, 1.0, Self::MAX_EPOCHS as f64),
            ("ca_batch_rate", recipe.ca_batch_rate, 0.0, 1.0),
            ("ca_clean_rate", recipe.ca_clean_rate, 0.0, 1.0),
            ("ca_positions", recipe.ca_positions as f64, 1.0, WINDOW as f64),
            ("ca_noise_sigma", recipe.ca_noise_sigma, 0.0, 100.0),
            ("ca_blur_width", recipe.ca_blur_width as f64, 1.0, 19.0),
            ("frame_drop_clean_rate", recipe.frame_drop_clean_rate, 0.0, 1.0),
            ("frame_drop_positions", recipe.frame_drop_positions as f64, 1.0, WINDOW as f64),
            ("lambda", recipe.lambda, 0.0, 1000.0),
            ("graph_smoothing", recipe.graph_smoothing, 1e-6, 1e6),
            ("memory_components", recipe.memory_components as f64, 1.0, 1024.0),
            ("memory_whitening", recipe.memory_whitening, 0.0, 0.5),
            ("memory_ridge", recipe.memory_ridge, 1e-3, 1e6),
            ("memory_early_cutoffs", recipe.memory_early_cutoffs as f64, 0.0, 100.0),
            ("unsure_below", recipe.unsure_below, 0.0, 1.0),
            ("lead_margin", recipe.lead_margin, 0.0, 1000.0),
            ("val_fraction", recipe.val_fraction, 0.01, 0.5),
            ("test_fraction", recipe.test_fraction, 0.0, 0.5),
        ] {
            require(
                (least..=most).contains(&value),
                key,
                value,
                &format!("from {least} to {most}"),
            )?;
        }
        require(
            recipe.ca_blur_width % 2 == 1,
            "ca_blur_width",
            recipe.ca_blur_width,
            "that is odd",
        )?;
        for (key, list, lengths, least) in [
            ("lambda_grid", &recipe.lambda_grid, 2..=MAX_LAMBDAS, 0.0),
            ("memory_half_lives", &recipe.memory_half_lives, 1..=MAX_HALF_LIVES, 0.001),
        ] {
            let is_sound = lengths.contains(&list.len())
                && list.is_sorted_by(|a, b| a < b)
                && list.iter().all(|value| (least..=1000.0).contains(value));
            let (fewest, most) = lengths.into_inner();
            let rule = format!("of {fewest} to {most} rising numbers from {least} to 1000");
            require(is_sound, key, format!("{list:?}"), &rule)?;
        }
        Ok(recipe)
    }
}

fn built_in(name: &str) -> Option<Result<Table>> {
    let (_, source) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
    Some(settings::parse(source).and_then(on_its_base))
}

fn on_its_base(mut written: Table) -> Result<Table> {
    let mut table = match written.remove("base") {
        None => settings::parse(PAPER)?,
        Some(base) => {
            let name = base.as_str().map_or_else(|| base.to_string(), str::to_owned);
            built_in(&name).ok_or_else(|| unknown_recipe(&name, "").at("`base`"))??
        }
    };
    settings::overlay(&mut table, written).map(|()| table)
}

fn unknown_recipe(name: &str, other_choice: &str) -> Error {
    let names = BUILT_IN.map(|(name, _)| name).join(", ");
    Error::new(format!("there is no recipe `{name}`"), format!("Use {names}{other_choice}"))
}

fn apply(table: &mut Table, change: &str) -> Result<()> {
    let Some((key, written)) = change.split_once('=') else {
        return Err(Error::new(format!("`{change}` has no value"), "Write KEY=VALUE"));
    };
    let written = written.trim();
    // TOML alone would refuse `.5`, `True`, and a list without the brackets that shells take for a glob.
    let value = written.to_lowercase().parse().or_else(|_| written.parse().map(Value::Float));
    let is_list = table.get(key.trim()).is_some_and(Value::is_array);
    let value = value.ok().or_else(|| format!("[{written}]").parse().ok().filter(|_| is_list));
    settings::set(table, key.trim(), value.unwrap_or_else(|| written.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, changes: &[&str]) -> Result<Recipe> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mine.toml");
        std::fs::write(&path, file).unwrap();
        Recipe::load(path.to_str().unwrap(), &changes.iter().map(|&c| c.into()).collect::<Vec<_>>())
    }

    #[test]
    fn the_paper_size_has_the_papers_parameter_counts() {
        let shape = Recipe::load("paper", &[]).unwrap().shape(1024, 19, 51);
        assert_eq!((shape.parameters(), shape.trs_parameters()), (9_043_787, 65_797));
    }

    #[test]
    fn set_overrides_a_file_which_overrides_its_base() {
        let file = "\u{feff}base = \"paper-small\"\r\nlambda =\u{a0}1\r\nlayers = 3\r\n";
        let recipe = load(file, &["layers=1", "dropout=.5", "ca = False"]).unwrap();
        assert_eq!((recipe.width, recipe.lambda, recipe.layers), (128, 1.0, 1));
        assert_eq!((recipe.dropout, recipe.ca, recipe.patience), (0.5, false, 5));
        assert_eq!(recipe.name, "mine");
        for change in ["lambda_grid=0,1.5,4", "lambda_grid=[0, 1.5, 4]"] {
            assert_eq!(load(file, &[change]).unwrap().lambda_grid, [0.0, 1.5, 4.0]);
        }
    }

    #[test]
    fn the_datasets_recipes_differ_from_the_papers_in_their_splits_alone() {
        let paper = Recipe::load("paper", &[]).unwrap();
        for name in ["egtea", "ek100", "epic-90-10"] {
            let own = Recipe::load(name, &[]).unwrap();
            let Recipe { val_fraction, test_fraction, test_from_train, .. } = own;
            let name = name.to_owned();
            assert_eq!(
                own,
                Recipe { name, val_fraction, test_fraction, test_from_train, ..paper.clone() }
            );
        }
    }

    #[test]
    fn a_fault_is_blamed_on_the_file_or_on_set() {
        for (file, change, cause) in [
            (
                "learning_rte = 0.1",
                "ca=true",
                "mine.toml: unknown key `learning_rte`. Use `learning_rate`",
            ),
            ("[model]\nwidth = 8", "ca=true", "mine.toml: unknown key `model`"),
            ("base = \"huge\"", "ca=true", "mine.toml: `base`: there is no recipe `huge`"),
            ("heads = 7", "ca=true", "mine.toml: `heads` cannot be 7. Give a value that divides"),
            ("", "ca=true", "mine.toml: it sets nothing"),
            ("lambda = nan", "ca=true", "mine.toml: `lambda` cannot be nan"),
            (
                "ca = true",
                "epochs=3",
                "--set: unknown key `epochs`. Use `max_epochs` or `min_epochs`",
            ),
            ("ca = true", "width=wide", "--set: `width` cannot be \"wide\". Give a whole number"),
            ("ca = true", "lambda_grid=2,1", "--set: `lambda_grid` cannot be [2.0, 1.0]"),
            ("lambda_grid = 2", "ca=true", "`lambda_grid` cannot be 2. Give a list of numbers"),
            ("ca = true", "lambda=0,5", "--set: `lambda` cannot be \"0,5\""),
            ("ca = true", "batch_size=0", "--set: `batch_size` cannot be 0"),
            ("ca = true", "width=16384", "--set: the model would have"),
            ("ca = true", "width", "--set: `width` has no value"),
        ] {
            let message = load(file, &[change]).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
