//! A row of a study has scores for each of its runs and each test video.
//! This module turns them into an estimate: a mean, with its spread and its confidence interval.

use serde::Serialize;

use super::run::Scores;
use crate::corruption::{Condition, Severity, suite};
use crate::evaluate::metrics::{interval, mean};

/// A method's scores in each of its runs.
pub struct Row {
    pub name: String,
    pub runs: Vec<Scores>,
}

/// A set of corruptions that top-1 is averaged over, at high severity.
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

impl Row {
    /// Gives, for each run, each video's sum of top-1, averaged over `conditions`.
    pub fn sums(&self, conditions: &[Condition]) -> Option<Vec<Vec<f64>>> {
        self.runs.iter().map(|run| run.top1_by_video(conditions)).collect()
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
    /// `sums` holds each run's sum for each video.
    pub fn of(sums: &[Vec<f64>], clips_by_video: &[f64]) -> Self {
        let by_run = means(sums, clips_by_video);
        let (centre, runs) = (mean(by_run.iter().copied()), by_run.len() as f64);
        let squares: f64 = by_run.iter().map(|run| (run - centre).powi(2)).sum();
        let sd = (runs > 1.0).then(|| (squares / (runs - 1.0)).sqrt());
        Self { mean: centre, sd, interval: interval(sums, clips_by_video) }
    }
}

/// Gives each run's mean over all clips.
pub fn means(sums: &[Vec<f64>], clips_by_video: &[f64]) -> Vec<f64> {
    let clips: f64 = clips_by_video.iter().sum();
    sums.iter().map(|run| run.iter().sum::<f64>() / clips).collect()
}
