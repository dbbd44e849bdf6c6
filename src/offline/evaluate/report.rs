//! An evaluation's figures, in percent. `docs/evaluation.md` describes them.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};

use super::metrics::{auroc, class_mean, hit, interval, mean};
use super::{Evaluation, Outcome, Scored};
use crate::corruption::{Corruption, suite};
use crate::dataset::{Segment, Split};

#[derive(Serialize)]
#[serde(tag = "type", rename = "evaluation")]
pub struct Report {
    pub split: Split,
    pub videos: usize,
    pub clips: usize,
    pub segments_left_out: usize,
    /// Clips whose verb or noun the model does not know. Each is a miss.
    pub clips_unknown: usize,
    pub suite: SuiteUsed,
    #[serde(serialize_with = "in_order")]
    pub conditions: Vec<(&'static str, Condition)>,
    pub avgc: f64,
    pub avgc_interval: Option<[f64; 2]>,
    /// Absent when no clean clip was right.
    pub rr: Option<f64>,
}

#[derive(Serialize)]
pub struct SuiteUsed {
    pub version: u32,
    pub severity: &'static str,
    pub seed: u64,
}

#[derive(Serialize)]
pub struct Condition {
    #[serde(flatten)]
    pub action: Accuracy,
    pub top1_interval: Option<[f64; 2]>,
    pub verb: Accuracy,
    pub noun: Accuracy,
    pub trs_auroc: Option<f64>,
}

#[derive(Serialize)]
pub struct Accuracy {
    pub top1: f64,
    pub top5: f64,
    pub mean_top5_recall: f64,
}

fn in_order<S: Serializer>(
    conditions: &[(&str, Condition)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(conditions.iter().map(|(name, condition)| (name, condition)))
}

pub fn condition_name(corruption: Option<Corruption>) -> &'static str {
    corruption.map_or("clean", Corruption::name)
}

impl Report {
    pub fn new(evaluation: &Evaluation, scored: &Scored) -> Self {
        let Scored { segments, segments_left_out, conditions } = scored;
        let videos = || segments.iter().map(|segment| segment.video.as_str());
        let reliabilities =
            |all: &[Outcome]| Vec::from_iter(all.iter().flat_map(|it| it.reliabilities.clone()));
        let (clean, has_trs) = (&conditions[0].1, evaluation.model.shape().trs);
        let summarise = |(corruption, outcomes): &(Option<Corruption>, Vec<Outcome>)| {
            let trs_auroc = auroc(&reliabilities(outcomes), &reliabilities(clean));
            let condition = Condition {
                action: accuracy(segments, outcomes, 0, |it| (&it.verb, &it.noun)),
                verb: accuracy(segments, outcomes, 1, |it| (&it.verb, "")),
                noun: accuracy(segments, outcomes, 2, |it| ("", &it.noun)),
                top1_interval: interval(videos().zip(outcomes.iter().map(top1))),
                trs_auroc: trs_auroc.filter(|_| has_trs && corruption.is_some()),
            };
            (condition_name(*corruption), condition)
        };

        let averaged =
            conditions.iter().filter(|(it, _)| it.is_some_and(|it| suite::AVERAGED.contains(&it)));
        let avgc_of =
            |clip: usize| mean(averaged.clone().map(|(_, outcomes)| top1(&outcomes[clip])));
        let by_clip: Vec<_> = (0..segments.len()).map(avgc_of).collect();
        let (avgc, clean_top1) = (mean(by_clip.iter().copied()), mean(clean.iter().map(top1)));
        let (severity, seed) = (evaluation.suite.severity.name(), evaluation.suite.seed);
        Self {
            split: evaluation.split,
            videos: BTreeSet::from_iter(videos()).len(),
            clips: segments.len(),
            segments_left_out: *segments_left_out,
            clips_unknown: clean.iter().filter(|outcome| outcome.ranks[0].is_none()).count(),
            suite: SuiteUsed { version: suite::VERSION, severity, seed },
            conditions: conditions.iter().map(summarise).collect(),
            avgc,
            avgc_interval: interval(videos().zip(by_clip)),
            rr: (clean_top1 > 0.0).then(|| 100.0 * avgc / clean_top1),
        }
    }
}

fn top1(outcome: &Outcome) -> f64 {
    hit(outcome.ranks[0], 1)
}

/// `part` indexes an outcome's ranks, and `class` names a segment's class for it.
fn accuracy(
    segments: &[&Segment],
    outcomes: &[Outcome],
    part: usize,
    class: fn(&Segment) -> (&str, &str),
) -> Accuracy {
    let hits = |k| outcomes.iter().map(move |outcome| hit(outcome.ranks[part], k));
    let classes = segments.iter().map(|segment| class(segment));
    Accuracy {
        top1: mean(hits(1)),
        top5: mean(hits(5)),
        mean_top5_recall: class_mean(classes.zip(hits(5))),
    }
}
