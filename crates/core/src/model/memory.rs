//! This is a model's stream memory as plain data. It says what is remembered of past frames, and
//! how that is read out as scores for actions.

use forelook_kernels::Affine;
use serde::{Deserialize, Serialize};

use super::Shape;
use crate::random::gaussian;

pub const MAX_HALF_LIVES: usize = 16;
/// A read-out counts in full up to about this, and by its logarithm beyond, as a probability would.
pub const KNEE: f32 = 0.15;

#[derive(Clone)]
pub struct Memory {
    pub facts: MemoryFacts,
    /// This is [components, dim], and gives a frame's principal components, centred and partly
    /// whitened.
    pub projection: Affine<Vec<f32>>,
    /// This is [actions, half-lives × components], and gives a score for each action that training
    /// saw.
    pub readout: Affine<Vec<f32>>,
}

/// The part that a model file keeps in its metadata.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryFacts {
    /// The half-lives are in rising order. There is one decaying mean for each.
    pub half_lives_s: Vec<f64>,
    /// Whether each mean is read less the next slower one and at unit length, or as it is.
    pub bands: bool,
    /// Whether a frame counts by its reliability, or each real frame alike.
    pub weighted: bool,
    /// The verb and the noun of each row of the read-out.
    pub actions: Vec<(usize, usize)>,
    pub blend: Blend,
}

/// A pair scores `encoder` times its RVG score, plus `memory` times its read-out, bent at
/// [`KNEE`]. One with no read-out gets `unseen` in its place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blend {
    pub encoder: f32,
    pub memory: f32,
    pub unseen: f32,
}

impl Memory {
    /// Makes a memory with random values, and an action for every ninth pair. It costs what a
    /// trained one does.
    pub fn untrained(shape: Shape, components: usize, half_lives_s: Vec<f64>) -> Self {
        let pairs = (0..shape.verbs * shape.nouns).step_by(9);
        let actions =
            pairs.map(|pair| (pair / shape.nouns, pair % shape.nouns)).collect::<Vec<_>>();
        let random = |name, outputs: usize, inputs: usize| {
            let scaled = |draw: f32| draw / (inputs as f32).sqrt();
            let weight = gaussian(0, name, outputs * inputs).into_iter().map(scaled).collect();
            Affine { weight, bias: gaussian(1, name, outputs) }
        };
        let blend = Blend { encoder: 0.5, memory: 2.0, unseen: -1.0 };
        Self {
            projection: random("projection", components, shape.dim),
            readout: random("readout", actions.len(), half_lives_s.len() * components),
            facts: MemoryFacts { half_lives_s, bands: true, weighted: true, actions, blend },
        }
    }

    pub fn components(&self) -> usize {
        self.projection.bias.len()
    }

    pub fn layers(&self) -> impl Iterator<Item = (&str, &Affine<Vec<f32>>)> {
        [("memory.projection", &self.projection), ("memory.readout", &self.readout)].into_iter()
    }
}

impl Blend {
    /// Turns RVG's `scores` into the blend's. `places` are those of the actions that are `recalled`.
    pub fn apply(self, scores: &mut [f32], places: &[usize], recalled: &[f32]) {
        scores.iter_mut().for_each(|score| *score = self.encoder * *score + self.unseen);
        for (&place, recalled) in places.iter().zip(recalled) {
            scores[place] += self.memory * KNEE * (recalled / KNEE).asinh() - self.unseen;
        }
    }
}

impl MemoryFacts {
    /// Where each of `actions` lies in a table of [verbs, nouns].
    pub fn places(&self, nouns: usize) -> Vec<usize> {
        self.actions.iter().map(|(verb, noun)| verb * nouns + noun).collect()
    }

    /// What is wrong with these values, if anything.
    pub fn fault(&self, verbs: usize, nouns: usize) -> Option<&'static str> {
        let Self { half_lives_s, actions, blend, .. } = self;
        let are_times = (1..=MAX_HALF_LIVES).contains(&half_lives_s.len())
            && half_lives_s.is_sorted()
            && half_lives_s.iter().all(|time_s| (1e-6..=1e12).contains(time_s));
        let are_pairs = !actions.is_empty()
            && actions.is_sorted_by(|a, b| a < b)
            && actions.iter().all(|&(verb, noun)| verb < verbs && noun < nouns);
        let is_blend =
            [blend.encoder, blend.memory, blend.unseen].iter().all(|weight| weight.abs() <= 1e4);
        [
            (are_times, "`memory.half_lives_s` is not a short list of rising times"),
            (are_pairs, "`memory.actions` is not a rising list of the model's pairs"),
            (is_blend, "`memory.blend` is out of range"),
        ]
        .into_iter()
        .find_map(|(is_right, fault)| (!is_right).then_some(fault))
    }
}
