//! The training loop: epochs, augmentation, early stopping, and the model that results.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use rand::RngExt;
use rand::seq::SliceRandom;
use serde::Serialize;

use super::Recipe;
use super::examples::{Batch, Example, Examples};
use super::learner::Learner;
use super::stopping::EarlyStopping;
use crate::dataset::Dataset;
use crate::encoder::{Device, Target, torch};
use crate::model::{FORMAT, Graph, Metadata, Model, Weights};
use crate::random::generator;
use crate::{Error, Result};

/// How a model was made. It is stored in the model's file.
#[derive(Clone, Debug, Serialize)]
pub struct Training {
    pub seed: u64,
    pub train_clips: usize,
    pub val_clips: usize,
    pub segments_left_out: usize,
    pub epochs: usize,
    pub best_epoch: usize,
    /// Percent of clean validation clips with both verb and noun right, without RVG.
    pub val_top1: f64,
    pub settings: Recipe,
    pub train_videos: BTreeSet<String>,
}

/// Epochs count from 1.
pub enum Progress {
    Started {
        parameters: usize,
        train_clips: usize,
        val_clips: usize,
        batches: usize,
        target: Target,
    },
    Batch {
        epoch: usize,
        done: usize,
    },
    Epoch {
        epoch: usize,
        loss: f64,
        val_top1: f64,
        best_epoch: usize,
    },
}

/// Hears of each [`Progress`], and can end the training with an error.
type Observer<'a> = &'a mut dyn FnMut(Progress) -> Result<()>;

pub struct Trainer {
    recipe: Recipe,
    seed: u64,
    target: Target,
    threads: usize,
}

impl Trainer {
    pub fn new(
        recipe: Recipe,
        seed: u64,
        device: Device,
        threads: Option<NonZeroU16>,
    ) -> Result<Self> {
        Learner::check_available()?;
        Ok(Self {
            recipe,
            seed,
            target: torch::find(device)?,
            threads: torch::thread_count(threads),
        })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Refuses labels that could never be trained on, before their features are extracted.
    pub fn check(&self, outline: &Dataset) -> Result<()> {
        Examples::check(outline, &self.recipe)
    }

    pub fn train(&self, dataset: &Dataset, report: Observer) -> Result<(Model, Training)> {
        let recipe = &self.recipe;
        let examples = Examples::load(dataset, recipe)?;
        let shape = recipe.shape(dataset.dim, examples.verbs.len(), examples.nouns.len());
        shape.check()?;
        if examples.val.iter().all(|example| example.pair.is_none()) {
            tracing::warn!(
                "no validation action occurs in training, so validation cannot tell when to stop"
            );
        }
        let (train_clips, val_clips) = (examples.train.len(), examples.val.len());
        let batches = train_clips.div_ceil(recipe.batch_size);
        let (parameters, target) = (shape.parameters(), self.target);
        report(Progress::Started { parameters, train_clips, val_clips, batches, target })?;

        let mut weights = Weights::fresh(shape, self.seed);
        let mut learner = Learner::new(&weights, recipe, target, self.threads)?;
        let mut stopping = EarlyStopping::default();
        while !stopping.is_done(recipe) {
            let epoch = stopping.epochs + 1;
            let loss = self.run_epoch(&mut learner, &examples.train, dataset.dim, epoch, report)?;
            let val_top1 = top1(&learner, &examples.val, recipe.batch_size)?;
            if stopping.record(val_top1) {
                weights = learner.weights()?;
            }
            report(Progress::Epoch { epoch, loss, val_top1, best_epoch: stopping.best_epoch })?;
        }

        let training = Training {
            seed: self.seed,
            train_clips,
            val_clips,
            segments_left_out: examples.left_out,
            epochs: stopping.epochs,
            best_epoch: stopping.best_epoch,
            val_top1: stopping.best_score,
            settings: recipe.clone(),
            train_videos: examples.train_videos.clone(),
        };
        Ok((assemble(weights, examples, dataset, &training)?, training))
    }

    /// Returns the mean loss.
    fn run_epoch(
        &self,
        learner: &mut Learner,
        examples: &[Example],
        dim: usize,
        epoch: usize,
        report: Observer,
    ) -> Result<f64> {
        // An epoch's draws depend on the seed and its number alone, not on the epochs before it.
        let random = |purpose| generator(self.seed, &format!("{purpose} {epoch}"));
        learner.seed_dropout(random("dropout").random());
        let mut order: Vec<&Example> = examples.iter().collect();
        order.shuffle(&mut random("order"));
        let mut corruption = random("corruption");

        let mut total_loss = 0.0;
        for (index, chosen) in order.chunks(self.recipe.batch_size).enumerate() {
            let mut batch = Batch::of(chosen.iter().copied());
            if let Some(augmentation) = self.recipe.augmentation() {
                batch.corrupted = augmentation.apply(&mut batch.frames, dim, &mut corruption);
            }
            let loss = learner.step(&batch)?;
            if !loss.is_finite() {
                let cause = format!("training diverged in epoch {epoch}: the loss is {loss}");
                return Err(Error::new(cause, "Lower `learning_rate`, or scale the features down"));
            }
            total_loss += loss * chosen.len() as f64;
            report(Progress::Batch { epoch, done: index + 1 })?;
        }
        Ok(total_loss / examples.len() as f64)
    }
}

fn top1(learner: &Learner, examples: &[Example], batch_size: usize) -> Result<f64> {
    let mut hits = 0;
    for chosen in examples.chunks(batch_size) {
        let said = learner.predict(&Batch::of(chosen.iter()))?;
        hits +=
            chosen.iter().zip(said).filter(|(example, said)| example.pair == Some(*said)).count();
    }
    Ok(100.0 * hits as f64 / examples.len() as f64)
}

fn assemble(
    weights: Weights,
    examples: Examples,
    dataset: &Dataset,
    training: &Training,
) -> Result<Model> {
    let (recipe, Examples { verbs, nouns, train, .. }) = (&training.settings, examples);
    let pairs = train.iter().filter_map(|example| example.pair);
    let graph = Graph::from_pairs(pairs, verbs.len(), nouns.len(), recipe.graph_smoothing);
    let sampling = recipe.sampling(dataset.manifest.fps);
    let metadata = Metadata {
        format: FORMAT,
        verbs,
        nouns,
        heads: recipe.heads,
        lambda: recipe.lambda,
        step_s: sampling.step_s,
        horizon_s: sampling.horizon_s,
        extractor: dataset.manifest.made_by(),
        training_fps: Some(dataset.manifest.fps),
        recipe: Some(recipe.name.clone()),
        training: Some(serde_json::to_value(training).map_err(Error::bug)?),
    };
    Ok(Model { metadata, weights, graph })
}
