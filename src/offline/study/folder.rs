//! A study's folder: what it is a study of, each finished run, and the reports.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::methods::Method;
use super::run::{self, RunScores};
use super::{Results, report};
use crate::corruption::suite;
use crate::files::{atomic, folder, text, versioned};
use crate::offline::Recipe;
use crate::offline::evaluate::Trial;
use crate::{Error, Result};

const FORMAT: u64 = 1;
const PLAN_FILE: &str = "plan.json";
const RUNS_FOLDER: &str = "runs";

pub struct Folder<'a>(&'a Path);

/// All that decides a run's scores, but for its method and seed.
#[derive(Serialize, Deserialize)]
struct Plan {
    format: u64,
    suite_version: u32,
    /// Of the training and validation clips, and of the test clips.
    data_crc32: [u32; 2],
    settings: Value,
}

impl<'a> Folder<'a> {
    /// `path` must be new, empty, or the folder of this same study.
    pub fn claim(path: &'a Path, recipe: &Recipe, data_crc32: [u32; 2]) -> Result<Self> {
        let settings = serde_json::to_value(recipe).map_err(Error::bug)?;
        let plan = Plan { format: FORMAT, suite_version: suite::VERSION, data_crc32, settings };
        let plan_path = path.join(PLAN_FILE);
        let refusal = if plan_path.exists() {
            let there: Plan = read_json(&plan_path, FORMAT, "Give a new folder")?;
            there.difference(&plan).map(|what| format!("it holds a study with {what}"))
        } else {
            let is_used = folder::entries(path).is_ok_and(|entries| !entries.is_empty());
            is_used.then(|| "it holds files that are no study's".to_owned())
        };
        match refusal {
            Some(cause) => Err(Error::new(cause, "Give a new folder").in_file(path)),
            None => atomic::write_json(&plan_path, &plan).map(|()| Self(path)),
        }
    }

    pub fn model_path(&self, method: Method, seed: u64) -> PathBuf {
        let name = method.name().to_lowercase().replace('+', "-");
        self.0.join(RUNS_FOLDER).join(format!("{name}-seed{seed}.safetensors"))
    }

    /// Those of a run that is finished.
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
    fn difference(&self, wanted: &Self) -> Option<String> {
        let mut settings = self.settings.as_object().into_iter().flatten();
        if let Some((key, value)) = settings.find(|(key, value)| wanted.settings[key] != **value) {
            return Some(format!("`{key}` {value}, not {}", wanted.settings[key]));
        }
        let other_suite = self.suite_version != wanted.suite_version;
        (other_suite.then(|| format!("version {} of the corruption suite", self.suite_version)))
            .or((self.data_crc32 != wanted.data_crc32).then(|| "other labels or features".into()))
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path, newest: u64, remedy: &str) -> Result<T> {
    let damaged = |error| Error::new(format!("it is damaged: {error}"), remedy);
    versioned::parse(&text::read(path)?, newest, damaged).map_err(|error| error.in_file(path))
}
