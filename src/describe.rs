//! Gathers the facts that `forelook inspect` gives about a model or a dataset. The structs here are
//! also the shape of its JSON output.

use std::collections::{BTreeMap, BTreeSet};

use forelook_core::model::{AnnouncingTrial, MemoryFacts, Metadata, Procedure, SceneFacts, Shape};
use forelook_core::{Model, WINDOW};
use serde::Serialize;

use crate::dataset::{Dataset, Manifest, Split, Video};
use crate::recipe::Recipe;

#[derive(Serialize)]
#[serde(tag = "type", rename = "model")]
pub struct ModelFacts {
    pub format: u64,
    pub parameters: usize,
    pub trs_parameters: usize,
    pub window: usize,
    pub shape: Shape,
    pub memory: Option<MemoryFacts>,
    pub follower: Option<FollowerFacts>,
    pub scenes: Option<SceneFacts>,
    #[serde(flatten)]
    pub metadata: Metadata,
}

#[derive(Serialize)]
pub struct FollowerFacts {
    pub actions: usize,
    pub takes: usize,
    pub pace_s: f64,
    pub announcing: Vec<AnnouncingTrial>,
}

impl ModelFacts {
    pub fn of(model: &Model) -> Self {
        let shape = model.shape();
        Self {
            format: model.format(),
            scenes: model.scenes.as_ref().map(|scenes| scenes.facts),
            follower: model.procedure.as_ref().map(|Procedure { facts, .. }| FollowerFacts {
                actions: facts.actions.len(),
                takes: facts.takes.len(),
                pace_s: facts.pace_s,
                announcing: facts.calibration.announcing.clone(),
            }),
            parameters: shape.parameters(),
            trs_parameters: shape.trs_parameters(),
            window: WINDOW,
            shape,
            memory: model.memory.as_ref().map(|memory| memory.facts.clone()),
            metadata: model.metadata.clone(),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "dataset")]
pub struct DatasetFacts {
    pub videos: usize,
    pub frames: usize,
    /// The width is absent for videos that have no features yet.
    pub dim: Option<usize>,
    #[serde(flatten)]
    pub manifest: Manifest,
    pub segments: usize,
    /// This is set if the features hold only some of their frames.
    pub sparse: bool,
    /// These count the segments of each verb, noun and action.
    pub verbs: BTreeMap<String, usize>,
    pub nouns: BTreeMap<String, usize>,
    pub actions: Vec<ActionFacts>,
    pub splits: BTreeMap<Split, SplitFacts>,
}

#[derive(Serialize)]
pub struct ActionFacts {
    pub verb: String,
    pub noun: String,
    pub segments: usize,
}

#[derive(Default, Serialize)]
pub struct SplitFacts {
    pub videos: BTreeSet<String>,
    pub segments: usize,
    /// This counts the segments with a frame before their cutoff.
    pub clips: usize,
}

impl DatasetFacts {
    /// `recipe` decides the horizon, and any split that the labels do not give.
    pub fn of(dataset: &Dataset, recipe: &Recipe) -> Self {
        let sampling = recipe.sampling(dataset.manifest.fps);
        let segments = dataset
            .segments_by_video()
            .flat_map(|(video, all)| all.iter().map(move |segment| (video, segment)));
        let mut splits = BTreeMap::from(Split::ALL.map(|split| (split, SplitFacts::default())));
        for ((video, segment), split) in segments.zip(dataset.splits(recipe.split_rule())) {
            let Some(split) = split else { continue };
            let facts = splits.entry(split).or_default();
            facts.videos.insert(video.name.clone());
            facts.segments += 1;
            let frames = sampling.frames(segment, video, &dataset.manifest);
            facts.clips += usize::from(frames.iter().any(Option::is_some));
        }

        let pairs =
            dataset.segments.iter().map(|segment| (segment.verb.clone(), segment.noun.clone()));
        let mut actions: Vec<_> = tally(pairs.clone())
            .into_iter()
            .map(|((verb, noun), segments)| ActionFacts { verb, noun, segments })
            .collect();
        actions.sort_by_key(|action| std::cmp::Reverse(action.segments));
        Self {
            videos: dataset.videos.len(),
            frames: dataset.videos.iter().map(|video| video.frames).sum(),
            dim: Some(dataset.dim).filter(|dim| *dim > 0),
            manifest: dataset.manifest.clone(),
            segments: dataset.segments.len(),
            sparse: dataset.videos.iter().any(Video::is_sparse),
            verbs: tally(pairs.clone().map(|(verb, _)| verb)),
            nouns: tally(pairs.map(|(_, noun)| noun)),
            actions,
            splits,
        }
    }
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
