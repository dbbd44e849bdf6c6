//! Measures how a model does at every step of its recordings, and not only just before each action.
//! It also counts how often the predicted action changes.

use forelook_core::{Action, Prediction, State};
use serde::Serialize;

use super::metrics::{self, calibration_error, commonest_share};
use crate::dataset::Segment;

/// These figures cover the steps that have an action still to come. Shares are in percent.
#[derive(Serialize)]
pub struct WholeRecordings {
    pub steps: usize,
    /// This is how often the best action is the next to start, a horizon or more later.
    pub top1: f64,
    pub top5: f64,
    /// This is the top-1 of always naming the action that is next most often.
    pub fixed_guess_top1: f64,
    pub leading_top1: f64,
    pub calibration_error: Option<f64>,
    /// These say how often the best action changes, and how often the leading one does.
    pub best_changes_per_min: f64,
    pub leading_changes_per_min: f64,
    pub unsure: f64,
    pub top1_when_unsure: Option<f64>,
    pub top1_otherwise: Option<f64>,
}

/// Compares one step's prediction with the action that comes next.
pub struct StepOutcome {
    truth: [String; 2],
    best: Action,
    leading: Action,
    rank: Option<usize>,
    is_leading_right: bool,
    is_unsure: bool,
    /// These say whether the best action and the leading one differ from those of the step before.
    has_changed: [bool; 2],
}

impl StepOutcome {
    pub fn new(prediction: &Prediction, next: &Segment, before: Option<&Self>) -> Self {
        let is_right = |action: &Action| {
            action.verb.to_lowercase() == next.verb.to_lowercase()
                && action.noun.to_lowercase() == next.noun.to_lowercase()
        };
        let (best, leading) = (prediction.actions[0].clone(), prediction.leading.clone());
        let differ = |a: &Action, b: &Action| a.verb != b.verb || a.noun != b.noun;
        Self {
            truth: [next.verb.clone(), next.noun.clone()],
            has_changed: before.map_or([false; 2], |before| {
                [differ(&before.best, &best), differ(&before.leading, &leading)]
            }),
            rank: prediction.actions.iter().position(is_right),
            is_leading_right: is_right(&leading),
            is_unsure: prediction.state == State::Unsure,
            best,
            leading,
        }
    }

    pub fn is_right(&self) -> bool {
        self.rank == Some(0)
    }
}

impl WholeRecordings {
    /// Summarises `steps`, which took `minutes`. It gives `None` if there are none.
    pub fn of(steps: &[StepOutcome], minutes: f64) -> Option<Self> {
        let percent = |among: &dyn Fn(&StepOutcome) -> bool, is_so: fn(&StepOutcome) -> bool| {
            metrics::percent(steps.iter().filter(|step| among(step)).map(is_so))
        };
        let per_min =
            |at: usize| steps.iter().filter(|step| step.has_changed[at]).count() as f64 / minutes;
        Some(Self {
            steps: steps.len(),
            top1: percent(&|_| true, StepOutcome::is_right)?,
            top5: percent(&|_| true, |step| step.rank.is_some())?,
            fixed_guess_top1: commonest_share(steps.iter().map(|step| &step.truth), 1),
            leading_top1: percent(&|_| true, |step| step.is_leading_right)?,
            calibration_error: calibration_error(
                steps.iter().map(|step| (step.best.p, step.is_right())),
            ),
            best_changes_per_min: per_min(0),
            leading_changes_per_min: per_min(1),
            unsure: percent(&|_| true, |step| step.is_unsure)?,
            top1_when_unsure: percent(&|step| step.is_unsure, StepOutcome::is_right),
            top1_otherwise: percent(&|step| !step.is_unsure, StepOutcome::is_right),
        })
    }
}
