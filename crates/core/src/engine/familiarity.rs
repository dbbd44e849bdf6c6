//! A stream's familiarity follows how like its frames are to the model's scenes. It is smoothed, so
//! that one odd frame does not make a kitchen foreign.
//!
//! A frame's likeness is its cosine with the nearest scene, scaled to be 0 at the model's threshold
//! and 1 at a scene itself.

use crate::model::Scenes;

const HALF_LIFE_S: f64 = 1.0;
/// A foreign scene is familiar again from this likeness.
const HYSTERESIS: f32 = 0.05;
/// No frame counts as less alike than this, so that a foreign moment is soon over. It leaves some
/// trust, so that a stream of nothing but foreign frames still has a window and a memory.
const LEAST_LIKENESS: f32 = -0.4;
const TRUST_SLOPE: f32 = 2.0;

#[derive(Clone)]
pub struct Familiarity {
    familiar_from: f32,
    /// The share that the newest frame has in the mean.
    share: f32,
    /// The newest frame's product with each scene.
    pub products: Vec<f32>,
    /// These are the mean likeness, and whether that is familiar.
    state: Option<(f32, bool)>,
}

impl Familiarity {
    pub fn new(scenes: &Scenes, dim: usize, step_s: f64) -> Self {
        Self {
            familiar_from: scenes.facts.familiar_from,
            share: 1.0 - 0.5f64.powf(step_s / HALF_LIFE_S) as f32,
            products: vec![0.0; scenes.frames.len() / dim],
            state: None,
        }
    }

    /// Takes in the frame whose `products` have just been filled in, and says how far it can be
    /// trusted. A picture that is like no scene may have a fault that no check knows.
    pub fn note(&mut self, features: &[f32]) -> f32 {
        let length = features.iter().map(|value| value * value).sum::<f32>().sqrt();
        let nearest = self.products.iter().copied().fold(f32::MIN, f32::max);
        let span = (1.0 - self.familiar_from).max(1e-3);
        let cosine = nearest / length.max(f32::MIN_POSITIVE);
        let likeness = ((cosine - self.familiar_from) / span).max(LEAST_LIKENESS);
        let (mean, was_familiar) = self.state.unwrap_or((likeness, true));
        let mean = mean + self.share * (likeness - mean);
        let margin = if was_familiar { 0.0 } else { HYSTERESIS };
        self.state = Some((mean, mean >= margin));
        (1.0 + TRUST_SLOPE * likeness).min(1.0)
    }

    /// This is absent until the stream has had a good frame.
    pub fn is_familiar(&self) -> Option<bool> {
        self.state.map(|(_, is_familiar)| is_familiar)
    }

    pub fn reset(&mut self) {
        self.state = None;
    }
}
