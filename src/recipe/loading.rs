//! Reads a recipe from a built-in name or a TOML file, and applies the changes given with `--set`.
//! Every recipe starts from `configs/paper.toml`, so a key that is not there is refused.

use std::path::Path;

use toml::{Table, Value};

use super::Recipe;
use crate::text::settings;
use crate::{Error, Result};

/// This file states every key, so a recipe without a `base` starts from it.
const PAPER: &str = include_str!("../../configs/paper.toml");
const BUILT_IN: [(&str, &str); 8] = [
    ("stream", include_str!("../../configs/stream.toml")),
    ("fit", include_str!("../../configs/fit.toml")),
    ("paper", PAPER),
    ("paper-small", include_str!("../../configs/paper-small.toml")),
    ("ridge", include_str!("../../configs/ridge.toml")),
    ("egtea", include_str!("../../configs/egtea.toml")),
    ("ek100", include_str!("../../configs/ek100.toml")),
    ("epic-90-10", include_str!("../../configs/epic-90-10.toml")),
];

impl Recipe {
    /// `source` is a built-in name or a TOML file. Each of `changes` is `KEY=VALUE`.
    pub fn load(source: &str, changes: &[String]) -> Result<Self> {
        let path = Path::new(source);
        let (name, mut table) = match built_in(source) {
            Some(table) => (source.into(), table?),
            None if path.exists() || path.extension().is_some() => {
                let table = on_its_base(settings::read(path)?);
                // The file is checked before `changes` too, so that a fault is blamed on the right one.
                let table = table.and_then(|table| Self::checked(table.clone()).map(|_| table));
                (
                    path.file_stem().unwrap_or_default().to_string_lossy(),
                    table.map_err(|error| error.in_file(path))?,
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

    /// Gives every key its default, which is its value in `configs/paper.toml`.
    ///
    /// Checkpoints and studies take a key that they do not state to have this value, so a released
    /// default must never change.
    pub fn defaults() -> Result<Self> {
        Self::load("paper", &[])
    }

    fn checked(table: Table) -> Result<Self> {
        let recipe: Self = settings::into_typed(table)?;
        recipe.check().map(|()| recipe)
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
        Recipe::load(
            path.to_str().unwrap(),
            &changes.iter().map(|&change| change.into()).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn the_paper_size_has_the_papers_parameter_counts() {
        let shape = Recipe::load("paper", &[]).unwrap().shape(1024, 19, 51);
        assert_eq!((shape.parameters(), shape.trs_parameters()), (9_043_787, 65_797));
    }

    #[test]
    fn a_recipe_has_exactly_the_keys_of_the_defaults_in_their_order() {
        let lines = PAPER.lines().filter(|line| !line.starts_with('#'));
        let stated: Vec<_> = lines.filter_map(|line| Some(line.split_once(" = ")?.0)).collect();
        let json = serde_json::to_string(&Recipe::defaults().unwrap()).unwrap();
        // No value is text, so everything in quotes is a key.
        assert_eq!(json.split('"').skip(1).step_by(2).collect::<Vec<_>>(), stated);
    }

    #[test]
    fn set_overrides_a_file_which_overrides_its_base() {
        let file = "\u{feff}base = \"paper-small\"\r\nlambda =\u{a0}1\r\nlayers = 3\r\n";
        let recipe = load(file, &["layers=1", "dropout=.5", "ca = False"]).unwrap();
        assert_eq!(
            (recipe.network.width, recipe.decoding.lambda, recipe.network.layers),
            (128, 1.0, 1)
        );
        assert_eq!(
            (recipe.network.dropout, recipe.augmentation.enabled, recipe.stopping.patience),
            (0.5, false, 5)
        );
        assert_eq!(recipe.name, "mine");
        for change in ["lambda_grid=0,1.5,4", "lambda_grid=[0, 1.5, 4]"] {
            assert_eq!(load(file, &[change]).unwrap().decoding.lambda_grid, [0.0, 1.5, 4.0]);
        }
    }

    #[test]
    fn the_datasets_recipes_differ_from_the_papers_in_their_splits_alone() {
        let paper = Recipe::load("paper", &[]).unwrap();
        for name in ["egtea", "ek100", "epic-90-10"] {
            let own = Recipe::load(name, &[]).unwrap();
            let mut split = own.split;
            split.split_seed = paper.split.split_seed;
            assert_eq!(own, Recipe { name: name.to_owned(), split, ..paper.clone() });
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
