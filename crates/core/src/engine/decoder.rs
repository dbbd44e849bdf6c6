//! The decoder turns verb and noun logits into ranked actions. It scores every pair as RVG does,
//! with `score(v, n) = log p(v) + log p(n) + λ G[v, n]`, and blends in the memory's scores if the
//! model has one.

use std::sync::Arc;

use super::prediction::TOP_ACTIONS;
use super::{Action, Lead, Prediction, Reason, Snapshot, State};
use crate::encoder::Logits;
use crate::model::{Blend, StreamPolicy};
use crate::{Camera, Error, ErrorKind, Model, Result, WINDOW};

/// A window with less reliability than this in all has not one frame more trusted than doubted.
const MIN_TOTAL_RELIABILITY: f32 = 0.5;

pub struct Decoder {
    verbs: Vec<Arc<str>>,
    nouns: Vec<Arc<str>>,
    /// This is `λ G`, as [verbs, nouns].
    bonus: Vec<f32>,
    scores: Vec<f32>,
    /// This is the sum of `exp(score - best)`, from the last decoding.
    total: f32,
    policy: StreamPolicy,
    /// The blend comes with the place in `scores` of each of the memory's actions.
    blend: Option<(Blend, Vec<usize>)>,
}

impl Decoder {
    pub fn new(model: &Model) -> Self {
        Self::with_bonus(model, model.graph.weighted(model.metadata.lambda))
    }

    /// Makes a decoder with another table in place of the model's own `λ G`.
    pub fn with_bonus(model: &Model, bonus: Vec<f32>) -> Self {
        let (verbs, nouns) = (model.verbs().to_vec(), model.nouns().to_vec());
        let blend = model
            .memory
            .as_ref()
            .map(|memory| (memory.facts.blend, memory.facts.places(nouns.len())));
        let (scores, policy) = (vec![0.0; bonus.len()], model.metadata.policy);
        Self { verbs, nouns, bonus, scores, total: 1.0, policy, blend }
    }

    /// `lead` is that of the snapshot's stream.
    pub fn decode(
        &mut self,
        snapshot: &Snapshot,
        logits: &Logits,
        lead: &mut Lead,
        prediction: &mut Prediction,
    ) -> Result<()> {
        let best = self.rank(logits, &snapshot.recalled, &mut prediction.actions)?;
        let leader = lead.update(&self.scores, best, self.policy.lead_margin.ln_1p() as f32);
        prediction.leading = self.action(leader, best);
        prediction.t_s = snapshot.t_s;
        prediction.reliability = snapshot.window.suppression.map(|suppression| 1.0 - suppression);
        prediction.padded = snapshot.window.padded;
        (prediction.camera, prediction.camera_fault) =
            (snapshot.cameras[WINDOW - 1], snapshot.camera_fault);
        prediction.familiar = snapshot.familiar;
        let reasons = self.reasons(snapshot, prediction);
        prediction.unsure_because.clear();
        prediction.unsure_because.extend(reasons);
        prediction.state = if !prediction.unsure_because.is_empty() {
            State::Unsure
        } else if snapshot.is_warming {
            State::Warming
        } else {
            State::Ready
        };
        Ok(())
    }

    fn reasons(
        &self,
        snapshot: &Snapshot,
        prediction: &Prediction,
    ) -> impl Iterator<Item = Reason> + use<> {
        let padded = prediction.padded.iter().filter(|&&is_padded| is_padded).count();
        let bad = snapshot.cameras.iter().flatten().filter(|camera| **camera != Camera::Ok).count();
        let is_mostly_bad = 2 * bad > WINDOW - padded;
        let is_mostly_lost = !snapshot.is_warming && padded > WINDOW / 2;
        let is_distrusted = prediction.reliability.iter().sum::<f32>() < MIN_TOTAL_RELIABILITY;
        let reasons = [
            (Reason::Camera, is_mostly_bad || snapshot.camera_fault.is_some()),
            (Reason::Unfamiliar, snapshot.familiar == Some(false)),
            (Reason::LostFrames, is_mostly_lost || (is_distrusted && !is_mostly_bad)),
            (Reason::LowProbability, f64::from(prediction.leading.p) < self.policy.unsure_below),
        ];
        reasons.into_iter().filter_map(|(reason, holds)| holds.then_some(reason))
    }

    /// The score of every pair, as [verbs, nouns], from the last decoding.
    pub fn scores(&self) -> &[f32] {
        &self.scores
    }

    /// Fills `actions` with the best, keeps every score, and gives the place of the highest.
    pub fn rank(
        &mut self,
        logits: &Logits,
        recalled: &[f32],
        actions: &mut Vec<Action>,
    ) -> Result<usize> {
        score_pairs(logits, &self.bonus, &mut self.scores);
        if let Some((blend, places)) = &self.blend {
            blend.apply(&mut self.scores, places, recalled);
        }
        if !self.scores.iter().all(|score| score.is_finite()) {
            return Err(Error::new(
                "the model's output overflowed: its weights are far out of range",
                "Copy the model again, or make a new one with `forelook train`",
            )
            .of_kind(ErrorKind::InvalidFile));
        }

        let leaders = leaders(&self.scores);
        let (best, highest) = leaders[0];
        self.total =
            self.scores.iter().map(|score| f64::from((score - highest).exp())).sum::<f64>() as f32;
        actions.clear();
        actions.extend(
            leaders.iter().take(self.scores.len()).map(|&(pair, _)| self.action(pair, best)),
        );
        Ok(best)
    }

    fn action(&self, pair: usize, best: usize) -> Action {
        Action {
            verb: self.verbs[pair / self.nouns.len()].clone(),
            noun: self.nouns[pair % self.nouns.len()].clone(),
            p: (self.scores[pair] - self.scores[best]).exp() / self.total,
        }
    }
}

/// Fills `scores` [verbs, nouns] with RVG's, where `bonus` is `λ G`.
pub fn score_pairs(logits: &Logits, bonus: &[f32], scores: &mut [f32]) {
    let nouns = logits.nouns.len();
    // Each head's normaliser is the same for every pair, so raw logits give the same softmax.
    let rows = scores.chunks_exact_mut(nouns).zip(bonus.chunks_exact(nouns));
    for ((scores, bonus), verb) in rows.zip(&logits.verbs) {
        for ((score, bonus), noun) in scores.iter_mut().zip(bonus).zip(&logits.nouns) {
            *score = verb + noun + bonus;
        }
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
