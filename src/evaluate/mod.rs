//! Scores a method on one split of a dataset, both clean and under the corruption suite. A [`Task`]
//! decides which clips there are, and a [`Trial`] shows them under each condition. The results are
//! gathered in a [`Report`].

mod calibration;
pub mod camera;
pub mod export;
pub mod following;
pub mod metrics;
pub mod outside;
mod per_clip;
mod presenter;
mod report;
mod runner;
mod segmentation;
pub mod streaming;
pub mod submission;
pub mod whole;

use std::collections::BTreeSet;

pub use calibration::Calibration;
use forelook_core::{Action, Model};
pub use per_clip::to_csv;
pub use report::{Figures, FixedGuess, Protocol, Report, SuiteUsed};
pub use runner::Runner;

use crate::corruption::Condition;
use crate::dataset::{
    Benchmark, Classes, Clip, ClipSet, Dataset, Sampling, Segment, Split, SplitRule,
};
use crate::progress::{Observer, counter};
use crate::recipe::Recipe;
use crate::{Error, Result};

/// Holds the settings that decide which clips a split has.
#[derive(Clone, Copy)]
pub struct Task {
    pub sampling: Sampling,
    pub rule: SplitRule,
}

/// Holds the clips and the conditions, which are the same for every method.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub clips: &'a ClipSet<'a>,
    pub conditions: &'a [Condition],
    /// This seeds the corruptions.
    pub seed: u64,
}

/// Holds a method's results on a trial.
pub struct Scored {
    /// Each of the trial's conditions has one outcome for each of its segments.
    pub outcomes: Vec<Vec<Outcome>>,
    /// The clean condition has the reliability of each real frame, and any other has that of each
    /// frame that its corruption changed. All are empty for a method without TRS.
    reliabilities: Vec<Vec<f32>>,
    /// This counts the segments whose verb or noun the method could never predict, where that is
    /// known.
    unknown: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Outcome {
    /// The best action is absent where there was no prediction.
    best: Option<Action>,
    /// These are the ranks of the true action, verb and noun, from 0. A rank is absent for what the
    /// method cannot predict.
    ranks: [Option<usize>; 3],
}

impl Task {
    pub fn of_recipe(recipe: &Recipe, dataset: &Dataset) -> Self {
        Self { sampling: recipe.sampling(dataset.manifest.fps), rule: recipe.split_rule() }
    }

    /// Uses the split that the model was trained under, so that it is tested on what it never saw.
    /// A dataset that the model does not fit is refused.
    pub fn of_model(model: &Model, dataset: &Dataset) -> Result<Self> {
        model.require_width(dataset.dim)?;
        model.require_rate(dataset.manifest.fps)?;
        model.require_extractor(dataset.manifest.made_by().as_ref())?;
        model.memory.as_ref().map_or(Ok(()), |_| dataset.require_past())?;
        let training = model.metadata.training.as_ref();
        let rule = match training.and_then(|training| training.get("settings")) {
            None => Recipe::load("paper", &[])?.split_rule(),
            Some(settings) => serde_json::from_value(settings.clone()).map_err(|error| {
                let cause = format!("the model's record of its split is invalid: {error}");
                Error::new(cause, "Train it again")
            })?,
        };
        Ok(Self {
            sampling: Sampling { horizon_s: model.horizon_s(), step_s: model.step_s() },
            rule,
        })
    }

    pub fn clips<'a>(
        self,
        dataset: &'a Dataset,
        split: Split,
        observer: Observer,
    ) -> Result<ClipSet<'a>> {
        let clips = self.survey(dataset, &dataset.segments_of(split, self.rule), observer)?;
        if clips.segments.is_empty() {
            let remedy = "Label more videos, mark some in the `split` column, or give another \
                --split: `val` for a model that held out no test videos, such as the demo's";
            let error = Error::new(format!("there are no `{}` clips", split.name()), remedy);
            return Err(error.in_file(dataset.labels_path()));
        }
        Ok(clips)
    }

    /// Gives the clips of `segments`, whatever their split.
    pub fn clips_of<'a>(
        self,
        dataset: &'a Dataset,
        segments: &'a [Segment],
        observer: Observer,
    ) -> Result<ClipSet<'a>> {
        let clips = self.survey(dataset, &segments.iter().collect::<Vec<_>>(), observer)?;
        if clips.segments.is_empty() {
            let cause = "no labelled action has a usable frame a horizon before its start";
            return Err(Error::new(cause, "Label later actions too").in_file(dataset.labels_path()));
        }
        Ok(clips)
    }

    fn survey<'a>(
        self,
        dataset: &'a Dataset,
        segments: &[&'a Segment],
        observer: Observer,
    ) -> Result<ClipSet<'a>> {
        ClipSet::survey(dataset, self.sampling, segments, &counter(observer, "reading"))
    }
}

impl<'a> Trial<'a> {
    /// Gives the segments with a clip, and after them any that the benchmark counts as misses for
    /// having none.
    pub fn segments(&self) -> impl Iterator<Item = &'a Segment> + Clone + use<'a> {
        let scores_all = self.clips.dataset.manifest.benchmark == Some(Benchmark::Ek100);
        let missed = self.clips.without_frames.iter().filter(move |_| scores_all);
        self.clips.segments.iter().chain(missed).copied()
    }

    /// Gives the frames of `clip` under each condition. It must be from the same video as the clip
    /// at `index`.
    fn versions(&self, clip: &Clip, index: usize) -> Vec<Vec<f32>> {
        let corrupted = |condition: &Condition| {
            let mut frames = clip.frames.clone();
            condition.apply(
                &mut frames,
                self.seed,
                &self.clips.segments[index].video,
                clip.last_frame,
            );
            frames
        };
        self.conditions.iter().map(corrupted).collect()
    }

    /// Sums `values` for each video. There is one value for each segment.
    pub fn by_video(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let videos = self.segments().map(|segment| &segment.video);
        metrics::grouped(videos.zip(values)).into_iter().map(|(sum, _)| sum).collect()
    }

    pub fn clips_by_video(&self) -> Vec<f64> {
        self.by_video(std::iter::repeat(1.0))
    }
}

impl Scored {
    /// Every segment is a miss until it is filled in.
    fn blank(trial: &Trial, model: Option<&Model>) -> Self {
        let unknown = model.map(classes_of).map(|classes| {
            let find = classes.finder();
            let found = trial.segments().map(|segment| find(&segment.verb, &segment.noun));
            found.filter(|(verb, noun)| verb.is_none() || noun.is_none()).count()
        });
        let misses = vec![Outcome::default(); trial.segments().count()];
        let conditions = trial.conditions.len();
        Self {
            outcomes: vec![misses; conditions],
            reliabilities: vec![Vec::new(); conditions],
            unknown,
        }
    }
}

impl Outcome {
    pub fn best(&self) -> Option<&Action> {
        self.best.as_ref()
    }

    /// Gives 100 if the best action was right, and otherwise 0.
    pub fn top1(&self) -> f64 {
        metrics::hit(self.ranks[0], 1)
    }
}

fn classes_of(model: &Model) -> Classes {
    Classes { verbs: model.verbs().to_vec(), nouns: model.nouns().to_vec() }
}

/// A memory is usually fitted again at the end, with the validation videos.
pub fn learns_from_validation(model: &Model) -> bool {
    let training = model.metadata.training.as_ref();
    model.memory.is_some() && training.is_some_and(|it| it["settings"]["memory_refit"] == true)
}

/// Says whether the model's file names `video` as one that it learnt from.
pub fn has_learnt_from(model: &Model, video: &str) -> bool {
    let is_among = |key: &str| {
        let names = model.metadata.training.as_ref().and_then(|training| training[key].as_array());
        names.is_some_and(|names| names.iter().any(|name| name == video))
    };
    is_among("train_videos") || (is_among("val_videos") && learns_from_validation(model))
}

/// Says whether the model is known to have learnt from some of `clips`, and warns where that may be
/// a surprise. Adding or removing videos after training can move one across a split that we made.
pub fn was_trained_on(model: &Model, clips: &ClipSet, split: Split) -> bool {
    let is_refit = split == Split::Val && learns_from_validation(model);
    if is_refit {
        tracing::warn!(
            "the model's memory also learnt from its validation clips, so these are training scores. \
             To compare models there, give `train` `--set memory_refit=false`."
        );
    }
    let ours = clips
        .segments
        .iter()
        .filter(|segment| segment.split != Some(split) && split != Split::Train);
    let ours: BTreeSet<_> = ours.map(|segment| segment.video.as_str()).collect();
    let both: Vec<_> =
        ours.into_iter().filter(|name| !is_refit && has_learnt_from(model, name)).collect();
    if !both.is_empty() {
        tracing::warn!(
            "the model was trained on {}, so these figures flatter it.",
            both.join(", ")
        );
    }
    split == Split::Train || is_refit || !both.is_empty()
}
