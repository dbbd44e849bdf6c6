//! RVG decoding: `score(v, n) = log p(v) + log p(n) + λ G[v, n]`, over all pairs.

use std::sync::Arc;

use super::prediction::TOP_ACTIONS;
use super::{Action, Prediction, Snapshot, State};
use crate::encoder::Logits;
use crate::model::{Model, WINDOW};
use crate::{Error, Result};

/// A window with less reliability than this in all has not one frame more trusted than doubted.
const MIN_TOTAL_RELIABILITY: f32 = 0.5;

pub struct Decoder {
    verbs: Vec<Arc<str>>,
    nouns: Vec<Arc<str>>,
    /// `λ G`, as [verbs, nouns].
    bonus: Vec<f32>,
    scores: Vec<f32>,
}

impl Decoder {
    pub fn new(model: &Model) -> Self {
        Self::with_bonus(model, model.graph.weighted(model.metadata.lambda))
    }

    /// With another table in place of the model's own `λ G`.
    pub fn with_bonus(model: &Model, bonus: Vec<f32>) -> Self {
        let scores = vec![0.0; bonus.len()];
        Self { verbs: model.verbs().to_vec(), nouns: model.nouns().to_vec(), bonus, scores }
    }

    pub fn decode(
        &mut self,
        snapshot: &Snapshot,
        logits: &Logits,
        prediction: &mut Prediction,
    ) -> Result<()> {
        self.rank(logits, &mut prediction.actions)?;
        prediction.t_s = snapshot.t_s;
        prediction.reliability = snapshot.window.suppression.map(|suppression| 1.0 - suppression);
        prediction.padded = snapshot.window.padded;
        let padded = prediction.padded.iter().filter(|&&is_padded| is_padded).count();
        let is_mostly_lost = !snapshot.is_warming && padded > WINDOW / 2;
        let is_distrusted = prediction.reliability.iter().sum::<f32>() < MIN_TOTAL_RELIABILITY;
        prediction.state = if is_mostly_lost || is_distrusted {
            State::Unsure
        } else if snapshot.is_warming {
            State::Warming
        } else {
            State::Ready
        };
        Ok(())
    }

    /// Of every pair, as [verbs, nouns], from the last decoding.
    pub fn scores(&self) -> &[f32] {
        &self.scores
    }

    /// Fills `actions` with the best, and keeps every score.
    pub fn rank(&mut self, logits: &Logits, actions: &mut Vec<Action>) -> Result<()> {
        let nouns = self.nouns.len();
        // Each head's normaliser is the same for every pair, so raw logits give the same softmax.
        let rows = self.scores.chunks_exact_mut(nouns).zip(self.bonus.chunks_exact(nouns));
        for ((scores, bonus), verb) in rows.zip(&logits.verbs) {
            for ((score, bonus), noun) in scores.iter_mut().zip(bonus).zip(&logits.nouns) {
                *score = verb + noun + bonus;
            }
        }
        if !self.scores.iter().all(|score| score.is_finite()) {
            return Err(Error::new(
                "the model's output overflowed: its weights are far out of range",
                "Copy the model again, or make a new one with `forelook train`",
            ));
        }

        let leaders = leaders(&self.scores);
        let best = leaders[0].1;
        let total: f64 = self.scores.iter().map(|score| f64::from((score - best).exp())).sum();
        actions.clear();
        actions.extend(leaders.iter().take(self.scores.len()).map(|&(pair, score)| Action {
            verb: self.verbs[pair / nouns].clone(),
            noun: self.nouns[pair % nouns].clone(),
            p: (score - best).exp() / total as f32,
        }));
        Ok(())
    }
}

/// The highest scores with their indices, best first. A tie goes to the lower index.
fn leaders(scores: &[f32]) -> [(usize, f32); TOP_ACTIONS] {
    let mut leaders = [(0, f32::NEG_INFINITY); TOP_ACTIONS];
    for (index, &score) in scores.iter().enumerate() {
        if score > leaders[TOP_ACTIONS - 1].1 {
            let rank = leaders.partition_point(|&(_, leading)| leading >= score);
            leaders[rank..].rotate_right(1);
            leaders[rank] = (index, score);
        }
    }
    leaders
}
