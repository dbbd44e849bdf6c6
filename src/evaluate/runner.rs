//! Runs a model on a trial's clips, and ranks the true labels among its predictions. The clips are
//! spread over the machine's cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use forelook_core::compute::Compute;
use forelook_core::engine::{Decoder, Encoded};
use forelook_core::{Model, WINDOW};

use super::presenter::{Presented, Presenter};
use super::{Outcome, Scored, Trial, classes_of, metrics};
use crate::corruption::Condition;
use crate::progress::{Observer, counter};
use crate::{Result, workers};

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

    /// Gives one result for each of `bonuses`, which stand in for `λ G`. A clip is encoded once for
    /// all of them.
    pub fn score_with(&self, trial: &Trial, bonuses: &[Vec<f32>]) -> Result<Vec<Scored>> {
        let Self { model, compute, observer } = *self;
        let find = &classes_of(model).finder();
        let (runs, done) = (&Presenter::runs(trial, model), &AtomicUsize::new(0));
        let make_worker = || {
            let mut presenter = Presenter::new(*trial, model, compute)?;
            let decoders = bonuses.iter().map(|bonus| Decoder::with_bonus(model, bonus.clone()));
            let (mut decoders, mut actions) = (decoders.collect::<Vec<_>>(), Vec::new());
            let mut score = move |index: usize, Presented { clip, versions, encoded }| {
                let segment = trial.clips.segments[index];
                let truth = find(&segment.verb, &segment.noun);
                let mut by_condition = Vec::new();
                for (at, Encoded { logits, recalled, expected, reliability }) in
                    encoded.iter().enumerate()
                {
                    let mut decode = |decoder: &mut Decoder| {
                        decoder.rank(logits, recalled, expected, &mut actions)?;
                        let ranks = metrics::ranks(decoder.scores(), model.nouns().len(), truth);
                        Ok(Outcome { best: actions.first().cloned(), ranks })
                    };
                    let outcomes =
                        decoders.iter_mut().map(&mut decode).collect::<Result<Vec<_>>>()?;
                    let is_clean = trial.conditions[at] == Condition::Clean;
                    let changed = changed_frames(&clip.frames, &versions[at]);
                    let counted =
                        (0..WINDOW).filter(|&j| !clip.padded[j] && (is_clean || changed[j]));
                    by_condition
                        .push((outcomes, counted.map(|j| reliability[j]).collect::<Vec<_>>()));
                }
                let done = done.fetch_add(1, Ordering::Relaxed) + 1;
                counter(observer, "scoring")(done, trial.clips.len()).map(|()| by_condition)
            };
            Ok(move |run: usize| presenter.present(runs[run].clone(), &mut score))
        };

        let mut results: Vec<_> =
            bonuses.iter().map(|_| Scored::blank(trial, Some(model))).collect();
        workers::in_order(0..runs.len(), compute.workers()?, make_worker, |run, by_clip| {
            for (index, by_condition) in runs[run].clone().zip(by_clip) {
                for (condition, (outcomes, reliabilities)) in by_condition.into_iter().enumerate() {
                    for (scored, outcome) in results.iter_mut().zip(outcomes) {
                        scored.outcomes[condition][index] = outcome;
                        if model.scores_frames() {
                            scored.reliabilities[condition].extend(&reliabilities);
                        }
                    }
                }
            }
            Ok(())
        })?;
        Ok(results)
    }
}

fn changed_frames(clean: &[f32], corrupted: &[f32]) -> Vec<bool> {
    let dim = clean.len() / WINDOW;
    clean.chunks(dim).zip(corrupted.chunks(dim)).map(|(before, after)| before != after).collect()
}
