//! A clue is one number that speaks for or against an action. Each question that the follower
//! answers has a weight for each clue, and the weights are shared by all actions.

use std::ops::Range;

use super::graph::{Node, TaskGraph};
use super::{Follower, GAP, PHASES, THEN_SHOWN, highest, within_action};
use crate::model::KNEE;

// These are the places of the clues. Every question uses the first group.
/// The memory's score for it as the next action.
const RECALLED: usize = 0;
/// Whether it goes with what has been watched, which tells one task from another.
const SAME_TASK: usize = 1;
/// Whether it has been watched; the same for an action that is done once; and how far it is used up.
const WATCHED: Range<usize> = 2..USED + 1;
const USED: usize = 4;
/// How much that usually comes before it is not done, and how much that comes after it is.
const TOO_EARLY: usize = 5;
const TOO_LATE: usize = 6;
const FREQUENCY: usize = 7;
const UNDER_WAY: usize = 8;
const JUST_ENDED: usize = 9;
/// How much the memory looks like its beginning, like any of it, and like its end.
const LOOK: Range<usize> = 10..13;
/// Whether it usually follows what the memory looks like.
const FOLLOWS_LOOK: usize = 13;
/// The graph's chance that it is the next step, and each of those after that.
pub(super) const AHEAD: Range<usize> = 14..15 + THEN_SHOWN;
const LOG_UNDER_WAY: usize = 18;
/// These are as [`LOOK`], for the last few frames.
const RECENT_LOOK: Range<usize> = 19..22;
// The rest belong to the last row, which stands for no action.
const NONE: usize = 22;
const ENDING: usize = 23;
const IN_GAP: usize = 24;
const GAP_LOOK: usize = 25;
pub const CLUES: usize = 26;
pub const WAIT_CLUES: usize = 7;

/// An action counts as done once about this share of its usual length has been watched.
const DONE_FROM: f32 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    /// Which action is under way, if any.
    Now,
    /// Which action comes next, given that one does.
    Next,
    /// Which action comes this many places after the next, if any.
    Then(usize),
}

impl Question {
    pub const ALL: [Self; 2 + THEN_SHOWN] =
        [Self::Now, Self::Next, Self::Then(1), Self::Then(2), Self::Then(3)];

    /// Each question has only the clues that help it, since a few takes can fit only a few weights.
    pub fn uses(self, clue: usize) -> bool {
        match self {
            _ if clue <= AHEAD.start => true,
            Self::Now => clue >= AHEAD.end,
            Self::Next => false,
            Self::Then(_) => clue < AHEAD.end || [NONE, ENDING].contains(&clue),
        }
    }

    /// The weight that a clue usually has, and how many actions' worth of evidence pulls it there.
    /// With a few takes, these decide more than the fit does.
    pub fn prior(self, clue: usize) -> (f32, f64) {
        let weight = match (self, clue) {
            // The memory's scores have no fixed scale, so their weight is left freer.
            (Self::Next, RECALLED) => return (2.0, 1.0),
            (Self::Now, NONE) | (Self::Then(_), NONE) => return (0.0, 0.1),
            (_, SAME_TASK) => 0.3,
            (_, USED | FREQUENCY) => -0.5,
            (Self::Now, LOG_UNDER_WAY | IN_GAP | GAP_LOOK) => 0.7,
            (Self::Now, _) if [LOOK.start + 1, RECENT_LOOK.start + 1].contains(&clue) => 1.0,
            (Self::Next, TOO_EARLY | TOO_LATE) => -0.4,
            (Self::Next, FOLLOWS_LOOK) => 0.2,
            (Self::Next, _) if clue == AHEAD.start => 0.3,
            (Self::Then(places), _) if clue == AHEAD.start + places => 0.7,
            _ => 0.0,
        };
        (weight, 4.0)
    }

    pub fn may_be_none(self) -> bool {
        self != Self::Next
    }
}

#[derive(Clone)]
pub struct Clues {
    /// There is a row for each followed action, and a last one for no action.
    pub rows: Vec<[f32; CLUES]>,
    /// These are for the wait until the next action.
    pub wait: [f32; WAIT_CLUES],
    /// The belief's chance that the task is in its last step, or over.
    pub ending: f32,
    /// These have a value for each node or for each action, and hold nothing between calls.
    by_node: [Vec<f32>; 2],
    by_action: [Vec<f32>; 2],
}

impl Clues {
    pub fn new(graph: &TaskGraph) -> Self {
        let actions = graph.statistics.actions.len();
        Self {
            rows: vec![[0.0; CLUES]; actions + 1],
            wait: [0.0; WAIT_CLUES],
            ending: 0.0,
            by_node: [(); 2].map(|()| vec![0.0; graph.nodes.len()]),
            by_action: [(); 2].map(|()| vec![0.0; actions]),
        }
    }

    /// `recalled` is the memory's score for each followed action, and `look` its score for each class.
    pub fn draw(&mut self, follower: &Follower, recalled: impl Iterator<Item = f32>, look: &[f32]) {
        for (row, recalled) in self.rows.iter_mut().zip(recalled) {
            row[RECALLED] = (recalled / KNEE).asinh();
        }
        self.draw_from_belief(follower);
        self.draw_from_watched(follower);
        self.draw_from_scores(RECENT_LOOK, &follower.recent_scores);
        let gap_look = self.draw_from_scores(LOOK, look);
        let look_wait = self.draw_from_likeness(&follower.graph, look);
        self.draw_wait(follower, look_wait);

        let gaps: f32 = follower.phases.iter().map(|phases| phases[GAP]).sum();
        let none = &mut self.rows[follower.phases.len()];
        (none[NONE], none[ENDING], none[GAP_LOOK]) = (1.0, log(self.ending), gap_look);
        none[IN_GAP] = log(gaps + follower.belief.idle());
    }

    fn draw_from_belief(&mut self, follower: &Follower) {
        let Follower { graph, belief, phases, .. } = follower;
        for (row, phases) in self.rows.iter_mut().zip(phases) {
            (row[UNDER_WAY], row[JUST_ENDED]) = (within_action(phases), phases[GAP]);
            row[LOG_UNDER_WAY] = log(row[UNDER_WAY]);
        }
        let ([here, there], [sums, _]) = (&mut self.by_node, &mut self.by_action);
        here.iter_mut().zip(belief.nodes()).for_each(|(here, phases)| *here = phases.iter().sum());
        let last_nodes = graph.nodes.iter().zip(&*here).filter(|(node, _)| node.steps_left == 0);
        self.ending = last_nodes.map(|(_, chance)| chance).sum();
        let mut starting = belief.idle();
        for clue in AHEAD {
            graph.spread(here, std::mem::take(&mut starting), there);
            std::mem::swap(here, there);
            sums.fill(0.0);
            graph.nodes.iter().zip(&*here).for_each(|(node, chance)| sums[node.action] += chance);
            self.rows.iter_mut().zip(&*sums).for_each(|(row, sum)| row[clue] = log(*sum));
        }
    }

    fn draw_from_watched(&mut self, follower: &Follower) {
        let (statistics, [done, sums]) = (&follower.graph.statistics, &mut self.by_action);
        let count = done.len() as f32;
        for (action, (usual, [watched, _])) in
            statistics.actions.iter().zip(&follower.watched).enumerate()
        {
            done[action] = 1.0 - (-watched / DONE_FROM).exp();
            let (once, used) = (done[action] / usual.repeats.powi(2), watched / usual.repeats);
            self.rows[action][WATCHED].copy_from_slice(&[done[action], once, used.min(1.5)]);
            self.rows[action][FREQUENCY] = (usual.share * count + 0.1).ln();
        }
        statistics.together.weigh(done.iter().copied(), sums);
        let total: f32 = done.iter().sum();
        for ((row, sum), usual) in self.rows.iter_mut().zip(&*sums).zip(&statistics.actions) {
            row[SAME_TASK] = log((sum + 0.1 * usual.share) / (total + 0.1));
        }
        statistics.precedes.weigh(done.iter().map(|done| 1.0 - done), sums);
        self.rows.iter_mut().zip(&*sums).for_each(|(row, sum)| row[TOO_EARLY] = sum.ln_1p());
        statistics.succeeds.weigh(done.iter().copied(), sums);
        self.rows.iter_mut().zip(&*sums).for_each(|(row, sum)| row[TOO_LATE] = sum.ln_1p());
    }

    /// Fills three `clues` from a score for each class, and gives the same for the likeliest gap.
    fn draw_from_scores(&mut self, clues: Range<usize>, scores: &[f32]) -> f32 {
        let (best, (of_actions, of_idle)) = (highest(scores), scores.as_chunks::<PHASES>());
        let bent = |score: f32| -((best - score) / 3.0).ln_1p();
        for (row, phases) in self.rows.iter_mut().zip(of_actions) {
            let parts = [phases[0], highest(&phases[..GAP]), highest(&phases[GAP - 1..])];
            row[clues.clone()].copy_from_slice(&parts.map(bent));
        }
        bent(of_actions.iter().map(|phases| phases[GAP]).fold(of_idle[0], f32::max))
    }

    /// Takes `look` as chances, and gives the logarithm of the wait that they imply.
    fn draw_from_likeness(&mut self, graph: &TaskGraph, look: &[f32]) -> f32 {
        let (of_actions, _) = look.as_chunks::<PHASES>();
        let (best, [chances, sums]) = (highest(of_actions.as_flattened()), &mut self.by_action);
        let mut log_wait = 0.0;
        for ((chance, phases), usual) in
            chances.iter_mut().zip(of_actions).zip(&graph.statistics.actions)
        {
            let phases = phases.map(|score| (0.5 * (score - best)).max(-30.0).exp());
            *chance = phases.iter().sum();
            log_wait += weighted_log_wait(graph, &phases, usual.length_s, usual.gap_s);
        }
        let total: f32 = chances.iter().sum();
        graph.statistics.follows.weigh(chances.iter().map(|chance| chance / total), sums);
        self.rows.iter_mut().zip(&*sums).for_each(|(row, sum)| row[FOLLOWS_LOOK] = log(*sum));
        log_wait / total
    }

    fn draw_wait(&mut self, follower: &Follower, by_look: f32) {
        let Follower { graph, belief, phases, latest: (latest, since_s), .. } = follower;
        let of_node = |(node, phases): (&Node, [f32; PHASES])| {
            weighted_log_wait(graph, &phases, node.length_s, node.gap_s)
        };
        let by_belief = graph.nodes.iter().zip(belief.nodes()).map(of_node).sum::<f32>()
            + belief.idle() * (graph.opening_s / graph.pace_s).ln();
        let usual = graph.statistics.actions[*latest];
        let period_s = usual.length_s + usual.gap_s;
        let by_clock = ((period_s - since_s).max(0.2 * period_s) / graph.pace_s).ln();
        let share = |phase: usize| phases.iter().map(|phases| phases[phase]).sum();
        self.wait = [1.0, by_belief, by_look, by_clock, share(0), share(GAP), belief.idle()];
    }
}

/// Sums the logarithm of the wait from each phase of a step, in paces, times that phase's chance.
fn weighted_log_wait(graph: &TaskGraph, chances: &[f32; PHASES], length_s: f32, gap_s: f32) -> f32 {
    let of_phase = |(phase, chance): (usize, &f32)| {
        let wait_s = length_s * (1.0 - phase as f32 / GAP as f32) + gap_s + graph.step_s;
        chance * (wait_s / graph.pace_s).ln()
    };
    chances.iter().enumerate().filter(|(_, chance)| **chance > 1e-5).map(of_phase).sum()
}

/// The floor keeps a chance of nothing from ruling an action out.
fn log(chance: f32) -> f32 {
    (chance + 0.01).ln()
}
