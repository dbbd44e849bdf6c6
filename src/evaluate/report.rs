//! Summarises a scored trial as the figures that `eval` reports. They are in percent, and
//! `docs/evaluation.md` describes them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use forelook_core::{Precision, WINDOW};
use serde::{Deserialize, Serialize, Serializer};

use super::camera::CameraFigures;
use super::metrics::{auroc, calibration_error, class_mean, commonest_share, hit, interval, mean};
use super::streaming::Timing;
use super::{Outcome, Scored, Trial};
use crate::corruption::{Condition, Severity, suite};
use crate::dataset::{PARTS, Sampling, Segment, Split};

#[derive(Serialize)]
#[serde(tag = "type", rename = "evaluation")]
pub struct Report {
    pub split: Split,
    /// This is set if the model is known to have learnt from some of these clips.
    pub trained_on: bool,
    /// The precision is absent for another method's predictions.
    pub precision: Option<Precision>,
    #[serde(flatten)]
    pub protocol: Protocol,
    pub fixed_guess: FixedGuess,
    pub videos: usize,
    pub clips: usize,
    pub segments_left_out: usize,
    /// This counts the segments with no frame that the benchmark scores all the same. Each is a
    /// miss.
    pub clips_without_frames: usize,
    /// This counts the clips whose verb or noun the model does not know. Each is a miss.
    pub clips_unknown: Option<usize>,
    pub suite: SuiteUsed,
    #[serde(serialize_with = "in_order")]
    pub conditions: Vec<(&'static str, Figures)>,
    /// AvgC is the mean top-1 under corruption. It is absent when only clean clips were scored.
    pub avgc: Option<f64>,
    pub avgc_interval: Option<[f64; 2]>,
    /// RR is AvgC as a share of the clean top-1. It is also absent when no clean clip was right.
    pub rr: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streaming: Option<Timing>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub camera_suite: Vec<CameraFigures>,
}

/// Results compare only if these are the same.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Protocol {
    pub horizon_s: f64,
    pub step_s: f64,
    pub window: usize,
}

/// This is the accuracy of always naming the commonest of the scored actions.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FixedGuess {
    pub top1: f64,
    pub top5: f64,
}

impl Protocol {
    pub fn of(Sampling { horizon_s, step_s }: Sampling) -> Self {
        Self { horizon_s, step_s, window: WINDOW }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { horizon_s, window, .. }, step_s) = (self, (1e3 * self.step_s).round() / 1e3);
        write!(f, "horizon {horizon_s} s, step {step_s} s, window of {window} frames")
    }
}

impl FixedGuess {
    pub fn of<'a>(segments: impl Iterator<Item = &'a Segment> + Clone) -> Self {
        let actions = segments.map(|segment| (&segment.verb, &segment.noun));
        Self { top1: commonest_share(actions.clone(), 1), top5: commonest_share(actions, 5) }
    }
}

impl fmt::Display for FixedGuess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the commonest actions score top-1 {:.1}, top-5 {:.1}", self.top1, self.top5)
    }
}

#[derive(Serialize)]
pub struct SuiteUsed {
    pub version: u32,
    pub severity: &'static str,
    pub seed: u64,
}

/// Holds the figures under one condition.
#[derive(Serialize, Deserialize)]
pub struct Figures {
    #[serde(flatten)]
    pub action: Accuracy,
    pub top1_interval: Option<[f64; 2]>,
    pub verb: Accuracy,
    /// This is absent where no action has a noun.
    pub noun: Option<Accuracy>,
    /// This is the calibration error of the best action's probability, in points.
    pub calibration_error: Option<f64>,
    pub trs_auroc: Option<f64>,
    /// Subsets are keyed by name and then by part. One with no clip in this split is `None`.
    pub subsets: BTreeMap<String, BTreeMap<String, Option<Subset>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Accuracy {
    pub top1: f64,
    pub top5: f64,
    pub mean_top5_recall: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Subset {
    pub clips: usize,
    #[serde(flatten)]
    pub accuracy: Accuracy,
}

fn in_order<S: Serializer>(
    conditions: &[(&str, Figures)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(conditions.iter().map(|(name, condition)| (name, condition)))
}

impl Report {
    /// Reports on the trial's first condition, which is clean, and on those at `severity`.
    pub fn new(trial: &Trial, scored: &Scored, split: Split, severity: Severity) -> Self {
        let clips_by_video = trial.clips_by_video();
        let interval = |by_clip: Vec<f64>| interval(&[trial.by_video(by_clip)], &clips_by_video);
        let places = |wanted: &[Condition]| {
            (0..trial.conditions.len())
                .filter(|&at| wanted.contains(&trial.conditions[at]))
                .collect::<Vec<_>>()
        };
        let names = trial.clips.dataset.segments.iter().flat_map(Segment::subset_names);
        let subset_names: BTreeSet<_> = names.collect();
        let summarise = |at: usize| {
            let outcomes: Vec<_> = trial.segments().zip(&scored.outcomes[at]).collect();
            let figures = Figures {
                action: accuracy(&outcomes, 0),
                verb: accuracy(&outcomes, 1),
                noun: trial.clips.dataset.has_nouns().then(|| accuracy(&outcomes, 2)),
                top1_interval: interval(scored.outcomes[at].iter().map(Outcome::top1).collect()),
                calibration_error: calibration_error(
                    scored.outcomes[at].iter().filter_map(|outcome| {
                        Some((outcome.best.as_ref()?.p, outcome.top1() > 0.0))
                    }),
                ),
                trs_auroc: auroc(&scored.reliabilities[at], &scored.reliabilities[0])
                    .filter(|_| at > 0),
                subsets: subset_names
                    .iter()
                    .map(|&name| (name.into(), subset(&outcomes, name)))
                    .collect(),
            };
            (trial.conditions[at].name(), figures)
        };

        let (clips, averaged) =
            (trial.segments().count(), places(&Condition::each(&suite::AVERAGED, severity)));
        let avgc_of =
            |clip: usize| mean(averaged.iter().map(|&at| scored.outcomes[at][clip].top1()));
        let by_clip = (!averaged.is_empty()).then(|| (0..clips).map(avgc_of).collect::<Vec<_>>());
        let (avgc, clean) =
            (by_clip.clone().map(mean), mean(scored.outcomes[0].iter().map(Outcome::top1)));
        let clips_without_frames = clips - trial.clips.len();
        Self {
            split,
            trained_on: false,
            precision: None,
            protocol: Protocol::of(trial.clips.sampling),
            fixed_guess: FixedGuess::of(trial.segments()),
            videos: clips_by_video.len(),
            clips,
            segments_left_out: trial.clips.without_frames.len() - clips_without_frames,
            clips_without_frames,
            clips_unknown: scored.unknown,
            suite: SuiteUsed::new(severity, trial.seed),
            conditions: places(&Condition::all(&[severity])).into_iter().map(summarise).collect(),
            avgc,
            avgc_interval: by_clip.and_then(interval),
            rr: avgc.filter(|_| clean > 0.0).map(|avgc| 100.0 * avgc / clean),
            streaming: None,
            camera_suite: Vec::new(),
        }
    }
}

impl SuiteUsed {
    pub fn new(severity: Severity, seed: u64) -> Self {
        Self { version: suite::VERSION, severity: severity.name(), seed }
    }
}

impl Figures {
    /// Gives those of [`PARTS`] that the actions have.
    pub fn parts(&self) -> &'static [&'static str] {
        &PARTS[..PARTS.len() - usize::from(self.noun.is_none())]
    }

    /// Gives the top-1 of the verb, and of the noun if there is one.
    pub fn top1_of_parts(&self) -> impl Iterator<Item = f64> {
        [self.verb.top1].into_iter().chain(self.noun.as_ref().map(|noun| noun.top1))
    }

    /// Gives the mean top-5 recall of each of the [`parts`](Self::parts), in a subset or overall.
    pub fn recalls(&self, subset: Option<&str>) -> impl Iterator<Item = Option<f64>> + use<> {
        let overall = [Some(&self.action), Some(&self.verb), self.noun.as_ref()];
        let within =
            |name| PARTS.map(|part| Some(&self.subsets.get(name)?.get(part)?.as_ref()?.accuracy));
        let all = subset.map_or(overall, within);
        all.map(|part| Some(part?.mean_top5_recall)).into_iter().take(self.parts().len())
    }
}

fn subset(outcomes: &[(&Segment, &Outcome)], name: &str) -> BTreeMap<String, Option<Subset>> {
    let of_part = |(index, part): (usize, &str)| {
        let within: Vec<_> =
            outcomes.iter().copied().filter(|(segment, _)| segment.is_in(name, part)).collect();
        let subset = || Subset { clips: within.len(), accuracy: accuracy(&within, index) };
        (part.to_owned(), (!within.is_empty()).then(subset))
    };
    PARTS.into_iter().enumerate().map(of_part).collect()
}

/// `part` indexes [`PARTS`].
fn accuracy(outcomes: &[(&Segment, &Outcome)], part: usize) -> Accuracy {
    let hits = |k| outcomes.iter().map(move |(_, outcome)| hit(outcome.ranks[part], k));
    let classes = outcomes.iter().map(|(segment, _)| {
        [(&*segment.verb, &*segment.noun), (&segment.verb, ""), ("", &segment.noun)][part]
    });
    Accuracy {
        top1: mean(hits(1)),
        top5: mean(hits(5)),
        mean_top5_recall: class_mean(classes.zip(hits(5))),
    }
}
