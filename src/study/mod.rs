//! A study repeats the paper's experiment on one dataset. It trains each method with several seeds,
//! scores each model under every corruption, and writes reports. An interrupted study can be resumed.

mod checksums;
mod claims;
mod estimate;
mod folder;
mod methods;
mod paper;
pub mod report;
mod results;
mod run;
mod timeline;

use std::path::{Path, PathBuf};
use std::time::Duration;

use forelook_core::Model;
use forelook_core::compute::Compute;

use self::checksums::Checksums;
use self::estimate::Row;
pub use self::folder::Folder;
use self::methods::{Method, ROWS};
pub use self::results::Results;
use self::run::{RunScores, Scores};
use self::timeline::Timeline;
use crate::corruption::{Condition, Severity};
use crate::dataset::{ClipSet, Dataset, Split};
use crate::evaluate::camera::{self, Played};
use crate::evaluate::{Runner, Task, Trial, outside};
use crate::progress::Observer;
use crate::recipe::Recipe;
use crate::shard::Shard;
use crate::train::{Examples, Saving, Trainer};
use crate::{Error, Result};

/// The recipe's keys that make one method differ from another.
pub const VARIED_KEYS: [&str; 3] = ["ca", "trs", "frame_drop"];
/// Every method of every study meets the same corruptions.
const SUITE_SEED: u64 = 0;

/// Plays the clips' videos for the camera suite, through a model's backbone, if there are videos.
type PlayVideos<'a> =
    &'a dyn for<'c> Fn(&Model, &'c ClipSet, (Severity, u64), Observer) -> Result<Vec<Played<'c>>>;

pub struct Study<'a> {
    pub dataset: &'a Dataset,
    /// The dataset's name in the reports.
    pub name: String,
    pub recipe: &'a Recipe,
    /// The changes that `--set` made to the recipe.
    pub changes: &'a [String],
    pub seeds: &'a [u64],
    /// Each method from outside has a name, and a file of predictions for each of its runs.
    pub outside: &'a [(String, Vec<PathBuf>)],
    pub play_videos: PlayVideos<'a>,
    pub compute: &'a Compute,
    pub checkpoint_every: Duration,
}

impl Study<'_> {
    /// Does whatever `out` does not hold yet, and writes the reports there.
    pub fn run(&self, out: &Path, observer: Observer) -> Result<Results> {
        let Self { dataset, recipe, seeds, .. } = *self;
        let examples = Examples::load(dataset, recipe, observer)?;
        let clips = &Task::of_recipe(recipe, dataset).clips(dataset, Split::Test, observer)?;
        let conditions = &Condition::all(&Severity::RISING);
        let trial = Trial { clips, conditions, seed: SUITE_SEED };
        // These are scored before any training, so that a mistake in their files costs no time.
        let outside = self.score_outside(trial)?;
        let checksums = Checksums::of(recipe, &examples, clips, observer)?;
        let folder = Folder::claim(out, recipe, checksums)?;

        let (methods, runs) =
            (Method::all(recipe), self.runs(&folder, &examples, &trial, Shard::WHOLE, observer)?);
        let ours = ROWS.iter().filter(|row| methods.contains(&row.0)).map(|&(method, graph)| {
            let own = runs.iter().filter(|run| run.0 == method).map(|run| run.1.with(graph));
            Ok(Row { name: methods::row_name(method, graph), runs: own.collect::<Result<_>>()? })
        });
        let rows = ours.chain(outside.into_iter().map(Ok)).collect::<Result<Vec<_>>>()?;
        let mut results = Results::new(self, &examples, &trial, &rows, &runs)?;
        let shown = if recipe.memory.enabled { Method::Stream } else { Method::TrsCa };
        let model = self.model(&folder, &examples, shown, seeds[0], observer)?;
        let played = (self.play_videos)(&model, clips, (Severity::High, SUITE_SEED), observer)?;
        let compared = [Method::TrsCa, Method::Stream].into_iter();
        for method in compared.filter(|method| methods.contains(method) && !played.is_empty()) {
            let load = |seed: &u64| self.model(&folder, &examples, method, *seed, observer);
            let models = seeds.iter().map(load).collect::<Result<Vec<_>>>()?;
            results
                .camera_suite
                .insert(method.name(), camera::score(&models, &played, self.compute)?);
        }
        let timeline = Timeline::of(&model, clips, self.compute)?;
        folder
            .write_reports(&results, &report::html(&results, &model, &examples, &timeline))
            .map(|()| results)
    }

    /// Does only the runs of `shard`, writes no reports, and gives the number of those runs.
    pub fn run_shard(&self, out: &Path, shard: Shard, observer: Observer) -> Result<usize> {
        let Self { dataset, recipe, .. } = *self;
        let examples = Examples::load(dataset, recipe, observer)?;
        let clips = &Task::of_recipe(recipe, dataset).clips(dataset, Split::Test, observer)?;
        let trial =
            Trial { clips, conditions: &Condition::all(&Severity::RISING), seed: SUITE_SEED };
        let folder =
            Folder::claim(out, recipe, Checksums::of(recipe, &examples, clips, observer)?)?;
        Ok(self.runs(&folder, &examples, &trial, shard, observer)?.len())
    }

    /// Gives the scores of each run of `shard`, and first does those that the folder lacks.
    fn runs(
        &self,
        folder: &Folder,
        examples: &Examples,
        trial: &Trial,
        shard: Shard,
        observer: Observer,
    ) -> Result<Vec<(Method, RunScores)>> {
        let Self { recipe, seeds, .. } = *self;
        let methods = Method::all(recipe);
        let jobs = seeds.iter().flat_map(|&seed| methods.iter().map(move |&method| (method, seed)));
        let run = |(number, (method, seed)): (usize, (Method, u64))| {
            let (finished, total) =
                (folder.scores(method, seed, trial)?, seeds.len() * methods.len());
            let state = if finished.is_some() { ": done already" } else { "" };
            tracing::info!("Run {number} of {total}, {} with seed {seed}{state}", method.name());
            if let Some(scores) = finished {
                return Ok((method, scores));
            }
            let model = &self.model(folder, examples, method, seed, observer)?;
            let runner = Runner { model, compute: self.compute, observer };
            let smoothing = recipe.decoding.graph_smoothing;
            let scores = RunScores::of(runner, trial, examples, method, smoothing, seed)?;
            folder.keep(method, seed, &scores).map(|()| (method, scores))
        };
        shard.of((1..).zip(jobs)).into_iter().map(run).collect()
    }

    /// Loads a run's model from the folder, and first trains it if it is not there.
    fn model(
        &self,
        folder: &Folder,
        examples: &Examples,
        method: Method,
        seed: u64,
        observer: Observer,
    ) -> Result<Model> {
        let path = folder.model_path(method, seed);
        if !path.exists() {
            let trainer = Trainer::new(method.recipe(self.recipe)?, seed, self.compute.clone())?;
            let saving = Saving { model: &path, checkpoint_every: self.checkpoint_every };
            trainer.train(examples, saving, observer)?;
        }
        Model::load(&path)
    }

    fn score_outside(&self, trial: Trial) -> Result<Vec<Row>> {
        let trial = &Trial { conditions: &Condition::all(&[Severity::High]), ..trial };
        let row = |(name, files): &(String, Vec<PathBuf>)| {
            if ROWS.iter().any(|&(method, graph)| methods::row_name(method, graph) == *name) {
                let cause = format!("the study has a row `{name}` of its own");
                return Err(Error::new(cause, "Give yours another name").into_usage());
            }
            let score =
                |path: &PathBuf| Scores::of(trial, &outside::score(trial, Severity::High, path)?);
            Ok(Row { name: name.clone(), runs: files.iter().map(score).collect::<Result<_>>()? })
        };
        self.outside.iter().map(row).collect()
    }
}
