//! A model on a trial's clips, spread over the machine's cores.

use super::{Outcome, Scored, Trial, classes_of, metrics};
use crate::Result;
use crate::corruption::Condition;
use crate::encoder::Compute;
use crate::engine::{ClipEncoder, Decoder, Encoded};
use crate::model::{Model, WINDOW};
use crate::offline::{Observer, counter, workers};

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub model: &'a Model,
    pub compute: &'a Compute,
    pub observer: Observer<'a>,
}

impl Runner<'_> {
    pub fn score(&self, trial: &Trial) -> Result<Scored> {
        let own = self.model.graph.weighted(self.model.metadata.lambda);
        Ok(self.score_with(trial, &[own])?.remove(0))
    }

    /// One result for each of `bonuses`, which stand in for `λ G`. A clip is encoded once for all.
    pub fn score_with(&self, trial: &Trial, bonuses: &[Vec<f32>]) -> Result<Vec<Scored>> {
        let Self { model, compute, observer } = *self;
        let find = &classes_of(model).finder();
        let hire = || {
            let mut encoder = ClipEncoder::new(model, compute, trial.conditions.len())?;
            let decoders = bonuses.iter().map(|bonus| Decoder::with_bonus(model, bonus.clone()));
            let (mut decoders, mut actions) = (Vec::from_iter(decoders), Vec::new());
            Ok(move |index: usize| {
                let (segment, (clip, versions)) =
                    (trial.clips.segments[index], trial.show(index, model, &mut encoder)?);
                let encoded = encoder.encode().map_err(|e| e.at(&segment.video))?;
                let truth = find(&segment.verb, &segment.noun);
                let mut judged = Vec::new();
                for (at, Encoded { logits, recalled, reliability }) in encoded.iter().enumerate() {
                    let mut decode = |decoder: &mut Decoder| {
                        decoder.rank(logits, recalled, &mut actions)?;
                        let ranks = metrics::ranks(decoder.scores(), model.nouns().len(), truth);
                        Ok(Outcome { best: actions.first().cloned(), ranks })
                    };
                    let outcomes =
                        decoders.iter_mut().map(&mut decode).collect::<Result<Vec<_>>>()?;
                    let is_clean = trial.conditions[at] == Condition::Clean;
                    let changed = changed_frames(&clip.frames, &versions[at]);
                    let counted =
                        (0..WINDOW).filter(|&j| !clip.padded[j] && (is_clean || changed[j]));
                    judged.push((outcomes, Vec::from_iter(counted.map(|j| reliability[j]))));
                }
                Ok(judged)
            })
        };

        let mut results = Vec::from_iter(bonuses.iter().map(|_| Scored::blank(trial, Some(model))));
        workers::in_order(0..trial.clips.len(), compute.workers()?, hire, |index, judged| {
            for (condition, (outcomes, reliabilities)) in judged.into_iter().enumerate() {
                for (scored, outcome) in results.iter_mut().zip(outcomes) {
                    scored.outcomes[condition][index] = outcome;
                    if model.scores_frames() {
                        scored.reliabilities[condition].extend(&reliabilities);
                    }
                }
            }
            counter(observer, "scoring")(index + 1, trial.clips.len())
        })?;
        Ok(results)
    }
}

fn changed_frames(clean: &[f32], corrupted: &[f32]) -> Vec<bool> {
    let dim = clean.len() / WINDOW;
    clean.chunks(dim).zip(corrupted.chunks(dim)).map(|(before, after)| before != after).collect()
}
