//! Scoring a model on a split's clips, clean and under the corruption suite.

mod metrics;
mod per_clip;
mod report;

use std::collections::BTreeSet;

pub use per_clip::to_csv;
pub use report::Report;

use super::Recipe;
use crate::corruption::{Corruption, Suite, suite};
use crate::dataset::{Clip, Dataset, Sampling, Segment, Split, SplitRule};
use crate::encoder::Compute;
use crate::engine::{Action, Engine};
use crate::model::{Model, WINDOW};
use crate::{Error, Result};

pub struct Evaluation<'a> {
    pub model: &'a Model,
    pub dataset: &'a Dataset,
    pub split: Split,
    pub suite: Suite,
}

pub struct Scored<'a> {
    /// Those with a clip, in the order of each condition's outcomes.
    segments: Vec<&'a Segment>,
    segments_left_out: usize,
    /// The clean one, which has no corruption, comes first.
    conditions: Vec<(Option<Corruption>, Vec<Outcome>)>,
}

/// What a model made of one clip.
struct Outcome {
    best: Action,
    /// The places of the true action, verb and noun, from 0. Absent for what the model cannot say.
    ranks: [Option<usize>; 3],
    /// Of each real frame of a clean clip, or each frame that the corruption changed.
    reliabilities: Vec<f32>,
}

impl<'a> Evaluation<'a> {
    /// `after_each` hears how many clips are done and of how many, and can end it with an error.
    pub fn run(
        &self,
        compute: &Compute,
        after_each: &dyn Fn(usize, usize) -> Result<()>,
    ) -> Result<Scored<'a>> {
        let Self { model, dataset, split, .. } = *self;
        model.require_width(dataset.dim)?;
        model.require_rate(dataset.manifest.fps)?;
        model.require_extractor(dataset.manifest.made_by().as_ref())?;
        let wanted: Vec<_> =
            dataset.splits(split_rule(model)?).iter().map(|it| *it == split).collect();
        let sampling = Sampling { horizon_s: model.horizon_s(), step_s: model.step_s() };
        let clips = dataset.segments.iter().zip(dataset.clips(sampling, &wanted)?);
        let clips: Vec<_> = clips.filter_map(|(segment, clip)| Some((segment, clip?))).collect();
        if clips.is_empty() {
            let cause = format!("there are no `{}` clips", split.name());
            return Err(Error::new(cause, "Label more videos, or choose another --split"));
        }

        let corruptions = suite::AVERAGED.into_iter().chain([Corruption::Blur]).map(Some);
        let mut conditions: Vec<_> =
            [None].into_iter().chain(corruptions).map(|it| (it, Vec::new())).collect();
        let mut engine = Engine::with(model, compute)?;
        for (done, (segment, clip)) in (1..).zip(&clips) {
            for (corruption, outcomes) in &mut conditions {
                outcomes.push(self.judge(&mut engine, segment, clip, *corruption)?);
            }
            after_each(done, clips.len())?;
        }
        let segments: Vec<_> = clips.iter().map(|(segment, _)| *segment).collect();
        self.warn_of_seen_videos(&segments);
        let segments_left_out = wanted.iter().filter(|it| **it).count() - segments.len();
        Ok(Scored { segments, segments_left_out, conditions })
    }

    /// The clip goes through the engine as a stream of its own.
    fn judge(
        &self,
        engine: &mut Engine,
        segment: &Segment,
        clip: &Clip,
        corruption: Option<Corruption>,
    ) -> Result<Outcome> {
        let (dim, mut frames) = (self.dataset.dim, clip.frames.clone());
        if let Some(corruption) = corruption {
            self.suite.apply(corruption, &mut frames, &segment.video, clip.last_frame);
        }
        let (prediction, scores) =
            engine.predict_window(&frames, clip.padded).map_err(|e| e.on_line(segment.line))?;
        let frame = |position: usize| position * dim..(position + 1) * dim;
        let is_changed = |at| corruption.is_none() || frames[frame(at)] != clip.frames[frame(at)];
        let counted = (0..WINDOW).filter(|&at| !clip.padded[at] && is_changed(at));

        let (verbs, nouns) = (self.model.verbs(), self.model.nouns());
        let truth =
            (metrics::class_of(&segment.verb, verbs), metrics::class_of(&segment.noun, nouns));
        Ok(Outcome {
            best: prediction.actions[0].clone(),
            ranks: metrics::ranks(scores, nouns.len(), truth),
            reliabilities: counted.map(|at| prediction.reliability[at]).collect(),
        })
    }

    /// Adding or removing videos after training can move one across a split that we made.
    fn warn_of_seen_videos(&self, segments: &[&Segment]) {
        let training = self.model.metadata.training.as_ref();
        let seen = training.and_then(|it| it["train_videos"].as_array()).into_iter().flatten();
        let ours =
            segments.iter().filter(|it| it.split != Some(self.split) && self.split != Split::Train);
        let ours: BTreeSet<_> = ours.map(|segment| segment.video.as_str()).collect();
        let both: Vec<_> =
            seen.filter_map(|name| name.as_str()).filter(|name| ours.contains(name)).collect();
        if !both.is_empty() {
            tracing::warn!(
                "the model was trained on {}, so these figures flatter it.",
                both.join(", ")
            );
        }
    }
}

/// The one that the model was trained under, so that its test videos are ones that it never saw.
fn split_rule(model: &Model) -> Result<SplitRule> {
    let Some(settings) = model.metadata.training.as_ref().and_then(|it| it.get("settings")) else {
        return Ok(Recipe::load(Recipe::DEFAULT, &[])?.split_rule());
    };
    serde_json::from_value(settings.clone()).map_err(|error| {
        Error::new(format!("the model's record of its split is invalid: {error}"), "Train it again")
    })
}
