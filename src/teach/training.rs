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
        let learnt = dataset.segments.iter().filter(|segment| segment.split != Some(Split::Test));
        let learnt: Vec<_> = learnt.cloned().collect();
        let horizon_s = self.recipe.clips.horizon_s;
        let usable = learnt.iter().filter(|segment| segment.start_s >= horizon_s);
        let takes: BTreeSet<_> = usable.map(|segment| segment.video.clone()).collect();
        if takes.len() < 2 {
            let cause = format!(
                "training needs two labelled takes or more, each with an action that starts {horizon_s} s in or later"
            );
            return Err(Error::new(cause, "Record and label another"));
        }
        // A take with nothing to learn from must not be the one that tells when to stop.
        let useless = dataset.segments.iter_mut().filter(|segment| !takes.contains(&segment.video));
        useless.for_each(|segment| segment.split = Some(Split::Test));
        let given: Vec<_> = dataset.segments.iter().map(|segment| segment.split).collect();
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
        self.keep_every_action(&mut dataset);
        self.train(&dataset, path, &self.observer("Training on every take", folds, folds + 1))?;
        Ok(Verdict::new(&learnt.iter().collect::<Vec<_>>(), &guesses, &Model::load(path)?))
    }

    /// A follower learns from the validation takes in the end. With any other recipe, those are
    /// trained on as well if they have an action that no other take has.
    fn keep_every_action(&self, dataset: &mut Dataset) {
        let splits = dataset.splits(self.recipe.split_rule());
        let actions_of = |split| -> BTreeSet<_> {
            let own = dataset.segments.iter().zip(&splits).filter(|(_, own)| **own == Some(split));
            own.map(|(segment, _)| (&segment.verb, &segment.noun)).collect()
        };
        let has_all = actions_of(Split::Val).is_subset(&actions_of(Split::Train));
        if has_all || self.recipe.memory.follows_validation() {
            return;
        }
        let copies = |(segment, split): (&Segment, Option<Split>)| {
            let also = (split == Some(Split::Val)).then_some(Split::Train);
            let copy = |split| Segment { split: Some(split), ..segment.clone() };
            split.into_iter().chain(also).map(copy).collect::<Vec<_>>()
        };
        let splits = splits.into_iter().map(|split| split.or(Some(Split::Test)));
        dataset.segments = dataset.segments.iter().zip(splits).flat_map(copies).collect();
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
