//! The task graph has a node for each step of each kept take. Its edges lead on through that take,
//! over a skipped step, and across to other takes that had done much the same by then.

use super::statistics::Statistics;
use crate::model::{KeptStep, MAX_FOLLOWED_ACTIONS, ProcedureFacts};

/// These are the chances that a step is followed by its own take's next, by the one after that, by
/// itself, and by what came next in a take like it.
const NEXT_CHANCE: f32 = 0.3;
const SKIP_CHANCE: f32 = 0.1;
const REPEAT_CHANCE: f32 = 0.03;
const CROSSING_CHANCE: f32 = 0.57;
const MOST_CROSSINGS: usize = 12;
/// Two nodes' likeness falls this fast with the share of their done actions that differ.
const LIKENESS_DECAY: f32 = 12.0;
const LIKENESS_OF_OTHER_ACTIONS: f32 = 0.1;
/// A node's times are this much its own, and otherwise those that are usual for its action.
const OWN_TIMING: f32 = 0.25;

pub struct TaskGraph {
    pub nodes: Vec<Node>,
    /// Each edge has its two nodes and its chance.
    edges: Vec<(u32, u32, f32)>,
    /// The first node of each take.
    pub firsts: Vec<usize>,
    pub opening_s: f32,
    pub pace_s: f32,
    pub step_s: f32,
    pub statistics: Statistics,
}

pub struct Node {
    pub action: usize,
    pub length_s: f32,
    pub gap_s: f32,
    pub is_first: bool,
    /// The number of steps after it in its take.
    pub steps_left: usize,
}

/// A set of followed actions, with one bit for each.
type Actions = [u64; MAX_FOLLOWED_ACTIONS / 64];

impl TaskGraph {
    pub fn new(facts: &ProcedureFacts, step_s: f64) -> Self {
        let (step_s, pace_s) = (step_s as f32, facts.pace_s as f32);
        let statistics = Statistics::of(facts, step_s);
        let (mut nodes, mut firsts, mut done) = (Vec::new(), Vec::new(), Vec::new());
        for take in &facts.takes {
            firsts.push(nodes.len());
            let mut so_far = Actions::default();
            for (at, &KeptStep { action, length_s, gap_s }) in take.steps.iter().enumerate() {
                let usual = &statistics.actions[action];
                so_far[action / 64] |= 1 << (action % 64);
                done.push(so_far);
                nodes.push(Node {
                    action,
                    length_s: usual.length_s
                        * (length_s.max(step_s) / usual.length_s).powf(OWN_TIMING),
                    gap_s: usual.gap_s + OWN_TIMING * (gap_s - usual.gap_s),
                    is_first: at == 0,
                    steps_left: take.steps.len() - 1 - at,
                });
            }
        }
        let edges = (0..nodes.len()).flat_map(|from| edges_from(from, &nodes, &done)).collect();
        let openings_s = facts.takes.iter().map(|take| take.opening_s.max(step_s));
        let opening_s = openings_s.sum::<f32>() / firsts.len() as f32;
        Self { nodes, edges, firsts, opening_s, pace_s, step_s, statistics }
    }

    /// Finds how much enters each node, when `leaving` leaves the nodes and `starting` starts a take.
    pub fn spread(&self, leaving: &[f32], starting: f32, entering: &mut [f32]) {
        entering.fill(0.0);
        for &(from, to, chance) in &self.edges {
            entering[to as usize] += chance * leaving[from as usize];
        }
        let each = starting / self.firsts.len() as f32;
        self.firsts.iter().for_each(|&first| entering[first] += each);
    }
}

fn edges_from(from: usize, nodes: &[Node], done: &[Actions]) -> Vec<(u32, u32, f32)> {
    let own = &nodes[from];
    if own.steps_left == 0 {
        return Vec::new();
    }
    let likeness = |other: usize| {
        let (mut differing, mut total) = (0, 2);
        for (a, b) in done[from].iter().zip(&done[other]) {
            differing += (a ^ b).count_ones();
            total += a.count_ones() + b.count_ones();
        }
        let is_same = nodes[other].action == own.action;
        let by_action = if is_same { 1.0 } else { LIKENESS_OF_OTHER_ACTIONS };
        by_action * (-LIKENESS_DECAY * differing as f32 / total as f32).exp()
    };
    let others = (0..nodes.len()).filter(|&other| other != from && nodes[other].steps_left > 0);
    let mut edges: Vec<_> = others.map(|other| (other + 1, likeness(other))).collect();
    if edges.len() > MOST_CROSSINGS {
        edges
            .select_nth_unstable_by(MOST_CROSSINGS, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        edges.truncate(MOST_CROSSINGS);
        edges.sort_by_key(|edge| edge.0);
    }
    let total = |edges: &[(usize, f32)]| edges.iter().map(|edge| edge.1).sum::<f32>();
    let scale = CROSSING_CHANCE / total(&edges);
    edges.iter_mut().for_each(|edge| edge.1 *= scale);
    edges.extend([(from, REPEAT_CHANCE), (from + 1, NEXT_CHANCE)]);
    edges.extend((own.steps_left > 1).then_some((from + 2, SKIP_CHANCE)));
    let total = total(&edges);
    edges.into_iter().map(|(to, chance)| (from as u32, to as u32, chance / total)).collect()
}
