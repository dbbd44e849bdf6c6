//! This module gives a model with a memory its follower. A follower is overconfident on the takes
//! that it learnt from, so its weights and thresholds are fitted with each fold left out in turn.

mod announcing;
mod learnt;
mod samples;
mod takes;
mod weights;

use forelook_core::Model;
use forelook_core::compute::Compute;
use forelook_core::engine::ClipEncoder;
use forelook_core::model::{MAX_FOLLOWED_ACTIONS, Procedure, ProcedureFacts};
use forelook_kernels::Affine;

pub use self::learnt::Learnt;
pub use self::takes::{Span, TAIL_PACES, Take, join_s};
use super::Examples;
use super::folds::Folds;
use crate::dataset::Segment;
use crate::progress::{Observer, counter};
use crate::{Error, Result, workers};

/// The weights are few, so about this many left-out steps, and rows of clues, are plenty for them.
const MOST_LEFT_OUT_STEPS: usize = 150_000;
const MOST_SAMPLED_ROWS: usize = 1_000_000;

pub struct Fitting<'a> {
    pub examples: &'a Examples<'a>,
    pub folds: Folds,
    pub pace_s: f64,
    pub compute: &'a Compute,
    pub observer: Observer<'a>,
}

/// One fold's takes, with the memory's read-out and the procedure that the other folds give.
struct LeftOut<'a> {
    takes: Vec<&'a Take<'a>>,
    readout: Affine<Vec<f32>>,
    procedure: Procedure,
}

impl<'a> Fitting<'a> {
    /// Gives the procedure of all that the recipe learns from, and leaves `model` as it is without the
    /// validation videos. `readout` fits the memory's read-out without one fold.
    pub fn fit(
        &self,
        model: &mut Model,
        readout: impl Fn(Option<usize>) -> Result<Affine<Vec<f32>>>,
    ) -> Result<Procedure> {
        let Self { folds, pace_s, compute, observer, .. } = *self;
        let takes = self.takes(model);
        let learnt = Learnt::new(&takes, model, pace_s, compute, observer)?;
        let mut whole = learnt.procedure(folds.learnt_from(None))?.ok_or_else(|| {
            Error::new("no labelled action has frames to follow", "Check the labels' times")
        })?;

        let steps: usize = takes.iter().map(|(_, take)| take.steps.len()).sum();
        let mut left_out = Vec::new();
        for fold in 0..folds.count() {
            let Some(procedure) = learnt.procedure(folds.learnt_from(Some(fold)))? else {
                continue;
            };
            let own = takes.chunks(2).filter(|both| both[0].0 == fold);
            let own = own.step_by(steps.div_ceil(MOST_LEFT_OUT_STEPS).max(1));
            let takes = own.flatten().map(|(_, take)| take).collect();
            left_out.push(LeftOut { takes, readout: readout(Some(fold))?, procedure });
            counter(observer, "solving")(fold + 1, folds.count())?;
        }

        let spans: usize =
            left_out.iter().flat_map(|fold| &fold.takes).map(|take| take.spans.len()).sum();
        let rows = spans * (samples::EVEN_SAMPLES + 1) * whole.facts.actions.len();
        let thinning = rows.div_ceil(MOST_SAMPLED_ROWS).max(1);
        let samples = self.play(&left_out, model, "sampling", |take, of_fold, encoder| {
            samples::of_take(take, of_fold, thinning, encoder)
        })?;
        let samples: Vec<_> = samples.into_iter().flatten().collect();
        let calibration = weights::fit(&samples, compute.workers()?, observer)?;
        for LeftOut { takes, procedure, .. } in &mut left_out {
            procedure.facts.calibration = calibration.clone();
            takes.retain(|take| !take.is_joined);
        }
        whole.facts.calibration = calibration;
        let trials = self.play(&left_out, model, "announcing", announcing::try_on)?;
        whole.facts.calibration.announcing = announcing::total(trials);
        Ok(whole)
    }

    /// Gives each training and validation take with its fold, once joined late and once whole.
    fn takes(&self, model: &Model) -> Vec<(usize, Take<'a>)> {
        let Examples { train, val, classes, .. } = self.examples;
        let (dataset, find) = (self.examples.dataset(), classes.finder());
        let actions = model.memory.as_ref().map_or(&[][..], |memory| &memory.facts.actions);
        if actions.len() > MAX_FOLLOWED_ACTIONS {
            tracing::info!(
                "The follower takes the {MAX_FOLLOWED_ACTIONS} commonest of {} actions. The rest can be next, but never `now` or `then`.",
                actions.len()
            );
        }
        let span = |segment: &&Segment| {
            let (verb, noun) = find(&segment.verb, &segment.noun);
            let action = verb.zip(noun).and_then(|pair| actions.binary_search(&pair).ok());
            Span { start_s: segment.start_s, end_s: segment.end_s, action }
        };
        let mut takes = Vec::new();
        for (clips, is_val) in [(&train.clips, false), (&val.clips, true)] {
            for (index, (video, own)) in
                clips.videos().into_iter().zip(clips.by_video()).enumerate()
            {
                let early = clips.without_frames.iter().filter(|it| it.video == video.name);
                let spans = clips.segments[own].iter().chain(early).map(span).collect();
                let take =
                    Take::new(video, &dataset.manifest, spans, [model.step_s(), self.pace_s]);
                takes
                    .extend([take.joined(), take].map(|take| (self.folds.of(index, is_val), take)));
            }
        }
        takes
    }

    /// Makes `model` that of each fold in turn, and calls `play_take` with each of the fold's takes.
    fn play<T: Send>(
        &self,
        left_out: &[LeftOut],
        model: &mut Model,
        stage: &'static str,
        play_take: impl Fn(&Take, (&Model, &ProcedureFacts), &mut ClipEncoder) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (mut results, total) = (Vec::new(), left_out.iter().map(|fold| fold.takes.len()).sum());
        for LeftOut { takes, readout, procedure } in left_out {
            model.memory.iter_mut().for_each(|memory| memory.readout = readout.clone());
            model.procedure = Some(procedure.clone());
            let (of_fold, play_take) = ((&*model, &procedure.facts), &play_take);
            let new_worker = || {
                let mut encoder = ClipEncoder::new(of_fold.0, self.compute, 1)?;
                Ok(move |index: usize| play_take(takes[index], of_fold, &mut encoder))
            };
            workers::in_order(0..takes.len(), self.compute.workers()?, new_worker, |_, result| {
                results.push(result);
                counter(self.observer, stage)(results.len(), total)
            })?;
        }
        Ok(results)
    }
}
