//! The results are a study's figures, averaged over its seeds, as `study.json` holds them.
//! `docs/study.md` describes each key.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::claims::{self, Claim};
use super::estimate::{Estimate, Measure, Row, means};
use super::methods::Method;
use super::paper::{self, Published};
use super::run::RunScores;
use super::{SUITE_SEED, Study};
use crate::corruption::{Condition, Severity, suite};
use crate::dataset::{Benchmark, ClipSet, Split};
use crate::evaluate::camera::CameraFigures;
use crate::evaluate::metrics::mean;
use crate::evaluate::{Figures, FixedGuess, Protocol, SuiteUsed, Trial};
use crate::recipe::Recipe;
use crate::train::Examples;
use crate::{Error, Result};

#[derive(Serialize)]
#[serde(tag = "type", rename = "study")]
pub struct Results {
    pub version: &'static str,
    pub data: String,
    pub benchmark: Option<Benchmark>,
    pub extractor: Option<String>,
    pub recipe: String,
    pub changes: Vec<String>,
    pub settings: Recipe,
    pub seeds: Vec<u64>,
    pub suite: SuiteUsed,
    #[serde(flatten)]
    pub protocol: Protocol,
    pub fixed_guess: FixedGuess,
    pub split: BTreeMap<Split, SplitUsed>,
    pub rows: Vec<Summary>,
    pub claims: Vec<Claim>,
    pub runs: Vec<RunFacts>,
    /// These are by method, and are there only for a dataset with videos.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub camera_suite: BTreeMap<&'static str, Vec<CameraFigures>>,
}

#[derive(Serialize)]
pub struct SplitUsed {
    pub clips: usize,
    pub videos: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct RunFacts {
    pub method: &'static str,
    pub seed: u64,
    pub epochs: Value,
    pub best_epoch: Value,
    /// This is the encoder's alone, and the next is the whole model's.
    pub val_top1: Value,
    pub validation: Value,
    pub lambda: f64,
    pub calibration: Value,
}

/// The figures of one row of the tables.
#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    pub runs: usize,
    /// The figures of each condition at high severity, with the keys that `eval` gives.
    pub conditions: BTreeMap<&'static str, Figures>,
    pub avgc: f64,
    pub avgc_sd: Option<f64>,
    pub avgc_interval: Option<[f64; 2]>,
    pub rr: Option<f64>,
    /// The mean top-1 over Mask, Noise and Combined.
    pub familiar: f64,
    /// Each severity has `avgc`, and the top-1 under each corruption.
    pub severities: BTreeMap<&'static str, BTreeMap<&'static str, f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paper: Option<Published>,
}

impl Results {
    pub(super) fn new(
        study: &Study,
        examples: &Examples,
        trial: &Trial,
        rows: &[Row],
        runs: &[(Method, RunScores)],
    ) -> Result<Self> {
        let (manifest, clips_by_video) = (&study.dataset.manifest, &trial.clips_by_video());
        let with_paper = manifest.benchmark == Some(Benchmark::Egtea);
        let used = |clips: &ClipSet, count| SplitUsed {
            clips: count,
            videos: clips.segments.iter().map(|segment| segment.video.clone()).collect(),
        };
        let [train, val] =
            [&examples.train.clips, &examples.val.clips].map(|clips| used(clips, clips.len()));
        let test = used(trial.clips, trial.segments().count());
        let facts = |(method, run): &(Method, RunScores)| RunFacts {
            method: method.name(),
            seed: run.seed,
            epochs: run.training["epochs"].clone(),
            best_epoch: run.training["best_epoch"].clone(),
            val_top1: run.training["val_top1"].clone(),
            validation: run.training["validation"].clone(),
            lambda: run.lambda,
            calibration: run.training["calibration"].clone(),
        };
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            data: study.name.clone(),
            benchmark: manifest.benchmark,
            extractor: manifest.extractor.clone(),
            recipe: study.recipe.name.clone(),
            changes: study.changes.to_vec(),
            settings: study.recipe.clone(),
            seeds: study.seeds.to_vec(),
            suite: SuiteUsed::new(Severity::High, SUITE_SEED),
            protocol: Protocol::of(trial.clips.sampling),
            fixed_guess: FixedGuess::of(trial.segments()),
            split: Split::ALL.into_iter().zip([train, val, test]).collect(),
            rows: rows
                .iter()
                .map(|row| Summary::of(row, clips_by_video, with_paper))
                .collect::<Result<_>>()?,
            claims: claims::test(rows, clips_by_video, with_paper),
            runs: runs.iter().map(facts).collect(),
            camera_suite: BTreeMap::new(),
        })
    }
}

impl Summary {
    fn of(row: &Row, clips_by_video: &[f64], with_paper: bool) -> Result<Self> {
        let top1 =
            |conditions: &[Condition]| Some(mean(means(&row.sums(conditions)?, clips_by_video)));
        let estimate = |conditions: &[Condition]| {
            let sums = row.sums(conditions).ok_or_else(|| Error::bug("a run lacks a condition"));
            sums.map(|sums| Estimate::of(&sums, clips_by_video))
        };
        let figures = |condition: Condition| {
            let each = row.runs.iter().map(|run| &run.evaluation["conditions"][condition.name()]);
            let figures =
                serde_json::from_value(mean_json(&each.collect::<Vec<_>>())).map_err(Error::bug)?;
            Ok((
                condition.name(),
                Figures { top1_interval: estimate(&[condition])?.interval, ..figures },
            ))
        };
        let at_severity = |severity: Severity| {
            let each = Condition::each(&suite::ALL, severity)
                .into_iter()
                .map(|condition| Some((condition.name(), top1(&[condition])?)));
            let avgc =
                top1(&Condition::each(&suite::AVERAGED, severity)).map(|avgc| ("avgc", avgc));
            Some((severity.name(), each.chain([avgc]).collect::<Option<_>>()?))
        };
        let (avgc, clean) =
            (estimate(&Measure::Avgc.conditions())?, estimate(&[Condition::Clean])?.mean);
        Ok(Self {
            name: row.name.clone(),
            runs: row.runs.len(),
            conditions: Condition::all(&[Severity::High])
                .into_iter()
                .map(figures)
                .collect::<Result<_>>()?,
            avgc: avgc.mean,
            avgc_sd: avgc.sd,
            avgc_interval: avgc.interval,
            rr: (clean > 0.0).then(|| 100.0 * avgc.mean / clean),
            familiar: estimate(&Measure::Familiar.conditions())?.mean,
            severities: Severity::RISING.into_iter().filter_map(at_severity).collect(),
            paper: with_paper.then(|| paper::of(&row.name)),
        })
    }
}

/// Gives the first of `values`, with each fraction in it replaced by its mean over all of them.
fn mean_json(values: &[&Value]) -> Value {
    match values[0] {
        Value::Number(first) if first.is_f64() => {
            mean(values.iter().filter_map(|value| value.as_f64())).into()
        }
        Value::Object(first) => {
            let of_key = |key: &String| {
                mean_json(&values.iter().map(|value| &value[key]).collect::<Vec<_>>())
            };
            Value::Object(first.keys().map(|key| (key.clone(), of_key(key))).collect())
        }
        other => other.clone(),
    }
}
