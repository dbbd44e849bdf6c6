//! A run is one training of the network, epoch by epoch and batch by batch.
//! It saves a checkpoint at intervals, and can resume from one at any batch.

use std::path::Path;
use std::time::{Duration, Instant};

use forelook_core::model::{Shape, Weights};
use forelook_core::random::generator;
use rand::seq::SliceRandom;

use super::batch::Batch;
use super::checkpoint::{Checkpoint, Moments, TrainingState};
use super::learner::Learner;
use super::stopping::EarlyStopping;
use super::{Examples, Trainer};
use crate::progress::{Observer, Progress, counter};
use crate::{Error, Result, workers};

pub struct Run<'a> {
    trainer: &'a Trainer,
    examples: &'a Examples<'a>,
    /// A training clip is skipped if most of its pictures are bad.
    is_skipped: Vec<bool>,
    learner: Learner,
    state: TrainingState,
    best: Weights,
    checkpoint: Option<(&'a Path, Duration)>,
    saved_at: Instant,
}

impl<'a> Run<'a> {
    /// `checkpoint` says where to save and how often. If that file exists, the run resumes from it.
    pub fn new(
        trainer: &'a Trainer,
        examples: &'a Examples<'a>,
        shape: Shape,
        checkpoint: Option<(&'a Path, Duration)>,
    ) -> Result<Self> {
        let Trainer { recipe, seed, target, threads, .. } = trainer;
        let new_learner = |weights: &Weights, moments: Option<&Moments>| {
            let (dropout, settings) = (recipe.network.dropout, &recipe.optimiser);
            Learner::new(weights, moments, dropout, settings, *target, *threads)
        };
        let (learner, state, best) = match checkpoint.filter(|(path, _)| path.exists()) {
            Some((path, _)) => {
                let Checkpoint { state, weights, best, moments } = Checkpoint::load(path, shape)?;
                let (epoch, batch) = (state.stopping.epochs + 1, state.batches_done + 1);
                tracing::info!("Resuming at epoch {epoch}, batch {batch}, from {}", path.display());
                (new_learner(&weights, Some(&moments))?, state, best)
            }
            None => {
                let weights = Weights::fresh(shape, *seed);
                (new_learner(&weights, None)?, TrainingState::default(), weights)
            }
        };
        let clips = &examples.train.clips;
        let is_bad =
            |index| Ok(recipe.trs_context && examples.pictures.is_mostly_bad(clips, index)?);
        let is_skipped = (0..clips.len()).map(is_bad).collect::<Result<Vec<_>>>()?;
        if !is_skipped.contains(&false) {
            let cause = "every training clip has mostly bad pictures";
            return Err(Error::new(
                cause,
                "Record the videos again, or use `--config paper-small`",
            ));
        }
        Ok(Self {
            trainer,
            examples,
            is_skipped,
            learner,
            state,
            best,
            checkpoint,
            saved_at: Instant::now(),
        })
    }

    /// Trains until it is time to stop, and gives the best epoch's weights.
    pub fn finish(&mut self, observer: Observer) -> Result<(Weights, EarlyStopping)> {
        while !self.state.stopping.is_done(&self.trainer.recipe.stopping) {
            self.learn_epoch(observer)?;
            let val_top1 = self.validate(observer)?;
            if self.state.stopping.record(val_top1) {
                self.best = self.learner.weights()?;
            }
            let clips = self.is_skipped.iter().filter(|is_skipped| !**is_skipped).count();
            let loss = self.state.loss_sum / clips as f64;
            (self.state.batches_done, self.state.loss_sum) = (0, 0.0);
            let EarlyStopping { epochs: epoch, best_epoch, .. } = self.state.stopping;
            observer(Progress::Epoch { epoch, loss, val_top1, best_epoch })?;
        }
        Ok((self.best.clone(), self.state.stopping.clone()))
    }

    /// Saves a checkpoint. A failure is only a warning, since the training may yet finish.
    pub fn save(&mut self) {
        let Some((path, _)) = self.checkpoint else { return };
        let save = || {
            let (weights, moments) = (self.learner.weights()?, self.learner.moments()?);
            Checkpoint { state: self.state.clone(), weights, best: self.best.clone(), moments }
                .save(path)
        };
        if let Err(error) = save() {
            tracing::warn!("no checkpoint was saved. {error}");
        }
        self.saved_at = Instant::now();
    }

    fn learn_epoch(&mut self, observer: Observer) -> Result<()> {
        let (Trainer { recipe, seed, .. }, Examples { train, pictures, .. }) =
            (self.trainer, self.examples);
        let epoch = self.state.stopping.epochs + 1;
        // A batch's draws depend on the seed and its position alone, so training can resume anywhere.
        let random =
            |purpose: &str, batch: usize| generator(*seed, &format!("{purpose} {epoch} {batch}"));
        let mut order: Vec<_> = (0..train.clips.len()).collect();
        order.retain(|index| !self.is_skipped[*index]);
        order.shuffle(&mut random("order", 0));
        let batches: Vec<_> = order.chunks(recipe.optimiser.batch_size).collect();
        let prepare = |index: usize| {
            let mut batch = Batch::read(train, batches[index], &pictures.judge)?
                .augmented(recipe, &mut random("corruption", index));
            if recipe.trs_context && recipe.augmentation.enabled {
                batch.spoil(pictures, &mut random("pictures", index))?;
            }
            Ok(batch.with_context(recipe.trs_context))
        };
        let to_do = self.state.batches_done..batches.len();
        workers::in_order(
            to_do,
            self.trainer.readers(),
            || Ok(prepare),
            |index, batch| {
                self.learner.seed_dropout(random("dropout", index));
                let loss = self.learner.step(&batch)?;
                if !loss.is_finite() {
                    let cause = format!("training diverged in epoch {epoch}: the loss is {loss}");
                    return Err(Error::new(
                        cause,
                        "Lower `learning_rate`, or scale the features down",
                    ));
                }
                self.state.loss_sum += loss * batch.pairs.len() as f64;
                self.state.batches_done = index + 1;
                if self.checkpoint.is_some_and(|(_, every)| self.saved_at.elapsed() >= every) {
                    self.save();
                }
                observer(Progress::Batch { epoch, done: index + 1, total: batches.len() })
            },
        )
    }

    /// Gives the percentage of clean validation clips with both verb and noun right, without RVG.
    fn validate(&self, observer: Observer) -> Result<f64> {
        let (val, mut hits) = (&self.examples.val, 0);
        let (recipe, judge) = (&self.trainer.recipe, &self.examples.pictures.judge);
        let order: Vec<_> = (0..val.clips.len()).collect();
        let batches: Vec<_> = order.chunks(recipe.optimiser.batch_size).collect();
        let read = |index: usize| {
            Ok(Batch::read(val, batches[index], judge)?.with_context(recipe.trs_context))
        };
        workers::in_order(
            0..batches.len(),
            self.trainer.readers(),
            || Ok(read),
            |index, batch| {
                let predicted = self.learner.predict(&batch)?;
                hits += batch
                    .pairs
                    .iter()
                    .zip(predicted)
                    .filter(|(pair, predicted)| **pair == Some(*predicted))
                    .count();
                counter(observer, "validating")(index + 1, batches.len())
            },
        )?;
        Ok(100.0 * hits as f64 / order.len() as f64)
    }
}
