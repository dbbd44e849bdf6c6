//! How a model does at every step of its recordings, and not only just before each action.

use serde::Serialize;

use super::metrics::{calibration_error, mean};
use crate::dataset::Segment;
use crate::engine::{Action, Prediction, State};

/// Over the steps that have an action still to come. Shares are in percent.
#[derive(Serialize)]
pub struct WholeRecordings {
    pub steps: usize,
    /// How often the best action is the next to start, a horizon or more later.
    pub top1: f64,
    pub top5: f64,
    pub leading_top1: f64,
    pub calibration_error: Option<f64>,
    /// Of the best action, and of the leading one.
    pub best_changes_per_min: f64,
    pub leading_changes_per_min: f64,
    pub unsure: f64,
    pub top1_when_unsure: Option<f64>,
    pub top1_otherwise: Option<f64>,
}

/// One prediction, against the action that comes next.
pub struct Moment {
    best: Action,
    leading: Action,
    rank: Option<usize>,
    is_leading_right: bool,
    is_unsure: bool,
    /// Whether the best action and the leading one differ from those of the step before.
    has_changed: [bool; 2],
}

impl Moment {
    pub fn new(prediction: &Prediction, next: &Segment, before: Option<&Self>) -> Self {
        let is_right = |it: &Action| {
            it.verb.to_lowercase() == next.verb.to_lowercase()
                && it.noun.to_lowercase() == next.noun.to_lowercase()
        };
        let (best, leading) = (prediction.actions[0].clone(), prediction.leading.clone());
        let differ = |a: &Action, b: &Action| a.verb != b.verb || a.noun != b.noun;
        Self {
            has_changed: before
                .map_or([false; 2], |it| [differ(&it.best, &best), differ(&it.leading, &leading)]),
            rank: prediction.actions.iter().position(is_right),
            is_leading_right: is_right(&leading),
            is_unsure: prediction.state == State::Unsure,
            best,
            leading,
        }
    }

    fn is_right(&self) -> bool {
        self.rank == Some(0)
    }
}

impl WholeRecordings {
    /// `minutes` is how long `moments` took. Absent if there are none.
    pub fn of(moments: &[Moment], minutes: f64) -> Option<Self> {
        let percent = |among: &dyn Fn(&Moment) -> bool, is_so: fn(&Moment) -> bool| {
            let each = moments
                .iter()
                .filter(|it| among(it))
                .map(|it| 100.0 * f64::from(u8::from(is_so(it))));
            Some(mean(each)).filter(|share| share.is_finite())
        };
        let per_min =
            |at: usize| moments.iter().filter(|it| it.has_changed[at]).count() as f64 / minutes;
        Some(Self {
            steps: moments.len(),
            top1: percent(&|_| true, Moment::is_right)?,
            top5: percent(&|_| true, |it| it.rank.is_some())?,
            leading_top1: percent(&|_| true, |it| it.is_leading_right)?,
            calibration_error: calibration_error(
                moments.iter().map(|it| (it.best.p, it.is_right())),
            ),
            best_changes_per_min: per_min(0),
            leading_changes_per_min: per_min(1),
            unsure: percent(&|_| true, |it| it.is_unsure)?,
            top1_when_unsure: percent(&|it| it.is_unsure, Moment::is_right),
            top1_otherwise: percent(&|it| !it.is_unsure, Moment::is_right),
        })
    }
}
