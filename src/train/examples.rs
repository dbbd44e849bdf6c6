//! The examples are the training and validation clips, each with its verb and noun.
//! The test split is no part of them, so it cannot influence a model.

use std::collections::BTreeSet;

use forelook_core::engine::action_name;
use forelook_core::model::PairCounts;

use super::pictures::Pictures;
use crate::dataset::{Classes, ClipSet, Dataset, Split};
use crate::progress::{Observer, counter};
use crate::recipe::Recipe;
use crate::{Error, Result};

pub struct Examples<'a> {
    pub classes: Classes,
    pub train: Labelled<'a>,
    pub val: Labelled<'a>,
    pub pictures: Pictures<'a>,
}

pub struct Labelled<'a> {
    pub clips: ClipSet<'a>,
    /// Each clip's verb and noun. It is `None`, and a certain miss, if the model will lack either.
    pub pairs: Vec<Option<(usize, usize)>>,
}

impl<'a> Labelled<'a> {
    fn new(clips: ClipSet<'a>, classes: &Classes) -> Self {
        let find = classes.finder();
        let found = clips.segments.iter().map(|segment| find(&segment.verb, &segment.noun));
        Self { pairs: found.map(|(verb, noun)| verb.zip(noun)).collect(), clips }
    }
}

impl<'a> Examples<'a> {
    /// Makes the checks that need only the labels, and no features.
    pub fn check(dataset: &Dataset, recipe: &Recipe) -> Result<()> {
        let splits = dataset.splits(recipe.split_rule());
        let absent =
            [Split::Train, Split::Val].into_iter().find(|split| !splits.contains(&Some(*split)));
        absent.map_or(Ok(()), |split| Err(no_clips(split, false).in_file(dataset.labels_path())))
    }

    pub fn load(dataset: &'a Dataset, recipe: &Recipe, observer: Observer) -> Result<Self> {
        Self::check(dataset, recipe)?;
        if recipe.memory.enabled {
            dataset.require_past()?;
        }
        let survey = |split| {
            let segments = dataset.segments_of(split, recipe.split_rule());
            let sampling = recipe.sampling(dataset.manifest.fps);
            let clips =
                ClipSet::survey(dataset, sampling, &segments, &counter(observer, "reading"))?;
            if clips.segments.is_empty() {
                return Err(no_clips(split, true).in_file(dataset.labels_path()));
            }
            Ok(clips)
        };
        let (train, val) = (survey(Split::Train)?, survey(Split::Val)?);
        let seen = Classes::of(&train.segments);
        let of_val = val.segments.iter().filter(|_| recipe.memory.follows_validation());
        let sayable =
            Classes::of(&train.segments.iter().chain(of_val).copied().collect::<Vec<_>>());
        report_held_out(dataset, &dataset.splits(recipe.split_rule()), &sayable);
        if let ([verb], [noun]) = (&seen.verbs[..], &seen.nouns[..]) {
            tracing::warn!(
                "every training clip is `{}`, so there is nothing to learn. Label two actions or more.",
                action_name(verb, noun)
            );
        }
        let classes = dataset.classes.clone().unwrap_or(seen);
        let [train, val] = [train, val].map(|clips| Labelled::new(clips, &classes));
        if val.pairs.iter().all(Option::is_none) {
            tracing::warn!(
                "no validation action occurs in training, so validation cannot tell when to stop"
            );
        }
        let pictures = Pictures::of(&train.clips.videos())?;
        pictures.report(recipe.trs_context);
        Ok(Self { classes, train, val, pictures })
    }

    /// Gives the examples of all that is fitted after the network. Where that learns from the
    /// validation clips, their verbs and nouns come after the network's own.
    pub fn after_network(&self, recipe: &Recipe) -> Self {
        let mut classes = self.classes.clone();
        if recipe.memory.follows_validation() {
            let Classes { verbs, nouns } = Classes::of(&self.val.clips.segments);
            for (known, names) in [(&mut classes.verbs, verbs), (&mut classes.nouns, nouns)] {
                let own: BTreeSet<_> = known.iter().cloned().collect();
                known.extend(names.into_iter().filter(|name| !own.contains(name)));
            }
        }
        let [train, val] =
            [&self.train, &self.val].map(|it| Labelled::new(it.clips.clone(), &classes));
        Self { classes, train, val, pictures: self.pictures.clone() }
    }

    pub fn dataset(&self) -> &'a Dataset {
        self.train.clips.dataset
    }

    /// Counts the verb-noun pairs of the training clips alone.
    pub fn pair_counts(&self, smoothing: f64) -> PairCounts {
        let (pairs, Classes { verbs, nouns }) = (self.train.pairs.iter().flatten(), &self.classes);
        PairCounts::new(pairs.copied(), verbs.len(), nouns.len(), smoothing)
    }

    /// Hashes all that the network can learn from. Released checkpoints and studies depend on this
    /// value, so it must not change.
    pub fn crc32(&self) -> u32 {
        let (train, val) = (self.train.clips.crc32, self.val.clips.crc32);
        let extractor = self.dataset().manifest.made_by().map(|made_by| made_by.identity());
        let Classes { verbs, nouns } = &self.classes;
        let [verbs, nouns] = [verbs, nouns].map(|names| names.join("\n"));
        crc32fast::hash(
            format!("{train} {val} {}\n{verbs}\n{nouns}", extractor.unwrap_or_default()).as_bytes(),
        )
    }
}

/// With few videos, the split that we make may take a whole class out of training.
fn report_held_out(
    dataset: &Dataset,
    splits: &[Option<Split>],
    Classes { verbs, nouns }: &Classes,
) {
    const SHOWN: usize = 8;
    let list = |names: BTreeSet<&str>| {
        let rest = if names.len() > SHOWN {
            format!(" and {} more", names.len() - SHOWN)
        } else {
            String::new()
        };
        names.into_iter().take(SHOWN).collect::<Vec<_>>().join(", ") + &rest
    };
    let moved = || {
        dataset
            .segments
            .iter()
            .zip(splits)
            .filter(|(segment, split)| split.is_some() && segment.split != **split)
    };
    let tested: BTreeSet<_> = moved()
        .filter(|(_, split)| **split == Some(Split::Test))
        .map(|(segment, _)| &*segment.video)
        .collect();
    if !tested.is_empty() {
        tracing::info!(
            "Held out to test on: {}. `--set test_fraction=0` trains on them too.",
            list(tested)
        );
    }
    let names = moved().flat_map(|(segment, _)| [(&*segment.verb, verbs), (&*segment.noun, nouns)]);
    let unknown =
        names.filter(|(name, known)| known.binary_search_by(|class| (**class).cmp(name)).is_err());
    let unknown: BTreeSet<_> = unknown.map(|(name, _)| name).collect();
    // A public dataset's rare classes are not the user's mistake.
    if !unknown.is_empty() && dataset.manifest.benchmark.is_none() {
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
