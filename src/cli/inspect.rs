//! `forelook inspect`.

use std::borrow::Borrow;
use std::path::PathBuf;

use super::output::{Format, Row, count};
use crate::Result;
use crate::dataset::Dataset;
use crate::model::{Model, Shape};
use crate::offline::Recipe;
use crate::offline::describe::{DatasetFacts, ModelFacts};

const NAMES_SHOWN: usize = 6;
const UNSTATED: &str = "not stated";

#[derive(clap::Args)]
pub struct Args {
    /// A model file or a dataset folder
    path: PathBuf,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    if args.path.is_dir() {
        let facts =
            DatasetFacts::of(&Dataset::open(&args.path)?, &Recipe::load(Recipe::DEFAULT, &[])?);
        format.print(&facts, &dataset_rows(&facts))
    } else {
        let facts = ModelFacts::of(&Model::load(&args.path)?);
        format.print(&facts, &model_rows(&facts))
    }
}

fn model_rows(facts: &ModelFacts) -> Vec<Row> {
    let Shape { dim, width, layers, heads, feed_forward, .. } = facts.shape;
    let metadata = &facts.metadata;
    let extractor = metadata.extractor.as_ref().map_or(UNSTATED, |extractor| &extractor.name);
    let training = metadata.training.as_ref().and_then(|training| {
        let (seed, kept, epochs) =
            (&training["seed"], &training["best_epoch"], &training["epochs"]);
        let top1 = training["val_top1"].as_f64()?;
        Some(format!(
            "seed {seed}, epoch {kept} of {epochs}, {top1:.1}% validation top-1 without RVG"
        ))
    });
    vec![
        (
            "Model",
            format!(
                "recipe {}, format {}",
                metadata.recipe.as_deref().unwrap_or(UNSTATED),
                metadata.format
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
                "{} frames {} s apart, predicting {} s ahead",
                facts.window, metadata.step_s, metadata.horizon_s
            ),
        ),
        ("Verbs", some_of(&metadata.verbs)),
        ("Nouns", some_of(&metadata.nouns)),
        ("RVG", format!("lambda {}", metadata.lambda)),
        ("Training", training.unwrap_or(UNSTATED.to_owned())),
    ]
}

fn dataset_rows(facts: &DatasetFacts) -> Vec<Row> {
    let (fps, extractor) =
        (facts.manifest.fps, facts.manifest.extractor.as_deref().unwrap_or(UNSTATED));
    let minutes = facts.frames as f64 / fps / 60.0;
    let actions: Vec<_> =
        facts.actions.iter().map(|a| format!("{} {} ({})", a.verb, a.noun, a.segments)).collect();
    let mut rows = vec![
        (
            "Dataset",
            format!(
                "{} videos, {minutes:.1} minutes, {} segments",
                facts.videos,
                count(facts.segments)
            ),
        ),
        ("Features", format!("{} values a frame at {fps} fps, extractor {extractor}", facts.dim)),
        ("Verbs", some_of(&facts.verbs.keys().cloned().collect::<Vec<_>>())),
        ("Nouns", some_of(&facts.nouns.keys().cloned().collect::<Vec<_>>())),
        ("Actions", some_of(&actions)),
    ];
    rows.extend(facts.splits.iter().map(|(split, facts)| {
        let (videos, left_out) = (facts.videos.len(), facts.segments - facts.clips);
        (
            split.name(),
            format!(
                "{videos} videos, {} clips, {left_out} segments too early for one",
                count(facts.clips)
            ),
        )
    }));
    rows
}

fn some_of(names: &[impl Borrow<str>]) -> String {
    let rest = if names.len() > NAMES_SHOWN { ", …" } else { "" };
    format!("{}: {}{rest}", names.len(), names[..names.len().min(NAMES_SHOWN)].join(", "))
}
