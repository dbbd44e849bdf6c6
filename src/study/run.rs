//! A run is one method trained with one seed. This module scores its model with each decoding,
//! in the form that is stored so that a resumed study need not score it again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::methods::{Decoding, Method, ROWS};
use crate::corruption::{Condition, Severity};
use crate::dataset::Split;
use crate::evaluate::{Outcome, Report, Runner, Scored, Trial};
use crate::train::Examples;
use crate::{Error, Result};

pub const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct RunScores {
    format: u64,
    pub seed: u64,
    pub lambda: f64,
    /// The record of training, as the model's file has it.
    pub training: Value,
    decodings: BTreeMap<String, Scores>,
}

/// The scores of one model with one graph.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scores {
    /// The report that `eval` would give at high severity.
    pub evaluation: Value,
    /// Each condition has the sum of top-1 over each video's clips. Intervals resample these sums.
    top1_by_video: BTreeMap<String, Vec<f64>>,
}

impl RunScores {
    pub fn of(
        runner: Runner,
        trial: &Trial,
        examples: &Examples,
        method: Method,
        smoothing: f64,
        seed: u64,
    ) -> Result<Self> {
        let own: Vec<_> = ROWS.iter().filter(|row| row.0 == method).map(|row| row.1).collect();
        let bonuses =
            own.iter().map(|decoding| decoding.bonus(runner.model, examples, smoothing, seed));
        let results = runner.score_with(trial, &bonuses.collect::<Vec<_>>())?;
        let named = |(decoding, scored): (&Decoding, Scored)| {
            Ok((decoding.name().to_owned(), Scores::of(trial, &scored)?))
        };
        let metadata = &runner.model.metadata;
        Ok(Self {
            format: FORMAT,
            seed,
            lambda: metadata.lambda,
            training: metadata.training.clone().unwrap_or_default(),
            decodings: own.iter().zip(results).map(named).collect::<Result<_>>()?,
        })
    }

    pub fn with(&self, decoding: Decoding) -> Result<Scores> {
        self.decodings
            .get(decoding.name())
            .cloned()
            .ok_or_else(|| Error::bug("a run lacks a graph"))
    }

    /// Returns whether the run has every figure that a study of this many test `videos` reads.
    pub fn is_whole(&self, method: Method, conditions: &[Condition], videos: usize) -> bool {
        let is_whole = |scores: &Scores| {
            conditions.iter().all(|&condition| {
                scores.top1_by_video.get(&key(condition)).is_some_and(|sums| sums.len() == videos)
            })
        };
        let mut own = ROWS.iter().filter(|row| row.0 == method);
        own.all(|row| self.decodings.get(row.1.name()).is_some_and(is_whole))
    }
}

impl Scores {
    pub fn of(trial: &Trial, scored: &Scored) -> Result<Self> {
        let report = Report::new(trial, scored, Split::Test, Severity::High);
        let sums = scored.outcomes.iter().map(|all| trial.by_video(all.iter().map(Outcome::top1)));
        Ok(Self {
            evaluation: serde_json::to_value(report).map_err(Error::bug)?,
            top1_by_video: trial.conditions.iter().copied().map(key).zip(sums).collect(),
        })
    }

    /// Gives each video's sum as a mean over `conditions`, if each of them was scored.
    pub fn top1_by_video(&self, conditions: &[Condition]) -> Option<Vec<f64>> {
        let each = conditions.iter().map(|&condition| self.top1_by_video.get(&key(condition)));
        let each = each.collect::<Option<Vec<_>>>()?;
        let mean =
            |video: usize| each.iter().map(|sums| sums[video]).sum::<f64>() / each.len() as f64;
        Some((0..each.first()?.len()).map(mean).collect())
    }
}

fn key(condition: Condition) -> String {
    condition.fault().map_or("clean".to_owned(), |fault| fault.to_string())
}
