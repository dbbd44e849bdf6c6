//! The past is what a stream keeps beyond its window: the memory, and the follower if the model has
//! one. This feeds frames to both, and reads them out for a prediction.

use super::Embedder;
use super::memory::Means;
use crate::Model;
use crate::follower::{Clues, Follower, Narrator, Outlook};
use crate::model::Memory;

/// The follower takes no notice of a frame with less reliability than this.
const LEAST_OBSERVED: f32 = 0.05;

#[derive(Clone)]
pub struct Past {
    means: Means,
    /// These are the newest good frame's components, less their slowest mean.
    deviation: Vec<f32>,
    following: Option<Following>,
}

#[derive(Clone)]
struct Following {
    follower: Follower,
    clues: Clues,
    narrator: Narrator,
    /// Each followed action's place among the memory's actions.
    actions: Vec<usize>,
    /// This has a score for each class, and holds nothing between calls.
    scores: Vec<f32>,
}

impl Past {
    pub fn new(embedder: &Embedder, model: &Model, memory: &Memory, announce: Option<f64>) -> Self {
        let following = model.procedure.as_ref().zip(embedder.task_graph());
        let following = following.map(|(procedure, graph)| Following {
            follower: Follower::new(graph.clone()),
            clues: Clues::new(graph),
            narrator: Narrator::new(&procedure.facts, &model.metadata, announce),
            actions: procedure.facts.actions.clone(),
            scores: vec![0.0; procedure.facts.classes()],
        });
        let deviation = vec![0.0; memory.components()];
        Self { means: Means::new(memory, model.step_s()), deviation, following }
    }

    /// Lets `steps` go by that had no frame.
    pub fn miss(&mut self, steps: u64) {
        self.means.age(steps);
        self.following.iter_mut().for_each(|following| following.follower.wait(steps));
    }

    /// Takes a step whose picture is bad. Time stands still for the memory, so that a bad spell
    /// leaves it as it was. The task goes on meanwhile.
    pub fn pass_over(&mut self) {
        self.following.iter_mut().for_each(|following| following.follower.wait(1));
    }

    pub fn add(&mut self, embedder: &Embedder, features: &[f32], reliability: f32) {
        embedder.memorise(features, &mut self.deviation);
        self.means.age(1);
        self.means.add(&self.deviation, reliability);
        self.means.subtract_slowest(&mut self.deviation);
        match &mut self.following {
            Some(Following { follower, scores, .. }) if reliability >= LEAST_OBSERVED => {
                embedder.score_phases(0, &self.deviation, scores);
                follower.observe(scores, reliability);
            }
            _ => self.pass_over(),
        }
    }

    pub fn forget(&mut self) {
        self.means.forget();
        self.following.iter_mut().for_each(|following| following.follower.forget());
    }

    /// What the follower's two read-outs take. The memory's own takes the second.
    pub fn inputs(&mut self) -> [&[f32]; 2] {
        [&self.deviation, self.means.features()]
    }

    pub fn follower(&self) -> Option<&Follower> {
        self.following.as_ref().map(|following| &following.follower)
    }

    /// The clues of the last [`read`](Self::read).
    pub fn clues(&self) -> Option<&Clues> {
        self.following.as_ref().map(|following| &following.clues)
    }

    /// Fills in the memory's score for each of its actions, and the follower's outlook.
    pub fn read(
        &mut self,
        embedder: &Embedder,
        (t_s, is_trusted): (f64, bool),
        recalled: &mut [f32],
        outlook: &mut Outlook,
    ) {
        let remembered = self.means.features();
        embedder.recall(remembered, recalled);
        if let Some(Following { follower, clues, narrator, actions, scores }) = &mut self.following
        {
            embedder.score_phases(1, remembered, scores);
            clues.draw(follower, actions.iter().map(|&action| recalled[action]), scores);
            narrator.tell(t_s, follower, clues, is_trusted, outlook);
        }
    }
}
