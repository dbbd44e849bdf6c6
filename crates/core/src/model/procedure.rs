//! A procedure is what a model knows of its task, as plain data: the steps of its training takes,
//! how each action looks, and the weights that turn the follower's clues into probabilities.

use forelook_kernels::Affine;
use serde::{Deserialize, Serialize};

use super::Memory;
use crate::follower::{CLUES, PHASES, Question, WAIT_CLUES};
use crate::random::gaussian;

/// These two limits bound the follower's cost, however many takes it is trained on.
pub const MAX_FOLLOWED_ACTIONS: usize = 512;
pub const MAX_KEPT_STEPS: usize = 4096;

#[derive(Clone)]
pub struct Procedure {
    pub facts: ProcedureFacts,
    /// Each of these scores every phase of every action, and last the time before any action. The
    /// first takes one frame's components less their slowest mean, and the second the whole memory.
    pub readouts: [Affine<Vec<f32>>; 2],
}

/// The part that a model file keeps in its metadata.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcedureFacts {
    /// The usual time from one action's start to the next.
    pub pace_s: f64,
    /// Each followed action's place among the memory's actions, in rising order.
    pub actions: Vec<usize>,
    pub takes: Vec<KeptTake>,
    #[serde(flatten)]
    pub calibration: Calibration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptTake {
    /// The time before its first step.
    pub opening_s: f32,
    pub steps: Vec<KeptStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptStep {
    /// This is a place among the followed actions.
    pub action: usize,
    pub length_s: f32,
    /// The time from its end to the start of the next step.
    pub gap_s: f32,
}

/// All that is fitted on takes that the rest of the procedure left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Each [`Question`] has a weight for each clue.
    pub weights: [[f32; CLUES]; Question::ALL.len()],
    /// The chance that an action is none of those that are followed.
    pub unknown_share: f32,
    /// These weights give the logarithm of the wait's p10, p50 and p90.
    pub wait_weights: [[f32; WAIT_CLUES]; 3],
    /// These are in rising order of confidence.
    pub announcing: Vec<AnnouncingTrial>,
}

/// How announcements fared on the takes that were left out, at one threshold of confidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnnouncingTrial {
    pub threshold: f32,
    pub announced: u32,
    pub right: u32,
    /// The number of actions that there were to announce.
    pub actions: u32,
}

impl AnnouncingTrial {
    /// This is Wilson's lower bound at one standard deviation, so that a few lucky announcements
    /// promise little.
    pub fn assured_precision(&self) -> f64 {
        let (count, right) = (f64::from(self.announced), f64::from(self.right));
        let spread = (right * (count - right) / count.max(1.0) + 0.25).sqrt();
        (right + 0.5 - spread) / (count + 1.0)
    }
}

impl Procedure {
    pub const READOUTS: [&str; 2] = ["follower.frame", "follower.memory"];

    /// Makes a procedure with random values, which costs what one of fifty short takes does.
    pub fn untrained(memory: &Memory) -> Self {
        let count = memory.facts.actions.len().min(MAX_FOLLOWED_ACTIONS);
        let step = |at: usize| KeptStep { action: at * 7 % count, length_s: 2.0, gap_s: 0.5 };
        let take =
            |first| KeptTake { opening_s: 1.0, steps: (first..first + 16).map(step).collect() };
        let calibration = Calibration {
            weights: [[0.2; CLUES]; Question::ALL.len()],
            unknown_share: 0.01,
            ..Calibration::default()
        };
        let (actions, takes) = ((0..count).collect(), (0..50).map(take).collect());
        let facts = ProcedureFacts { pace_s: 2.5, actions, takes, calibration };
        let readouts = Self::widths(memory).map(|inputs| Affine {
            weight: gaussian(0, "follower", facts.classes() * inputs),
            bias: gaussian(1, "follower", facts.classes()),
        });
        Self { facts, readouts }
    }

    /// The number of values that each read-out takes.
    pub fn widths(memory: &Memory) -> [usize; 2] {
        [1, memory.facts.half_lives_s.len()].map(|means| means * memory.components())
    }

    pub fn layers(&self) -> impl Iterator<Item = (&str, &Affine<Vec<f32>>)> {
        Self::READOUTS.into_iter().zip(&self.readouts)
    }
}

impl ProcedureFacts {
    /// The number of scores that a read-out gives.
    pub fn classes(&self) -> usize {
        PHASES * self.actions.len() + 1
    }

    /// The lowest threshold at which announcements reached `precision`, if any did.
    pub fn announcing(&self, precision: f64) -> Option<&AnnouncingTrial> {
        self.calibration.announcing.iter().find(|trial| trial.assured_precision() >= precision)
    }

    /// What is wrong with these values, if anything.
    pub fn fault(&self, memory_actions: usize) -> Option<&'static str> {
        let Self { pace_s, actions, takes, calibration } = self;
        let is_time = |time_s: f32| (0.0..=1e12).contains(&time_s);
        let is_step = |step: &KeptStep| {
            step.action < actions.len() && is_time(step.length_s) && is_time(step.gap_s)
        };
        let is_take = |take: &KeptTake| {
            is_time(take.opening_s) && !take.steps.is_empty() && take.steps.iter().all(is_step)
        };
        let steps: usize = takes.iter().map(|take| take.steps.len()).sum();
        let are_actions = (1..=MAX_FOLLOWED_ACTIONS).contains(&actions.len())
            && actions.is_sorted_by(|a, b| a < b)
            && actions.iter().all(|action| *action < memory_actions);
        let Calibration { weights, unknown_share, wait_weights, announcing } = calibration;
        let mut weights = weights.as_flattened().iter().chain(wait_weights.as_flattened());
        let is_calibration = weights.all(|weight| weight.abs() <= 1e4)
            && (1e-9..1.0).contains(unknown_share)
            && announcing.iter().all(|trial| trial.right <= trial.announced);
        [
            ((1e-6..=1e12).contains(pace_s), "`follower.pace_s` is not a positive time"),
            (are_actions, "`follower.actions` is not a short rising list of the memory's actions"),
            (
                (1..=MAX_KEPT_STEPS).contains(&steps) && takes.iter().all(is_take),
                "`follower.takes` is not a short list of timed steps",
            ),
            (is_calibration, "the weights of `follower` are out of range"),
        ]
        .into_iter()
        .find_map(|(is_right, fault)| (!is_right).then_some(fault))
    }
}
