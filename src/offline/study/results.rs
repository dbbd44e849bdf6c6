//! A study's figures, averaged over its seeds. `docs/study.md` describes them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::claims::{self, Claim};
use super::methods::Method;
use super::paper::{self, Published};
use super::run::{RunScores, Scores};
use super::{SUITE_SEED, Study};
use crate::corruption::{Condition, Severity, suite};
use crate::dataset::{Benchmark, ClipSet, Split};
use crate::offline::evaluate::metrics::{interval, mean};
use crate::offline::evaluate::{Figures, SuiteUsed, Trial};
use crate::offline::{Examples, Recipe};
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
    pub split: BTreeMap<Split, SplitUsed>,
    pub rows: Vec<Summary>,
    pub claims: Vec<Claim>,
    pub runs: Vec<RunFacts>,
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
    pub val_top1: Value,
    pub lambda: f64,
    pub calibration: Value,
}

/// A method's scores in each of its runs.
pub struct Row {
    pub name: String,
    pub runs: Vec<Scores>,
}

#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    pub runs: usize,
    /// At high severity, with the keys that `eval` gives.
    pub conditions: BTreeMap<&'static str, Figures>,
    pub avgc: f64,
    pub avgc_sd: Option<f64>,
    pub avgc_interval: Option<[f64; 2]>,
    pub rr: Option<f64>,
    /// Mean top-1 over Mask, Noise and Combined.
    pub familiar: f64,
    /// By severity: `avgc`, and top-1 under each corruption.
    pub severities: BTreeMap<&'static str, BTreeMap<&'static str, f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paper: Option<Published>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Avgc,
    Familiar,
}

#[derive(Serialize)]
pub struct Estimate {
    pub mean: f64,
    /// The sample standard deviation over runs, if there are two or more.
    pub sd: Option<f64>,
    pub interval: Option<[f64; 2]>,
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
            [&examples.train.clips, &examples.val.clips].map(|it| used(it, it.len()));
        let test = used(trial.clips, trial.segments().count());
        let facts = |(method, run): &(Method, RunScores)| RunFacts {
            method: method.name(),
            seed: run.seed,
            epochs: run.training["epochs"].clone(),
            best_epoch: run.training["best_epoch"].clone(),
            val_top1: run.training["val_top1"].clone(),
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
            split: Split::ALL.into_iter().zip([train, val, test]).collect(),
            rows: rows
                .iter()
                .map(|row| row.summary(clips_by_video, with_paper))
                .collect::<Result<_>>()?,
            claims: claims::test(rows, clips_by_video, with_paper),
            runs: runs.iter().map(facts).collect(),
        })
    }
}

impl Row {
    /// For each run, each video's sum of mean top-1 over `conditions`.
    pub fn sums(&self, conditions: &[Condition]) -> Option<Vec<Vec<f64>>> {
        self.runs.iter().map(|run| run.top1_by_video(conditions)).collect()
    }

    fn summary(&self, clips_by_video: &[f64], with_paper: bool) -> Result<Summary> {
        let top1 =
            |conditions: &[Condition]| Some(mean(means(&self.sums(conditions)?, clips_by_video)));
        let estimate = |conditions: &[Condition]| {
            let sums = self.sums(conditions).ok_or_else(|| Error::bug("a run lacks a condition"));
            sums.map(|sums| Estimate::of(&sums, clips_by_video))
        };
        let figures = |condition: Condition| {
            let each = self.runs.iter().map(|run| &run.evaluation["conditions"][condition.name()]);
            let figures =
                serde_json::from_value(mean_json(&Vec::from_iter(each))).map_err(Error::bug)?;
            Ok((
                condition.name(),
                Figures { top1_interval: estimate(&[condition])?.interval, ..figures },
            ))
        };
        let at_severity = |severity: Severity| {
            let each = Condition::each(&suite::ALL, severity)
                .into_iter()
                .map(|it| Some((it.name(), top1(&[it])?)));
            let avgc =
                top1(&Condition::each(&suite::AVERAGED, severity)).map(|avgc| ("avgc", avgc));
            Some((severity.name(), each.chain([avgc]).collect::<Option<_>>()?))
        };
        let (avgc, clean) =
            (estimate(&Measure::Avgc.conditions())?, estimate(&[Condition::Clean])?.mean);
        Ok(Summary {
            name: self.name.clone(),
            runs: self.runs.len(),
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
            paper: with_paper.then(|| paper::of(&self.name)),
        })
    }
}

impl Measure {
    pub fn conditions(self) -> Vec<Condition> {
        match self {
            Self::Avgc => Condition::each(&suite::AVERAGED, Severity::High),
            Self::Familiar => Condition::each(&suite::FAMILIAR, Severity::High),
        }
    }
}

impl Estimate {
    /// From each run's sum for each video.
    pub fn of(sums: &[Vec<f64>], clips_by_video: &[f64]) -> Self {
        let by_run = means(sums, clips_by_video);
        let (centre, runs) = (mean(by_run.iter().copied()), by_run.len() as f64);
        let squares: f64 = by_run.iter().map(|run| (run - centre).powi(2)).sum();
        let sd = (runs > 1.0).then(|| (squares / (runs - 1.0)).sqrt());
        Self { mean: centre, sd, interval: interval(sums, clips_by_video) }
    }
}

fn means(sums: &[Vec<f64>], clips_by_video: &[f64]) -> Vec<f64> {
    let clips: f64 = clips_by_video.iter().sum();
    sums.iter().map(|run| run.iter().sum::<f64>() / clips).collect()
}

/// The first of `values`, with each fraction in it replaced by its mean over all of them.
fn mean_json(values: &[&Value]) -> Value {
    match values[0] {
        Value::Number(first) if first.is_f64() => {
            mean(values.iter().filter_map(|it| it.as_f64())).into()
        }
        Value::Object(first) => {
            let of_key =
                |key: &String| mean_json(&Vec::from_iter(values.iter().map(|it| &it[key])));
            Value::Object(first.keys().map(|key| (key.clone(), of_key(key))).collect())
        }
        other => other.clone(),
    }
}
