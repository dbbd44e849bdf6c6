//! A study's folder holds its plan, each finished run, and the reports.
//! The plan records the data and settings, so that the runs of two studies are never mixed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forelook_core::file::versioned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::checksums::Checksums;
use super::methods::Method;
use super::run::{self, RunScores};
use super::{Results, report};
use crate::corruption::suite;
use crate::evaluate::Trial;
use crate::files::{atomic, folder};
use crate::recipe::Recipe;
use crate::{Error, Result, text};

const FORMAT: u64 = 1;
const PLAN_FILE: &str = "plan.json";
const RUNS_FOLDER: &str = "runs";

pub struct Folder<'a>(&'a Path);

/// A plan holds all that decides a run's scores, apart from its method and seed.
#[derive(Serialize, Deserialize)]
struct Plan {
    format: u64,
    suite_version: u32,
    /// See [`Checksums::clips`].
    data_crc32: [u32; 2],
    /// See [`Checksums::memory_frames`]. The first release's plans never have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory_frames_crc32: Option<u32>,
    settings: Value,
}

impl<'a> Folder<'a> {
    /// Gives the recipe that a study in `path` goes on with, when `recipe` is asked for.
    pub fn recipe_for(path: &Path, recipe: Recipe) -> Result<Recipe> {
        let plan_path = path.join(PLAN_FILE);
        if !plan_path.exists() {
            return Ok(recipe);
        }
        let stored: Plan = read_json(&plan_path, FORMAT, "Give a new folder")?;
        let own = recipe.as_of(&stored.settings)?;
        if own != recipe {
            tracing::warn!(
                "an earlier release began this study, so it goes on without the settings that are newer. Give a new folder to use them."
            );
        }
        Ok(own)
    }

    /// `path` must be new, empty, or the folder of this same study.
    pub fn claim(path: &'a Path, recipe: &Recipe, checksums: Checksums) -> Result<Self> {
        let plan = Plan::new(recipe.to_json()?, checksums);
        let plan_path = path.join(PLAN_FILE);
        // The folder is listed first, since another shard may write the plan at any moment.
        let is_used = folder::entries(path).is_ok_and(|entries| !entries.is_empty());
        let refusal = if plan_path.exists() {
            let stored: Plan = read_json(&plan_path, FORMAT, "Give a new folder")?;
            let defaults = Recipe::defaults()?.to_json()?;
            stored.difference(&plan, &defaults).map(|what| format!("it holds a study with {what}"))
        } else {
            is_used.then(|| "it holds files that are no study's".to_owned())
        };
        match refusal {
            Some(cause) => Err(Error::new(cause, "Give a new folder").in_file(path)),
            // A plan stays as it was begun, since the keys that it lacks say which release did.
            None if plan_path.exists() => Ok(Self(path)),
            None => atomic::write_json(&plan_path, &plan).map(|()| Self(path)),
        }
    }

    pub fn model_path(&self, method: Method, seed: u64) -> PathBuf {
        let name = method.name().to_lowercase().replace('+', "-");
        self.0.join(RUNS_FOLDER).join(format!("{name}-seed{seed}.safetensors"))
    }

    /// Reads a run's scores, if that run is finished.
    pub fn scores(&self, method: Method, seed: u64, trial: &Trial) -> Result<Option<RunScores>> {
        let (path, remedy) =
            (self.scores_path(method, seed), "Remove it, and that run is scored again");
        if !path.exists() {
            return Ok(None);
        }
        let scores: RunScores = read_json(&path, run::FORMAT, remedy)?;
        if !scores.is_whole(method, trial.conditions, trial.clips_by_video().len()) {
            return Err(Error::new("it lacks some of its scores", remedy).in_file(&path));
        }
        Ok(Some(scores))
    }

    pub fn keep(&self, method: Method, seed: u64, scores: &RunScores) -> Result<()> {
        atomic::write_json(&self.scores_path(method, seed), scores)
    }

    pub fn write_reports(&self, results: &Results, html: &str) -> Result<()> {
        atomic::write_json(&self.0.join("study.json"), results)?;
        atomic::write(&self.0.join("report.md"), report::markdown(results).as_bytes())?;
        atomic::write(&self.0.join(report::HTML_FILE), html.as_bytes())
    }

    fn scores_path(&self, method: Method, seed: u64) -> PathBuf {
        self.model_path(method, seed).with_extension("json")
    }
}

impl Plan {
    fn new(settings: Value, checksums: Checksums) -> Self {
        Self {
            format: FORMAT,
            suite_version: suite::VERSION,
            data_crc32: checksums.clips,
            memory_frames_crc32: checksums.memory_frames,
            settings,
        }
    }

    /// Says how this stored plan differs from the `wanted` one, if it does. A key that it lacks is
    /// newer than the plan, and counts as having its value in `defaults`.
    fn difference(&self, wanted: &Self, defaults: &Value) -> Option<String> {
        let mut settings = BTreeMap::<&String, &Value>::new();
        for source in [defaults, &self.settings] {
            settings.extend(source.as_object().into_iter().flatten());
        }
        for (key, value) in settings {
            if wanted.settings[key] != *value {
                return Some(format!("`{key}` {value}, not {}", wanted.settings[key]));
            }
        }
        if self.suite_version != wanted.suite_version {
            return Some(format!("version {} of the corruption suite", self.suite_version));
        }
        let has_other_frames = self.memory_frames_crc32.is_some()
            && self.memory_frames_crc32 != wanted.memory_frames_crc32;
        (self.data_crc32 != wanted.data_crc32 || has_other_frames)
            .then(|| "other labels or features".into())
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path, newest: u64, remedy: &str) -> Result<T> {
    let damaged = |error| Error::new(format!("it is damaged: {error}"), remedy);
    versioned::parse(&text::read(path)?, newest, damaged).map_err(|error| error.in_file(path))
}

#[cfg(test)]
mod tests {
    use forelook_core::Model;
    use serde_json::json;

    use super::*;
    use crate::recipe::testing::{FIRST_RELEASE, NEW_KEY_DEFAULT, grown, released_recipe};

    const CHECKSUMS: Checksums = Checksums { clips: [1, 2], memory_frames: Some(3) };

    /// Makes a plan as the first release wrote it, with the settings that it stored in its model.
    fn released_plan() -> Plan {
        let model = Model::load(Path::new(FIRST_RELEASE).join("model.safetensors")).unwrap();
        let training = model.metadata.training.clone().unwrap();
        let plan = json!({
            "format": 1, "suite_version": 1, "data_crc32": [1, 2], "settings": training["settings"],
        });
        serde_json::from_value(plan).unwrap()
    }

    #[test]
    fn a_released_plan_matches_a_recipe_whose_new_key_is_at_its_default() {
        let defaults = grown(&Recipe::defaults().unwrap(), NEW_KEY_DEFAULT);
        let difference = |new_key: f64| {
            let recipe = released_recipe().as_of(&released_plan().settings).unwrap();
            let wanted = Plan::new(grown(&recipe, new_key), CHECKSUMS);
            released_plan().difference(&wanted, &defaults)
        };
        assert_eq!(difference(NEW_KEY_DEFAULT), None);
        assert_eq!(difference(0.1).as_deref(), Some("`new_key` 0.0, not 0.1"));
    }

    #[test]
    fn the_memorys_frames_are_compared_only_where_the_stored_plan_has_them() {
        let defaults = Recipe::defaults().unwrap().to_json().unwrap();
        let plan = |memory_frames| {
            Plan::new(
                released_recipe().to_json().unwrap(),
                Checksums { memory_frames, ..CHECKSUMS },
            )
        };
        let difference = |stored| plan(stored).difference(&plan(Some(3)), &defaults);
        assert!(difference(None).is_none() && difference(Some(3)).is_none());
        assert_eq!(difference(Some(4)).as_deref(), Some("other labels or features"));
    }
}
