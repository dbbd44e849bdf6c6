//! A stream's memory is a few decaying means of its frames, each with its own half-life. It takes
//! constant time and space, however long the stream runs.

use crate::model::Memory;

/// The weight of an imagined frame at the training mean, to which an unfed mean fades.
const PRIOR_FRAMES: f32 = 0.02;
/// A band shorter than this, where frames have a length of about 1, is not stretched to unit length.
const SHORTEST_BAND: f32 = 0.05;
/// A mean with less weight than this holds nothing, and is cleared before it turns subnormal.
const FORGOTTEN_WEIGHT: f32 = 1e-12;

#[derive(Clone)]
pub struct Means {
    /// What is left of each mean after a step.
    decays: Vec<f64>,
    has_bands: bool,
    is_weighted: bool,
    /// These are [half-lives, components].
    sums: Vec<f32>,
    weights: Vec<f32>,
    features: Vec<f32>,
}

impl Means {
    pub fn new(memory: &Memory, step_s: f64) -> Self {
        let half_lives_s = &memory.facts.half_lives_s;
        let sums = vec![0.0; half_lives_s.len() * memory.components()];
        Self {
            decays: half_lives_s
                .iter()
                .map(|half_life_s| 0.5f64.powf(step_s / half_life_s))
                .collect(),
            has_bands: memory.facts.bands,
            is_weighted: memory.facts.weighted,
            features: sums.clone(),
            sums,
            weights: vec![0.0; half_lives_s.len()],
        }
    }

    /// Lets `steps` pass, with frames or without.
    pub fn age(&mut self, steps: u64) {
        let components = self.sums.len() / self.weights.len();
        for ((sum, weight), decay) in
            self.sums.chunks_mut(components).zip(&mut self.weights).zip(&self.decays)
        {
            let left = decay.powf(steps as f64) as f32;
            let left = if left * *weight < FORGOTTEN_WEIGHT { 0.0 } else { left };
            *weight *= left;
            sum.iter_mut().for_each(|value| *value *= left);
        }
    }

    pub fn add(&mut self, components: &[f32], reliability: f32) {
        let weight = if self.is_weighted { reliability } else { 1.0 };
        for (sum, total) in self.sums.chunks_mut(components.len()).zip(&mut self.weights) {
            *total += weight;
            sum.iter_mut().zip(components).for_each(|(sum, value)| *sum += weight * value);
        }
    }

    pub fn subtract_slowest(&self, components: &mut [f32]) {
        let slowest = &self.sums[self.sums.len() - components.len()..];
        let weight = self.weights[self.weights.len() - 1] + PRIOR_FRAMES;
        components.iter_mut().zip(slowest).for_each(|(value, sum)| *value -= sum / weight);
    }

    pub fn forget(&mut self) {
        self.sums.fill(0.0);
        self.weights.fill(0.0);
    }

    /// What the read-out takes, as [half-lives, components].
    pub fn features(&mut self) -> &[f32] {
        let components = self.sums.len() / self.weights.len();
        for (at, (feature, sum)) in self.features.iter_mut().zip(&self.sums).enumerate() {
            *feature = sum / (self.weights[at / components] + PRIOR_FRAMES);
        }
        if self.has_bands {
            // The means are much alike. What tells the last seconds from the last minute is their difference.
            for at in components..self.features.len() {
                self.features[at - components] -= self.features[at];
            }
            for band in self.features.chunks_mut(components) {
                let square: f32 = band.iter().map(|value| value * value).sum();
                let scale = (square + SHORTEST_BAND * SHORTEST_BAND).sqrt().recip();
                band.iter_mut().for_each(|value| *value *= scale);
            }
        }
        &self.features
    }
}
