//! The decoder turns verb and noun logits into ranked actions. It scores every pair as RVG does,
//! with `score(v, n) = log p(v) + log p(n) + λ G[v, n]`, and blends in the memory's scores and the
//! follower's if the model has them.

use std::sync::Arc;

use super::prediction::TOP_ACTIONS;
use super::{Action, Lead, Prediction, Reason, Snapshot, State, Wait};
use crate::encoder::Logits;
use crate::follower::{Likely, Outlook, log_total};
use crate::model::{Blend, Procedure, StreamPolicy};
use crate::{Camera, Error, ErrorKind, Model, Result, WINDOW};

/// A window with less reliability than this in all has not one frame more trusted than doubted.
const MIN_TOTAL_RELIABILITY: f32 = 0.5;

/// The encoder's weight was fitted beside the memory alone. The follower knows much of what it adds,
/// so it gets this share of that weight there.
const ENCODER_BESIDE_FOLLOWER: f32 = 0.5;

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
    followed: Option<Followed>,
}

/// The follower's actions, whose scores take the place of the memory's.
struct Followed {
    /// The place of each in `scores`.
    places: Vec<usize>,
    scores: Vec<f32>,
    encoder_weight: f32,
    unknown_share: f32,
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
        let followed = model.procedure.as_ref().zip(blend.as_ref());
        let followed = followed.map(|(Procedure { facts, .. }, (blend, places))| Followed {
            places: facts.actions.iter().map(|&action| places[action]).collect(),
            scores: vec![0.0; facts.actions.len()],
            encoder_weight: ENCODER_BESIDE_FOLLOWER * blend.encoder,
            unknown_share: facts.calibration.unknown_share,
        });
        Self { verbs, nouns, bonus, scores, total: 1.0, policy, blend, followed }
    }

    /// `lead` is that of the snapshot's stream.
    pub fn decode(
        &mut self,
        snapshot: &Snapshot,
        logits: &Logits,
        lead: &mut Lead,
        prediction: &mut Prediction,
    ) -> Result<()> {
        let Snapshot { t_s, recalled, outlook, .. } = snapshot;
        let best = self.rank(logits, recalled, &outlook.next, &mut prediction.actions)?;
        lead.note_resets(snapshot.resets);
        prediction.leading = self.action(lead.update(*t_s, &self.scores, best), best);
        self.name_outlook(outlook, prediction);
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

    fn name_outlook(&self, outlook: &Outlook, prediction: &mut Prediction) {
        let Some(Followed { places, .. }) = &self.followed else { return };
        let name = |(action, p): Likely| self.named(places[action], p);
        (prediction.now, prediction.announcement) =
            (outlook.now.map(name), outlook.announced.map(name));
        prediction.starts_in_s = outlook.wait_s.map(Wait::new);
        prediction.then.clear();
        prediction.then.extend(outlook.then.into_iter().flatten().map(name));
        prediction.done.clear();
        prediction.done.extend(outlook.done.into_iter().flatten().map(name));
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
        expected: &[f32],
        actions: &mut Vec<Action>,
    ) -> Result<usize> {
        score_pairs(logits, &self.bonus, &mut self.scores);
        self.followed.iter_mut().for_each(|followed| followed.weigh(&self.scores, expected));
        if let Some((blend, places)) = &self.blend {
            blend.apply(&mut self.scores, places, recalled);
        }
        let unnamed = self.followed.as_ref().map(|followed| followed.apply(&mut self.scores));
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
        self.total += unnamed.map_or(0.0, |chance| chance / highest.exp());
        actions.clear();
        actions.extend(
            leaders.iter().take(self.scores.len()).map(|&(pair, _)| self.action(pair, best)),
        );
        Ok(best)
    }

    fn action(&self, pair: usize, best: usize) -> Action {
        self.named(pair, (self.scores[pair] - self.scores[best]).exp() / self.total)
    }

    fn named(&self, pair: usize, p: f32) -> Action {
        let (verb, noun) = (pair / self.nouns.len(), pair % self.nouns.len());
        Action { verb: self.verbs[verb].clone(), noun: self.nouns[noun].clone(), p }
    }
}

impl Followed {
    /// Joins what the follower has `expected` with RVG's `scores`.
    fn weigh(&mut self, scores: &[f32], expected: &[f32]) {
        for ((own, &place), expected) in self.scores.iter_mut().zip(&self.places).zip(expected) {
            *own = expected + self.encoder_weight * scores[place];
        }
    }

    /// Makes each of `scores` the logarithm of a probability. It gives what is left of the whole,
    /// which is the chance of an action that the model has no name for.
    fn apply(&self, scores: &mut [f32]) -> f32 {
        let of_other_pairs = 1.0 - self.places.len() as f32 / scores.len() as f32;
        self.places.iter().for_each(|&place| scores[place] = f32::MIN);
        let shift = (self.unknown_share * of_other_pairs).ln() - log_total(scores);
        scores.iter_mut().for_each(|score| *score += shift);
        let shift = (1.0 - self.unknown_share).ln() - log_total(&self.scores);
        self.places.iter().zip(&self.scores).for_each(|(&place, own)| scores[place] = own + shift);
        self.unknown_share * (1.0 - of_other_pairs)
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
