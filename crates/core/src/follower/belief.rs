//! The belief is a forward filter over the task graph. Time moves it along the edges, and each
//! frame weighs it by how the frame looks.
//!
//! It is kept in two parts: one in which the task goes on, and one in which the task has started
//! again. When the second becomes nearly certain, it takes the place of the first.

use super::graph::TaskGraph;
use super::{GAP, PHASES};

/// The chance, in one pace, that the wearer goes anywhere at all; and the share of it that goes to
/// the start.
const JUMP_CHANCE: f32 = 0.05;
const JUMPS_TO_START: f32 = 0.15;
/// This share of what leaves a take's last step starts again. The rest waits there.
const ENDS_TO_START: f32 = 0.3;
/// A stream is taken to begin before the task with this chance, and otherwise to join it anywhere.
const BEGINS_BEFORE_TASK: f32 = 0.9;
const RESTARTED_FROM: f32 = 0.9;
/// No state is left for certain, however short it usually is.
const MOST_LEAVING: f32 = 0.9;

#[derive(Clone)]
pub struct Belief {
    /// The task goes on in the first part, and has started again in the second.
    parts: [Part; 2],
    /// These have a value for each node, and hold nothing between calls.
    leaving: Vec<f32>,
    entering: Vec<f32>,
}

#[derive(Clone)]
struct Part {
    nodes: Vec<[f32; PHASES]>,
    /// The chance that no action has begun.
    idle: f32,
}

impl Belief {
    pub fn new(graph: &TaskGraph) -> Self {
        let count = graph.nodes.len();
        let part = Part { nodes: vec![[0.0; PHASES]; count], idle: 0.0 };
        let (leaving, entering) = (vec![0.0; count], vec![0.0; count]);
        let mut belief = Self { parts: [part.clone(), part], leaving, entering };
        belief.reset();
        belief
    }

    pub fn reset(&mut self) {
        let [going, restarted] = &mut self.parts;
        let each = (1.0 - BEGINS_BEFORE_TASK) / (PHASES * going.nodes.len()) as f32;
        going.fill(each, BEGINS_BEFORE_TASK);
        restarted.fill(0.0, 0.0);
    }

    pub fn advance(&mut self, graph: &TaskGraph, time_s: f32) {
        let chance = |stay_s: f32| (time_s / stay_s).min(MOST_LEAVING);
        let jump = chance(graph.pace_s / JUMP_CHANCE);
        let mut to_start = 0.0;
        for part in &mut self.parts {
            let total = part.total();
            for ((phases, node), leaving) in
                part.nodes.iter_mut().zip(&graph.nodes).zip(&mut self.leaving)
            {
                let onward = chance(node.length_s / GAP as f32);
                let moved = phases.map(|share| share * onward);
                // A gap that is shorter than a step is mostly passed over.
                let passing = moved[GAP - 1] * (1.0 - node.gap_s / time_s).max(0.0);
                *leaving = passing + phases[GAP] * chance(node.gap_s);
                for phase in 0..GAP {
                    phases[phase] -= moved[phase];
                    phases[phase + 1] += moved[phase];
                }
                let gone = if node.steps_left == 0 { ENDS_TO_START * *leaving } else { *leaving };
                phases[GAP] -= gone;
                to_start += if node.steps_left == 0 { gone } else { 0.0 };
            }
            let starting = part.idle * chance(graph.opening_s).min(0.5);
            graph.spread(&self.leaving, starting, &mut self.entering);
            let landing =
                total * jump * (1.0 - JUMPS_TO_START) / (PHASES * part.nodes.len()) as f32;
            for ((phases, entering), node) in
                part.nodes.iter_mut().zip(&self.entering).zip(&graph.nodes)
            {
                // To land on a take's first step is to start again.
                let landing = if node.is_first { 0.0 } else { landing };
                phases[0] += entering;
                *phases = phases.map(|share| share.max(0.0) * (1.0 - jump) + landing);
            }
            part.idle = (part.idle - starting) * (1.0 - jump);
        }
        let restarted = &mut self.parts[1];
        // A new attempt may begin with a pause, or straight away.
        let half = jump * JUMPS_TO_START / 2.0;
        restarted.idle += to_start * (1.0 - jump) + half;
        for &first in &graph.firsts {
            restarted.nodes[first][0] += half / graph.firsts.len() as f32;
        }
    }

    /// `likelihoods` has a value for each phase of each action, and a last one for the idle state.
    pub fn observe(&mut self, graph: &TaskGraph, likelihoods: &[f32]) {
        let (of_actions, of_idle) = likelihoods.as_chunks::<PHASES>();
        for part in &mut self.parts {
            for (phases, node) in part.nodes.iter_mut().zip(&graph.nodes) {
                phases.iter_mut().zip(of_actions[node.action]).for_each(|(share, by)| *share *= by);
            }
            part.idle *= of_idle[0];
        }
    }

    /// Brings the total to 1, and gives the chance that the task has started again.
    pub fn normalise(&mut self) -> f32 {
        let [going, restarted] = self.parts.each_ref().map(Part::total);
        let scale = (going + restarted).recip();
        for part in &mut self.parts {
            part.nodes.as_flattened_mut().iter_mut().for_each(|share| *share *= scale);
            part.idle *= scale;
        }
        restarted * scale
    }

    /// Takes the task to have started again, if that has a high enough `chance`, and says so.
    pub fn accept_restart(&mut self, chance: f32) -> bool {
        let [going, restarted] = &mut self.parts;
        if chance > RESTARTED_FROM {
            let shares = restarted.nodes.as_flattened();
            forelook_kernels::add(going.nodes.as_flattened_mut(), shares);
            going.idle += restarted.idle;
            restarted.fill(0.0, 0.0);
        }
        chance > RESTARTED_FROM
    }

    /// The chance of each phase of each node.
    pub fn nodes(&self) -> impl Iterator<Item = [f32; PHASES]> {
        let both = self.parts[0].nodes.iter().zip(self.restarted_nodes());
        both.map(|(going, restarted)| std::array::from_fn(|at| going[at] + restarted[at]))
    }

    /// The chance of each phase of each node, together with the task having started again.
    pub fn restarted_nodes(&self) -> &[[f32; PHASES]] {
        &self.parts[1].nodes
    }

    pub fn idle(&self) -> f32 {
        self.parts[0].idle + self.parts[1].idle
    }
}

impl Part {
    fn total(&self) -> f32 {
        self.idle + self.nodes.iter().map(|phases| phases.iter().sum::<f32>()).sum::<f32>()
    }

    fn fill(&mut self, each: f32, idle: f32) {
        self.nodes.fill([each; PHASES]);
        self.idle = idle;
    }
}
