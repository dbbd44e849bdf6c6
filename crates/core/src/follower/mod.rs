//! The follower keeps track of where the wearer is in the task. It says what is under way, what
//! comes next and when, and what is expected after that.
//!
//! A [`Follower`] holds a belief over the steps of the training takes, and how much of each action it
//! has watched. From those and the memory it draws [`Clues`] for each action, and fitted weights turn
//! the clues into an [`Outlook`]. A step takes the same time and space however long the stream runs.
//!
//! A model's weights were fitted with the constants of this module, so a change to one needs a new
//! version of the model file.

mod announcer;
mod belief;
mod clues;
mod graph;
mod outlook;
mod statistics;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use announcer::{Announcer, Candidate};
use belief::Belief;
pub use clues::{CLUES, Clues, Question, WAIT_CLUES};
pub use graph::TaskGraph;
pub use outlook::{DONE_SHOWN, Likely, Narrator, Outlook, THEN_SHOWN};

/// A step has three phases, which are thirds of its action, and a fourth for the gap after it.
pub const PHASES: usize = 4;
pub const GAP: usize = 3;

/// The frames of one pace are much alike, and together count as this many separate sights.
const SIGHTS_PER_PACE: f32 = 6.0;
/// A frame's score counts in full down to about this far under the best, and by its logarithm beyond.
const FULL_SCORE_RANGE: f32 = 10.0;
const LEAST_LIKELIHOOD: f32 = 1e-6;
/// The half-life of the frames' recent scores, in paces.
const RECENT_PACES: f32 = 0.05;
/// A gap in the stream is crossed in at most this many moves.
const MOST_MOVES: u64 = 32;

#[derive(Clone)]
pub struct Follower {
    graph: Arc<TaskGraph>,
    belief: Belief,
    /// The chance of each phase of each action.
    phases: Vec<[f32; PHASES]>,
    /// How much of each action has been watched, in its usual lengths. The second value is the same
    /// since the task started again, if it has.
    watched: Vec<[f32; 2]>,
    restart_chance: f32,
    /// This goes up when the task starts again, or is forgotten.
    attempt: u64,
    /// The likeliest latest action, and for how long it has been so.
    latest: (usize, f32),
    /// A decaying mean of the frames' scores, with its total weight.
    recent_scores: Vec<f32>,
    recent_weight: f32,
}

impl Follower {
    pub fn new(graph: Arc<TaskGraph>) -> Self {
        let actions = graph.statistics.actions.len();
        let mut follower = Self {
            belief: Belief::new(&graph),
            graph,
            phases: vec![[0.0; PHASES]; actions],
            watched: vec![[0.0; 2]; actions],
            restart_chance: 0.0,
            attempt: 0,
            latest: (0, 0.0),
            recent_scores: vec![0.0; PHASES * actions + 1],
            recent_weight: 0.0,
        };
        // This rounds the belief just as forgetting does.
        follower.take_stock(0.0);
        follower
    }

    pub fn forget(&mut self) {
        self.belief.reset();
        self.watched.fill([0.0; 2]);
        self.recent_scores.fill(0.0);
        (self.restart_chance, self.latest, self.recent_weight) = (0.0, (0, 0.0), 0.0);
        self.attempt += 1;
        self.take_stock(0.0);
    }

    /// Lets `steps` go by with no frame to trust. The task does not begin until one is seen.
    pub fn wait(&mut self, steps: u64) {
        let moves = if self.recent_weight > 0.0 { steps.min(MOST_MOVES) } else { 0 };
        for _ in 0..moves {
            let time_s = self.graph.step_s * (steps as f32 / moves as f32);
            self.belief.advance(&self.graph, time_s);
            self.take_stock(time_s);
        }
    }

    /// Takes one step, with its frame's score for each class. The scores are used up.
    pub fn observe(&mut self, scores: &mut [f32], reliability: f32) {
        let TaskGraph { step_s, pace_s, .. } = *self.graph;
        let kept = 0.5f32.powf(step_s / (RECENT_PACES * pace_s));
        self.recent_weight = (kept * self.recent_weight + reliability).max(1e-3);
        let share = reliability / self.recent_weight;
        let sights = reliability * (SIGHTS_PER_PACE * step_s / pace_s).min(1.0);
        let best = highest(scores);
        for (score, recent) in scores.iter_mut().zip(&mut self.recent_scores) {
            *recent += share * (*score - *recent);
            let behind = FULL_SCORE_RANGE * (1.0 + (best - *score) / FULL_SCORE_RANGE).ln();
            *score = (-sights * behind).exp().max(LEAST_LIKELIHOOD);
        }
        self.belief.advance(&self.graph, step_s);
        self.belief.observe(&self.graph, scores);
        self.take_stock(step_s);
    }

    /// The belief's chance that each action is under way.
    pub fn under_way(&self) -> impl Iterator<Item = f32> {
        self.phases.iter().map(within_action)
    }

    /// Sums the belief by action, and credits each with its share of `time_s`.
    fn take_stock(&mut self, time_s: f32) {
        let (chance, usual) = (self.belief.normalise(), &self.graph.statistics.actions);
        let restart_share = chance.max(1e-12).recip();
        // A restart that has only just become likely has watched nothing yet.
        let kept = (self.restart_chance * restart_share).min(1.0);
        for [_, since_restart] in &mut self.watched {
            *since_restart = (*since_restart * kept).max(1e-12);
        }
        self.phases.fill([0.0; PHASES]);
        let both = self.belief.nodes().zip(self.belief.restarted_nodes());
        for (node, (phases, restarted)) in self.graph.nodes.iter().zip(both) {
            forelook_kernels::add(&mut self.phases[node.action], &phases);
            let lengths = time_s / usual[node.action].length_s;
            self.watched[node.action][0] += lengths * within_action(&phases);
            self.watched[node.action][1] += lengths * within_action(restarted) * restart_share;
        }
        self.restart_chance = chance;
        if self.belief.accept_restart(chance) {
            self.watched.iter_mut().for_each(|watched| *watched = [watched[1], 0.0]);
            (self.restart_chance, self.attempt) = (0.0, self.attempt + 1);
        }
        let (latest, _) = likeliest(self.phases.iter().map(|phases| phases.iter().sum()));
        let before_s = if latest == self.latest.0 { self.latest.1 } else { 0.0 };
        self.latest = (latest, before_s + time_s);
    }
}

fn within_action(phases: &[f32; PHASES]) -> f32 {
    phases[..GAP].iter().sum()
}

fn highest(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
}

/// The place and value of the highest of `values`. A tie goes to the first.
pub fn likeliest(values: impl Iterator<Item = f32>) -> (usize, f32) {
    values.enumerate().fold((0, f32::MIN), |best, own| if own.1 > best.1 { own } else { best })
}

/// The logarithm of the sum of the exponentials of `scores`.
pub fn log_total(scores: &[f32]) -> f32 {
    let best = highest(scores);
    best + scores.iter().map(|score| (score - best).exp()).sum::<f32>().ln()
}
