//! Training makes a model file from a recipe and a dataset. The network is trained first, in epochs
//! that a checkpoint can resume. Then the graph's weight is calibrated, and the memory, the
//! follower and the scenes are fitted.

#[cfg(feature = "torch")]
mod adamw;
mod batch;
pub mod checkpoint;
mod examples;
mod folds;
pub mod follower;
mod identity;
#[cfg_attr(not(feature = "torch"), path = "learner_absent.rs")]
mod learner;
pub mod memory;
mod pictures;
mod run;
mod scenes;
mod stopping;
mod validation;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use forelook_core::compute::{Compute, Target};
use forelook_core::model::{Graph, Metadata, Weights};
use forelook_core::{ErrorKind, Model};
use serde::Serialize;

pub use self::examples::Examples;
use self::identity::Identity;
use self::learner::Learner;
pub use self::pictures::Pictures;
use self::run::Run;
pub use self::validation::Validation;
use crate::evaluate::Calibration;
use crate::files::atomic;
use crate::progress::{Observer, Progress};
use crate::recipe::Recipe;
use crate::{Error, Result, torch};

/// How a model was made. It is stored in the model's file.
#[derive(Clone, Debug, Serialize)]
pub struct Training {
    pub seed: u64,
    pub train_clips: usize,
    pub val_clips: usize,
    pub segments_left_out: usize,
    pub epochs: usize,
    pub best_epoch: usize,
    /// The percentage of clean validation clips that the encoder alone has right, without RVG.
    pub val_top1: Option<f64>,
    /// This is absent only until the model is whole.
    pub validation: Option<Validation>,
    pub calibration: Option<Calibration>,
    pub settings: Recipe,
    pub train_videos: BTreeSet<String>,
    pub val_videos: BTreeSet<String>,
}

impl Training {
    /// Describes a training that has had no epoch.
    fn new(seed: u64, recipe: &Recipe, examples: &Examples) -> Self {
        let both = [&examples.train.clips, &examples.val.clips];
        let [train_clips, val_clips] = both.map(|clips| clips.len());
        let [train_videos, val_videos] =
            both.map(|clips| clips.segments.iter().map(|it| it.video.clone()).collect());
        Self {
            seed,
            train_clips,
            val_clips,
            segments_left_out: both.iter().map(|clips| clips.without_frames.len()).sum(),
            epochs: 0,
            best_epoch: 0,
            val_top1: None,
            validation: None,
            calibration: None,
            settings: recipe.clone(),
            train_videos,
            val_videos,
        }
    }
}

/// Where the model goes. Until the model is written, a checkpoint lies beside it.
#[derive(Clone, Copy)]
pub struct Saving<'a> {
    pub model: &'a Path,
    pub checkpoint_every: Duration,
}

impl Saving<'_> {
    pub const USUAL_INTERVAL: Duration = Duration::from_secs(30);
}

pub struct Trainer {
    recipe: Recipe,
    seed: u64,
    compute: Compute,
    target: Target,
    threads: usize,
}

impl Trainer {
    pub fn new(recipe: Recipe, seed: u64, compute: Compute) -> Result<Self> {
        if recipe.network.encoder {
            Learner::check_available()?;
        }
        let (target, threads) =
            (torch::find(compute.device)?, torch::thread_count(compute.threads));
        Ok(Self { recipe, seed, compute, target, threads })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub fn compute(&self) -> &Compute {
        &self.compute
    }

    /// Trains and writes a model. It resumes from a checkpoint with the same [`Identity`], if any.
    pub fn train(
        &self,
        examples: &Examples,
        saving: Saving,
        observer: Observer,
    ) -> Result<Training> {
        let classes = &examples.classes;
        let shape =
            self.recipe.shape(examples.dataset().dim, classes.verbs.len(), classes.nouns.len());
        shape.check()?;
        memory::check(&self.recipe.memory, shape.dim)?;
        if !self.recipe.network.encoder {
            let training = Training::new(self.seed, &self.recipe, examples);
            let examples = &examples.after_network(&self.recipe);
            let model = self.assemble(&Weights::zeros(shape), examples);
            return self.calibrate_and_save(model, training, examples, saving.model, observer);
        }
        let (train_clips, val_clips) = (examples.train.clips.len(), examples.val.clips.len());
        let (parameters, target) = (shape.parameters(), self.target);
        observer(Progress::Training { parameters, train_clips, val_clips, target })?;

        let identity = Identity::of(examples, &self.recipe, self.seed, observer)?;
        let paths = checkpoint::Paths::new(saving.model, identity);
        for other in paths.others() {
            tracing::warn!(
                "{} is of a training with other data, recipe or seed. It is not used, and is left there.",
                other.display()
            );
        }
        let finisher = self.finishing(&paths)?;
        let has_folder = !atomic::is_device_or_pipe(saving.model);
        let checkpoint = has_folder.then_some((paths.used(), saving.checkpoint_every));
        let mut run = Run::new(self, examples, shape, checkpoint)?;
        let trained = run.finish(observer).inspect_err(|error| {
            // Any other failure may have struck within a step, and spoilt the weights.
            if error.kind() == ErrorKind::Interrupted {
                run.save();
            }
        });
        let (weights, stopping) = trained?;
        let training = Training {
            epochs: stopping.epochs,
            best_epoch: stopping.best_epoch,
            val_top1: Some(stopping.best_score),
            ..Training::new(self.seed, &finisher.recipe, examples)
        };
        let examples = &examples.after_network(&finisher.recipe);
        let model = finisher.assemble(&weights, examples);
        let saved = finisher.calibrate_and_save(model, training, examples, saving.model, observer);
        match &saved {
            Ok(_) => paths.remove()?,
            Err(_) => run.save(),
        }
        saved
    }

    /// A training that the first release began ends in the model that it would have made.
    fn finishing(&self, paths: &checkpoint::Paths) -> Result<Self> {
        let recipe = if paths.is_released() {
            identity::as_released(&self.recipe)?
        } else {
            self.recipe.clone()
        };
        if recipe != self.recipe {
            tracing::warn!(
                "an earlier release began this training, so it ends without the settings that are newer. Train again to use them."
            );
        }
        Ok(Self { recipe, compute: self.compute.clone(), ..*self })
    }

    /// Gives how many threads read and corrupt batches. One keeps ahead of a CPU, but not of a GPU.
    fn readers(&self) -> usize {
        if self.target == Target::Cpu { 1 } else { self.threads.min(8) }
    }

    fn assemble(&self, weights: &Weights, examples: &Examples) -> Model {
        let (recipe, manifest) = (&self.recipe, &examples.dataset().manifest);
        let sampling = examples.train.clips.sampling;
        let metadata = Metadata {
            verbs: examples.classes.verbs.clone(),
            nouns: examples.classes.nouns.clone(),
            heads: recipe.network.heads,
            lambda: recipe.decoding.lambda,
            step_s: sampling.step_s,
            horizon_s: sampling.horizon_s,
            policy: recipe.stream_policy(),
            ignored_checks: examples.pictures.judge.ignored.clone(),
            extractor: manifest.made_by(),
            training_fps: Some(manifest.fps),
            recipe: Some(recipe.name.clone()),
            training: None,
        };
        Model {
            weights: weights.widened(metadata.verbs.len(), metadata.nouns.len()),
            metadata,
            graph: Graph::of(&examples.pair_counts(recipe.decoding.graph_smoothing)),
            memory: None,
            procedure: None,
            scenes: None,
        }
    }

    fn calibrate_and_save(
        &self,
        mut model: Model,
        mut training: Training,
        examples: &Examples,
        path: &Path,
        observer: Observer,
    ) -> Result<Training> {
        if self.recipe.decoding.calibrate_lambda {
            let (val, grid) = (&examples.val.clips, &self.recipe.decoding.lambda_grid);
            let calibration = Calibration::run(&model, val, grid, &self.compute, observer)?;
            model.metadata.lambda = calibration.lambda;
            training.calibration = Some(calibration);
        }
        training.validation = Some(if self.recipe.memory.enabled {
            let Self { recipe, seed, compute, .. } = self;
            let (settings, trs_context) = (&recipe.memory, recipe.trs_context);
            memory::Fitting { settings, trs_context, seed: *seed, compute, examples, observer }
                .add_to(&mut model)?
        } else {
            Validation::of(&model, examples, &self.compute, observer)?
        });
        if self.recipe.trs_context {
            model.scenes = scenes::fit(examples)?;
        }
        model.metadata.training = Some(serde_json::to_value(&training).map_err(Error::bug)?);
        atomic::write(path, &model.to_bytes()?).map(|()| training)
    }
}
