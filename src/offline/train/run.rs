//! One training under way: its epochs and batches, and keeping its place on disk.

use std::path::Path;
use std::time::{Duration, Instant};

use rand::seq::SliceRandom;

use super::batch::Batch;
use super::checkpoint::{Checkpoint, Place};
use super::learner::Learner;
use super::stopping::EarlyStopping;
use super::{Examples, Trainer};
use crate::model::{Shape, Weights};
use crate::offline::{Observer, Progress, counter, workers};
use crate::random::generator;
use crate::{Error, Result};

pub struct Run<'a> {
    trainer: &'a Trainer,
    examples: &'a Examples<'a>,
    learner: Learner,
    place: Place,
    best: Weights,
    checkpoint: Option<(&'a Path, Duration)>,
    saved_at: Instant,
}

impl<'a> Run<'a> {
    /// `checkpoint` is where to keep its place and how often. If one is there, it goes on from it.
    pub fn new(
        trainer: &'a Trainer,
        examples: &'a Examples<'a>,
        shape: Shape,
        checkpoint: Option<(&'a Path, Duration)>,
    ) -> Result<Self> {
        let Trainer { recipe, seed, target, threads, .. } = trainer;
        let (learner, place, best) = match checkpoint.filter(|(path, _)| path.exists()) {
            Some((path, _)) => {
                let Checkpoint { place, weights, best, moments } = Checkpoint::load(path, shape)?;
                let (epoch, batch) = (place.stopping.epochs + 1, place.batches_done + 1);
                tracing::info!("Resuming at epoch {epoch}, batch {batch}, from {}", path.display());
                (Learner::new(&weights, Some(&moments), recipe, *target, *threads)?, place, best)
            }
            None => {
                let weights = Weights::fresh(shape, *seed);
                (
                    Learner::new(&weights, None, recipe, *target, *threads)?,
                    Place::default(),
                    weights,
                )
            }
        };
        Ok(Self { trainer, examples, learner, place, best, checkpoint, saved_at: Instant::now() })
    }

    /// Trains until it is time to stop. Gives the best epoch's weights.
    pub fn finish(&mut self, observer: Observer) -> Result<(Weights, EarlyStopping)> {
        while !self.place.stopping.is_done(&self.trainer.recipe) {
            self.learn_epoch(observer)?;
            let val_top1 = self.validate(observer)?;
            if self.place.stopping.record(val_top1) {
                self.best = self.learner.weights()?;
            }
            let loss = self.place.loss_sum / self.examples.train.clips.len() as f64;
            (self.place.batches_done, self.place.loss_sum) = (0, 0.0);
            let EarlyStopping { epochs: epoch, best_epoch, .. } = self.place.stopping;
            observer(Progress::Epoch { epoch, loss, val_top1, best_epoch })?;
        }
        Ok((self.best.clone(), self.place.stopping.clone()))
    }

    /// A failure is only a warning, since the training may yet finish.
    pub fn save(&mut self) {
        let Some((path, _)) = self.checkpoint else { return };
        let save = || {
            let (weights, moments) = (self.learner.weights()?, self.learner.moments()?);
            Checkpoint { place: self.place.clone(), weights, best: self.best.clone(), moments }
                .save(path)
        };
        if let Err(error) = save() {
            tracing::warn!("no checkpoint was saved. {error}");
        }
        self.saved_at = Instant::now();
    }

    fn learn_epoch(&mut self, observer: Observer) -> Result<()> {
        let (Trainer { recipe, seed, .. }, train) = (self.trainer, &self.examples.train);
        let epoch = self.place.stopping.epochs + 1;
        // A batch's draws depend on the seed and its place alone, so training can resume at any.
        let random =
            |purpose: &str, batch: usize| generator(*seed, &format!("{purpose} {epoch} {batch}"));
        let mut order = Vec::from_iter(0..train.clips.len());
        order.shuffle(&mut random("order", 0));
        let batches = Vec::from_iter(order.chunks(recipe.batch_size));
        let prepare = |index: usize| {
            Ok(Batch::read(train, batches[index])?
                .augmented(recipe, &mut random("corruption", index))
                .with_context(recipe))
        };
        let to_do = self.place.batches_done..batches.len();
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
                self.place.loss_sum += loss * batch.pairs.len() as f64;
                self.place.batches_done = index + 1;
                if self.checkpoint.is_some_and(|(_, every)| self.saved_at.elapsed() >= every) {
                    self.save();
                }
                observer(Progress::Batch { epoch, done: index + 1, total: batches.len() })
            },
        )
    }

    /// Percent of clean clips with both verb and noun right, without RVG.
    fn validate(&self, observer: Observer) -> Result<f64> {
        let (val, mut hits) = (&self.examples.val, 0);
        let order = Vec::from_iter(0..val.clips.len());
        let batches = Vec::from_iter(order.chunks(self.trainer.recipe.batch_size));
        let read =
            |index: usize| Ok(Batch::read(val, batches[index])?.with_context(&self.trainer.recipe));
        workers::in_order(
            0..batches.len(),
            self.trainer.readers(),
            || Ok(read),
            |index, batch| {
                let said = self.learner.predict(&batch)?;
                hits += batch
                    .pairs
                    .iter()
                    .zip(said)
                    .filter(|(pair, said)| **pair == Some(*said))
                    .count();
                counter(observer, "validating")(index + 1, batches.len())
            },
        )?;
        Ok(100.0 * hits as f64 / order.len() as f64)
    }
}
