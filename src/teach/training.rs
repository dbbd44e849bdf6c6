//! The training that the Train button starts. It first trains several times with some takes left
//! out, to measure how well a model does on takes that it has not seen. Then it trains on them all.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use forelook_core::Model;
use forelook_core::compute::Compute;
use tracing::subscriber::NoSubscriber;

use super::verdict::{Guess, Verdict};
use crate::corruption::Condition;
use crate::dataset::{ClipSet, Dataset, Segment, Split};
use crate::evaluate::{Outcome, Runner, Task, Trial};
use crate::progress::{Observer, Progress};
use crate::recipe::Recipe;
use crate::train::{Examples, Saving, Trainer};
use crate::{Error, Result};

/// Each fold costs a whole training.
const MAX_FOLDS: usize = 5;
/// Judging needs one take to learn from, one to tell when to stop, and one to leave out.
const LEAST_TAKES_TO_JUDGE: usize = 3;
/// The epochs take roughly this share of a training's time.
const EPOCHS_SHARE: f64 = 0.5;
/// These stages take most of the rest, in this order.
const LATER_STAGES: [&str; 4] = ["rehearsing", "following", "sampling", "announcing"];

pub struct CrossValidatedTraining<'a> {
    /// The recipe must hold out no test videos of its own.
    pub recipe: &'a Recipe,
    pub compute: &'a Compute,
    /// This is told the stage and the share of the work that is done. An error from it ends the work.
    pub report: &'a (dyn Fn(&str, f64) -> Result<()> + Sync),
}

impl CrossValidatedTraining<'_> {
    /// Leaves the model at `path`. Rows that the labels mark `test` are neither learnt nor judged.
    pub fn run(&self, mut dataset: Dataset, path: &Path) -> Result<Verdict> {
        let given: Vec<_> = dataset.segments.iter().map(|segment| segment.split).collect();
        let usable = dataset.segments.iter().filter(|segment| segment.split != Some(Split::Test));
        let takes: BTreeSet<_> = usable.map(|segment| segment.video.clone()).collect();
        if takes.len() < 2 {
            return Err(Error::new(
                "training needs two labelled takes or more",
                "Record and label another",
            ));
        }
        let folds = if takes.len() < LEAST_TAKES_TO_JUDGE { 0 } else { takes.len().min(MAX_FOLDS) };
        let mut guesses = Vec::new();
        for fold in 0..folds {
            let left_out: BTreeSet<_> = takes.iter().skip(fold).step_by(folds).collect();
            for (segment, given) in dataset.segments.iter_mut().zip(&given) {
                let is_out = *given == Some(Split::Test) || left_out.contains(&segment.video);
                segment.split = Some(if is_out { Split::Test } else { Split::Train });
            }
            let stage = format!("Testing on takes left out, round {} of {folds}", fold + 1);
            let observer = &self.observer(&stage, fold, folds + 1);
            // The log is silenced, since its warnings would be about a split that the user never made.
            guesses.extend(tracing::subscriber::with_default(NoSubscriber::new(), || {
                self.train(&dataset, path, observer)?;
                self.guesses(&dataset, &left_out, &Model::load(path)?, observer)
            })?);
        }
        dataset.segments.iter_mut().zip(given).for_each(|(segment, given)| segment.split = given);
        self.train(&dataset, path, &self.observer("Training on every take", folds, folds + 1))?;
        let learnt = dataset.segments.iter().filter(|segment| segment.split != Some(Split::Test));
        Ok(Verdict::new(&learnt.collect::<Vec<_>>(), &guesses, &Model::load(path)?))
    }

    fn observer(
        &self,
        stage: &str,
        round: usize,
        rounds: usize,
    ) -> impl Fn(Progress) -> Result<()> + Sync {
        let usual_epochs = (self.recipe.stopping.min_epochs + self.recipe.stopping.patience) as f64;
        move |progress| {
            let share = match progress {
                Progress::Batch { epoch, .. } | Progress::Epoch { epoch, .. } => {
                    EPOCHS_SHARE * (epoch as f64 / usual_epochs).min(1.0)
                }
                Progress::Counted { stage, done, total } => {
                    LATER_STAGES.iter().position(|later| *later == stage).map_or(0.0, |before| {
                        let stages = before as f64 + done as f64 / total as f64;
                        EPOCHS_SHARE
                            + 0.9 * (1.0 - EPOCHS_SHARE) * stages / LATER_STAGES.len() as f64
                    })
                }
                Progress::Training { .. } => 0.0,
            };
            (self.report)(stage, (round as f64 + share) / rounds as f64)
        }
    }

    fn train(&self, dataset: &Dataset, model: &Path, observer: Observer) -> Result<()> {
        let trainer = Trainer::new(self.recipe.clone(), 0, self.compute.clone())?;
        let saving = Saving { model, checkpoint_every: Duration::from_secs(86_400) };
        trainer.train(&Examples::load(dataset, self.recipe, observer)?, saving, observer).map(drop)
    }

    fn guesses(
        &self,
        dataset: &Dataset,
        left_out: &BTreeSet<&String>,
        model: &Model,
        observer: Observer,
    ) -> Result<Vec<Guess>> {
        let task = Task::of_model(model, dataset)?;
        let judged: Vec<_> =
            dataset.segments.iter().filter(|segment| left_out.contains(&segment.video)).collect();
        let clips = &ClipSet::survey(dataset, task.sampling, &judged, &|_, _| Ok(()))?;
        let trial = Trial { clips, conditions: &[Condition::Clean], seed: 0 };
        let scored = Runner { model, compute: self.compute, observer }.score(&trial)?;
        let guess = |(segment, outcome): (&Segment, &Outcome)| Guess {
            truth: [segment.verb.clone(), segment.noun.clone()],
            said: outcome.best().map(|best| [best.verb.to_string(), best.noun.to_string()]),
        };
        Ok(trial.segments().zip(&scored.outcomes[0]).map(guess).collect())
    }
}
