//! A dataset's clips with their classes, and batches of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Recipe;
use crate::dataset::{Clip, Dataset, Segment, Split};
use crate::model::WINDOW;
use crate::{Error, Result};

pub struct Example {
    pub clip: Clip,
    /// The verb's and the noun's index. `None` if training never saw one of them: a certain miss.
    pub pair: Option<(usize, usize)>,
}

/// What training may see. The test split is no part of it.
pub struct Examples {
    pub verbs: Vec<Arc<str>>,
    pub nouns: Vec<Arc<str>>,
    pub train: Vec<Example>,
    pub val: Vec<Example>,
    /// Segments of those two splits with no frame before their cutoff.
    pub left_out: usize,
    pub train_videos: BTreeSet<String>,
}

impl Examples {
    /// What can be refused from the labels alone.
    pub fn check(dataset: &Dataset, recipe: &Recipe) -> Result<()> {
        let splits = dataset.splits(recipe.split_rule());
        let absent = [Split::Train, Split::Val].into_iter().find(|split| !splits.contains(split));
        absent.map_or(Ok(()), |split| Err(no_clips(split, false).in_file(dataset.labels_path())))
    }

    pub fn load(dataset: &Dataset, recipe: &Recipe) -> Result<Self> {
        let splits = dataset.splits(recipe.split_rule());
        let wanted: Vec<bool> = splits.iter().map(|&split| split != Split::Test).collect();
        let clips = dataset.clips(recipe.sampling(dataset.manifest.fps), &wanted)?;

        let (mut train, mut val, mut left_out) = (Vec::new(), Vec::new(), 0);
        for ((segment, split), clip) in dataset.segments.iter().zip(&splits).zip(clips) {
            match (split, clip) {
                (Split::Test, _) => {}
                (_, None) => left_out += 1,
                (Split::Train, Some(clip)) => train.push((segment, clip)),
                (Split::Val, Some(clip)) => val.push((segment, clip)),
            }
        }
        for (split, clips) in [(Split::Train, &train), (Split::Val, &val)] {
            if clips.is_empty() {
                return Err(no_clips(split, splits.contains(&split)).in_file(dataset.labels_path()));
            }
        }

        let classes = |name_of: fn(&Segment) -> &str| -> Vec<Arc<str>> {
            let names: BTreeSet<&str> = train.iter().map(|(segment, _)| name_of(segment)).collect();
            names.into_iter().map(Arc::from).collect()
        };
        let (verbs, nouns) = (classes(|segment| &segment.verb), classes(|segment| &segment.noun));
        report_held_out(dataset, &splits, &verbs, &nouns);
        let index = |names: &[Arc<str>], name: &str| {
            names.binary_search_by(|known| (**known).cmp(name)).ok()
        };
        let train_videos = train.iter().map(|(segment, _)| segment.video.clone()).collect();
        let [train, val] = [train, val].map(|clips| {
            let pair =
                |segment: &Segment| index(&verbs, &segment.verb).zip(index(&nouns, &segment.noun));
            clips.into_iter().map(|(segment, clip)| Example { clip, pair: pair(segment) }).collect()
        });
        Ok(Self { verbs, nouns, train, val, left_out, train_videos })
    }
}

/// With few videos, the split that we make may take a whole class out of training.
fn report_held_out(dataset: &Dataset, splits: &[Split], verbs: &[Arc<str>], nouns: &[Arc<str>]) {
    const SHOWN: usize = 8;
    let list = |names: BTreeSet<&str>| {
        let rest = if names.len() > SHOWN {
            format!(" and {} more", names.len() - SHOWN)
        } else {
            String::new()
        };
        Vec::from_iter(names.into_iter().take(SHOWN)).join(", ") + &rest
    };
    let moved =
        || dataset.segments.iter().zip(splits).filter(|(it, split)| it.split != Some(**split));
    let tested: BTreeSet<_> =
        moved().filter(|it| *it.1 == Split::Test).map(|it| &*it.0.video).collect();
    if !tested.is_empty() {
        tracing::info!(
            "Held out for `forelook eval`: {}. `--set test_fraction=0` trains on them too.",
            list(tested)
        );
    }
    let names = moved().flat_map(|(it, _)| [(&*it.verb, verbs), (&*it.noun, nouns)]);
    let unknown =
        names.filter(|(name, known)| known.binary_search_by(|it| (**it).cmp(name)).is_err());
    let unknown: BTreeSet<_> = unknown.map(|(name, _)| name).collect();
    if !unknown.is_empty() {
        tracing::warn!(
            "the model can never say {}: no training clip has it. Label each action in three videos or more.",
            list(unknown)
        );
    }
}

fn no_clips(split: Split, has_segments: bool) -> Error {
    if has_segments {
        let cause =
            format!("no `{}` segment has a usable frame a horizon before its start", split.name());
        return Error::new(cause, "Label later actions too, or lower `horizon_s`");
    }
    let cause = format!("there are no `{}` segments", split.name());
    Error::new(cause, "Label two videos or more, or mark rows train and val in a `split` column")
}

/// Examples side by side, as the network takes them.
#[cfg_attr(not(feature = "torch"), allow(dead_code))]
pub struct Batch {
    /// [clips, WINDOW, dim].
    pub frames: Vec<f32>,
    pub padded: Vec<[bool; WINDOW]>,
    /// TRS's labels.
    pub corrupted: Vec<[bool; WINDOW]>,
    pub pairs: Vec<Option<(usize, usize)>>,
}

impl Batch {
    pub fn of<'a>(examples: impl Iterator<Item = &'a Example> + Clone) -> Self {
        Self {
            frames: examples.clone().flat_map(|example| &example.clip.frames).copied().collect(),
            padded: examples.clone().map(|example| example.clip.padded).collect(),
            corrupted: examples.clone().map(|_| [false; WINDOW]).collect(),
            pairs: examples.map(|example| example.pair).collect(),
        }
    }
}
