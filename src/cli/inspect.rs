//! `forelook inspect` describes a model file or a dataset folder. The facts come from
//! `crate::describe`, and this file words them for a terminal.

use std::borrow::Borrow;
use std::path::PathBuf;

use forelook_core::engine::action_name;
use forelook_core::model::Shape;
use forelook_core::{Camera, Model};

use super::output::{Format, Row};
use crate::dataset::{Dataset, Footage, Split};
use crate::describe::{DatasetFacts, FollowerFacts, ModelFacts};
use crate::extract::stale;
use crate::pipeline::recording::is_recording;
use crate::recipe::Recipe;
use crate::video::has_video_extension;
use crate::wording::{count, several};
use crate::{Error, Result, array};

const NAMES_SHOWN: usize = 6;
const UNSTATED: &str = "not stated";

#[derive(clap::Args)]
pub struct Args {
    /// A model file or a dataset folder
    path: PathBuf,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    if args.path.is_dir() {
        let recipe = Recipe::load(Recipe::DEFAULT, &[])?;
        let dataset = match Footage::is_all_there_is(&args.path) {
            true => Dataset::outline(&args.path, recipe.clips.step_s.recip())
                .inspect(Dataset::warn_of_what_may_be_wrong)?,
            false => Dataset::open(&args.path)?,
        };
        for changed in stale::find(&args.path).iter().filter(|it| it.is_replaced) {
            let video = changed.video.path.display();
            tracing::warn!("{video} has changed, so `train` and `eval` will extract it again.");
        }
        let facts = DatasetFacts::of(&dataset, &recipe);
        for split in
            [Split::Train, Split::Val].into_iter().filter(|split| facts.splits[split].clips == 0)
        {
            tracing::warn!(
                "there are no {} clips, so `train` will refuse this dataset.",
                split.name()
            );
        }
        format.print(&facts, &dataset_rows(&facts))
    } else if array::has_extension(&args.path) {
        let error = Error::new("it holds features", "Give its dataset folder, or a model");
        Err(error.in_file(&args.path))
    } else if is_recording(&args.path) || has_video_extension(&args.path) {
        let error = Error::new("it is a recording or a video", "Play it with `forelook run`");
        Err(error.in_file(&args.path))
    } else {
        let facts = ModelFacts::of(&Model::load(&args.path)?);
        format.print(&facts, &model_rows(&facts))
    }
}

fn camera(ignored_checks: &[Camera]) -> String {
    let names: Vec<_> = ignored_checks.iter().map(|fault| fault.name()).collect();
    if names.is_empty() {
        "every check".to_owned()
    } else {
        format!("every check but {}", names.join(", "))
    }
}

fn follower(facts: &FollowerFacts) -> String {
    let assured =
        facts.announcing.iter().map(|trial| (100.0 * trial.assured_precision()).floor() / 100.0);
    let (actions, takes) = (several(facts.actions, "action"), several(facts.takes, "take"));
    format!(
        "{actions} in {takes}; announces at a precision of up to {}",
        assured.fold(0.0, f64::max)
    )
}

fn nouns(names: &[impl Borrow<str>]) -> Option<Row> {
    let named: Vec<&str> =
        names.iter().map(Borrow::borrow).filter(|name| !name.is_empty()).collect();
    (!named.is_empty()).then(|| ("Nouns", count_and_first(&named)))
}

fn model_rows(facts: &ModelFacts) -> Vec<Row> {
    let Shape { dim, width, layers, heads, feed_forward, .. } = facts.shape;
    let metadata = &facts.metadata;
    let extractor = metadata.extractor.as_ref().map_or(UNSTATED, |extractor| &extractor.name);
    let training = metadata.training.as_ref().and_then(|training| {
        let (seed, kept, epochs) =
            (&training["seed"], &training["best_epoch"], &training["epochs"]);
        let (top1, by) = match training["validation"]["top1"].as_f64() {
            Some(top1) => (top1, "the whole model"),
            None => (training["val_top1"].as_f64()?, "the encoder alone, without RVG"),
        };
        let encoder = match epochs.as_u64() {
            Some(0) => "no learnt encoder".to_owned(),
            _ => format!("epoch {kept} of {epochs}"),
        };
        Some(format!("seed {seed}, {encoder}, {top1:.1}% validation top-1 by {by}"))
    });
    let mut rows = vec![
        (
            "Model",
            format!(
                "recipe {}, format {}",
                metadata.recipe.as_deref().unwrap_or(UNSTATED),
                facts.format
            ),
        ),
        (
            "Parameters",
            format!("{}, of which {} in TRS", count(facts.parameters), count(facts.trs_parameters)),
        ),
        (
            "Encoder",
            format!("width {width}, {layers} layers, {heads} heads, feed-forward {feed_forward}"),
        ),
        ("Features", format!("{dim} values a frame, extractor {extractor}")),
        (
            "Window",
            format!(
                "{} frames {} s apart, naming the first action that starts {} s or more later",
                facts.window, metadata.step_s, metadata.horizon_s
            ),
        ),
        ("Verbs", count_and_first(&metadata.verbs)),
    ];
    rows.extend(nouns(&metadata.nouns));
    rows.extend([
        ("Camera", camera(&metadata.ignored_checks)),
        (
            "Scenes",
            facts
                .scenes
                .map_or("none kept, so it calls no scene unfamiliar".to_owned(), |scenes| {
                    format!("familiar from a cosine of {:.2}", scenes.familiar_from)
                }),
        ),
        ("RVG", format!("lambda {}", metadata.lambda)),
        (
            "Memory",
            facts.memory.as_ref().map_or("none".to_owned(), |memory| {
                let half_lives: Vec<_> =
                    memory.half_lives_s.iter().map(|time_s| format!("{time_s:.1}")).collect();
                let actions = several(memory.actions.len(), "action");
                format!("half-lives {} s, for {actions}", half_lives.join(", "))
            }),
        ),
        ("Follower", facts.follower.as_ref().map_or("none".to_owned(), follower)),
        ("Training", training.unwrap_or(UNSTATED.to_owned())),
    ]);
    rows
}

fn dataset_rows(facts: &DatasetFacts) -> Vec<Row> {
    let (fps, extractor) =
        (facts.manifest.fps, facts.manifest.extractor.as_deref().unwrap_or(UNSTATED));
    let minutes = facts.frames as f64 / fps / 60.0;
    let actions: Vec<_> = facts
        .actions
        .iter()
        .map(|action| format!("{} ({})", action_name(&action.verb, &action.noun), action.segments))
        .collect();
    let features = facts.dim.map_or("to be extracted from the videos".to_owned(), |dim| {
        let sparse = if facts.sparse { ", in a sparse store" } else { "" };
        format!("{dim} values a frame at {fps} fps{sparse}, extractor {extractor}")
    });
    let mut rows = vec![
        (
            "Dataset",
            format!(
                "{}, {minutes:.1} minutes, {}",
                several(facts.videos, "video"),
                several(facts.segments, "segment")
            ),
        ),
        ("Features", features),
        ("Verbs", count_and_first(&facts.verbs.keys().cloned().collect::<Vec<_>>())),
    ];
    rows.extend(nouns(&facts.nouns.keys().cloned().collect::<Vec<_>>()));
    rows.push(("Actions", count_and_first(&actions)));
    rows.extend(facts.splits.iter().map(|(split, facts)| {
        let (videos, clips) = (several(facts.videos.len(), "video"), several(facts.clips, "clip"));
        let left_out = several(facts.segments - facts.clips, "segment");
        (split.name(), format!("{videos}, {clips}, {left_out} too early for a clip"))
    }));
    rows
}

fn count_and_first(names: &[impl Borrow<str>]) -> String {
    let rest = if names.len() > NAMES_SHOWN { "; …" } else { "" };
    format!("{}: {}{rest}", names.len(), names[..names.len().min(NAMES_SHOWN)].join("; "))
}
