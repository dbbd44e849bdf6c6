//! Suggests labels for a take from the labels of the other takes. A follower sees each boundary a
//! little late, so a second one follows the take backwards, and the two decide together.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::Path;

use forelook_core::compute::Compute;
use forelook_core::engine::ClipEncoder;
use forelook_core::follower::likeliest;
use forelook_core::{Device, Model};

use super::features::TakeFeatures;
use super::folder::Folder;
use crate::dataset::{Dataset, Label, Segment, Video, features_path, loosely};
use crate::recipe::Recipe;
use crate::train::follower::{Learnt, Span, Take};
use crate::train::{Pictures, memory};
use crate::{Error, Result};

/// Neither follower alone can rule an action out.
const LEAST_CHANCE: f32 = 0.02;
/// A suggestion lasts for at least this many steps.
const LEAST_STEPS: usize = 2;

/// Suggests labels for the take `name`, leaving out any that overlap a label that it has.
pub fn for_take(folder: &Folder, features: &TakeFeatures, name: &str) -> Result<Vec<Label>> {
    let (take, mut labels) = (folder.take(name)?, folder.labels()?);
    features.require(&take)?;
    crate::torch::use_threads(1);
    let path = features_path(folder.path(), name);
    let mut suggested = segments(&features.dataset()?, name, &path)?;
    labels.retain(|label| loosely(&label.video) == loosely(name));
    suggested.retain(|new| {
        !labels.iter().any(|old| old.start_s < new.end_s && new.start_s <= old.end_s)
    });
    Ok(suggested)
}

/// Finds segments in the video `name`, whose features are at `features`. Its own labels are not used.
fn segments(dataset: &Dataset, name: &str, features: &Path) -> Result<Vec<Label>> {
    let (videos, labelled): (Vec<_>, Vec<_>) =
        dataset.segments_by_video().filter(|(video, _)| video.name != name).unzip();
    let segments: Vec<_> = labelled.iter().copied().flatten().collect();
    let actions: BTreeSet<_> =
        segments.iter().map(|segment| (&segment.verb, &segment.noun)).collect();
    let actions: Vec<_> = actions.into_iter().collect();
    if actions.is_empty() {
        return Err(Error::new("there is no other labelled take to learn from", "Label one first"));
    }
    let (mut model, pace_s) = untrained_model(dataset, &videos, &segments, actions.len() + 1)?;
    let (manifest, step_s) = (&dataset.manifest, model.step_s());
    let span = |segment: &Segment| Span {
        start_s: segment.start_s,
        end_s: segment.end_s,
        action: actions.binary_search(&(&segment.verb, &segment.noun)).ok(),
    };
    let take = |video, own: &[Segment]| {
        let spans = with_pauses(own.iter().map(span).collect(), actions.len(), step_s);
        Take::new(video, manifest, spans, [step_s, pace_s])
    };
    let known: Vec<_> =
        videos.iter().zip(labelled).map(|(video, own)| (0, take(video, own))).collect();
    let video = Video::open(name, features, dataset.dim)?;
    let wanted = take(&video, &[]);

    let (mut followed, forwards) = follow(&mut model, pace_s, &known, &wanted)?;
    let reversed: Vec<_> = known.iter().map(|(fold, take)| (*fold, take.reversed())).collect();
    let (_, backwards) = follow(&mut model, pace_s, &reversed, &wanted.reversed())?;
    followed.retain(|action| *action < actions.len());
    let agreed = |(forwards, backwards): (&Vec<f32>, &Vec<f32>)| {
        likeliest(
            forwards.iter().zip(backwards).map(|(a, b)| (a + LEAST_CHANCE) * (b + LEAST_CHANCE)),
        )
        .0
    };
    let path: Vec<_> = forwards.iter().zip(backwards.iter().rev()).map(agreed).collect();

    let (mut first, mut labels) = (0, Vec::new());
    for run in path.chunk_by(|a, b| a == b) {
        // An action began somewhere between its first step and the one before.
        let start_s = wanted.steps[first].1 - step_s / 2.0;
        let action = followed.get(run[0]).filter(|_| run.len() >= LEAST_STEPS);
        labels.extend(action.map(|&action| Label {
            video: name.to_owned(),
            start_s: start_s.max(0.0),
            end_s: start_s + run.len() as f64 * step_s,
            verb: actions[action].0.clone(),
            noun: actions[action].1.clone(),
            ..Label::default()
        }));
        first += run.len();
    }
    Ok(labels)
}

/// Adds a span of the action `pause` in each gap that outlasts the action before it. A follower takes
/// the two to look alike, so the look of a short action would be lost in that of its gap.
fn with_pauses(mut spans: Vec<Span>, pause: usize, step_s: f64) -> Vec<Span> {
    spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    let between = |pair: &[Span]| {
        let (start_s, end_s) = (pair[0].end_s.max(pair[0].start_s + step_s), pair[1].start_s);
        let is_long = end_s - start_s > start_s - pair[0].start_s;
        is_long.then_some(Span { start_s, end_s, action: Some(pause) })
    };
    spans.windows(2).filter_map(between).chain(spans.iter().copied()).collect()
}

/// Makes a model with only what a follower's belief needs: the memory's means, and the checks of the
/// picture. It also gives the pace.
fn untrained_model(
    dataset: &Dataset,
    videos: &[&Video],
    segments: &[&Segment],
    actions: usize,
) -> Result<(Model, f64)> {
    let recipe = Recipe::load(Recipe::DEFAULT, &["trs=false".to_owned()])?;
    memory::check(&recipe.memory, dataset.dim)?;
    let (mut model, pictures) = (recipe.untrained(dataset.dim, actions, 1), Pictures::of(videos)?);
    model.metadata.step_s = recipe.sampling(dataset.manifest.fps).step_s;
    model.metadata.ignored_checks = pictures.judge.ignored.clone();
    let pace_s = memory::pace_s(segments, model.step_s());
    let pairs = (0..actions).map(|action| (action, 0)).collect();
    let memory = memory::blank(
        &recipe.memory,
        (videos, &[], dataset.dim),
        &pictures,
        (pairs, pace_s),
        &|_| Ok(()),
    )?;
    (model.memory, model.procedure) = (Some(memory), None);
    Ok((model, pace_s))
}

/// Learns from the `known` takes, and follows the `wanted` one. It gives the actions that it followed.
/// For each step it gives the chance that each of them but the pause is under way, and last that
/// none is.
fn follow(
    model: &mut Model,
    pace_s: f64,
    known: &[(usize, Take)],
    wanted: &Take,
) -> Result<(Vec<usize>, Vec<Vec<f32>>)> {
    let compute =
        Compute { device: Device::Cpu, threads: Some(NonZeroU16::MIN), ..Compute::default() };
    let procedure = Learnt::new(known, model, pace_s, &compute, &|_| Ok(()))?.procedure(0..1)?;
    let procedure = procedure
        .ok_or_else(|| Error::new("the labelled takes have no usable frame", "Record another"))?;
    let pause = model.verbs().len() - 1;
    let (followed, mut chances) =
        (model.procedure.insert(procedure).facts.actions.clone(), Vec::new());
    wanted.play(&mut ClipEncoder::new(model, &compute, 1)?, |_, scorer| {
        let follower = scorer.past().and_then(|past| past.follower());
        let mut own: Vec<_> = follower.iter().flat_map(|follower| follower.under_way()).collect();
        own.truncate(followed.partition_point(|action| *action < pause));
        own.push(1.0 - own.iter().sum::<f32>());
        chances.push(own);
    })?;
    Ok((followed, chances))
}
