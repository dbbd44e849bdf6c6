//! `forelook import` makes a dataset folder from a public dataset's label files and the user's
//! features. This file holds its flags and its report, and the importers are in
//! `crate::dataset::import`.

use std::path::PathBuf;

use super::meter::{STARTS_AFRESH, metered};
use super::output::{Format, Row};
use super::signals::stop_on_signal;
use crate::Result;
use crate::dataset::Split;
use crate::dataset::import::{FeatureFacts, Import, Imported};
use crate::pipeline::source::parse_rate;
use crate::progress::counter;
use crate::recipe::Recipe;
use crate::wording::{count, several};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of RULSTM's label files; of the official ones of EK100, EGTEA or CaptainCook4D; or of
    /// per-frame labels in groundTruth/. Or a labels.csv
    #[arg(long, value_name = "PATH")]
    labels: PathBuf,

    /// An LMDB, or a folder of VIDEO.npy or VIDEO.npz. It is read where it lies, and never copied
    #[arg(long, value_name = "PATH")]
    features: Option<PathBuf>,

    /// The dataset folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Which of the dataset's splits, where it has several; 1 by default
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    split: Option<u8>,

    /// Frames of features, and of per-frame labels, a second. An LMDB has 30 by default
    #[arg(long, value_parser = parse_rate)]
    fps: Option<f64>,

    /// The time of the first row in its video. At 30 fps, RULSTM's own sampling is used without this
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    first_frame_s: Option<f64>,

    /// A name for what made the features, so that a model is never run on others unnoticed
    #[arg(long, value_name = "NAME")]
    extractor: Option<String>,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let Args { split, fps, first_frame_s, .. } = *args;
    let (features, extractor) = (args.features.as_deref(), args.extractor.as_deref());
    let import = Import { labels: &args.labels, features, split, fps, first_frame_s, extractor };
    let recipe = Recipe::load("paper", &[])?;
    let imported = metered(&stop_on_signal()?, ["the import", STARTS_AFRESH], |observer| {
        import.run(&args.out, |fps| recipe.sampling(fps), &counter(observer, "checking"))
    })?;
    let folder = ("Folder", args.out.display().to_string());
    format.print(&imported, &[vec![folder], rows(&imported)].concat())
}

fn rows(imported: &Imported) -> Vec<Row> {
    let Imported { verbs, nouns, actions, .. } = *imported;
    let (segments, videos) =
        (several(imported.segments, "segment"), several(imported.videos, "video"));
    let mut rows = vec![
        ("From", imported.source.clone()),
        (
            "Labels",
            format!(
                "{segments} of {videos}: {verbs} verbs, {nouns} nouns, {} actions",
                count(actions)
            ),
        ),
    ];
    for (split, &segments) in &imported.splits {
        let has_val = imported.splits.contains_key(&Split::Val);
        let note = match split {
            Split::Train if !has_val => ", from which whole videos are taken to validate",
            Split::Test if imported.benchmark.is_some() => ": the rows that papers report on",
            _ => "",
        };
        rows.push((split.name(), several(segments, "segment") + note));
    }
    if !imported.subsets.is_empty() {
        let each = imported.subsets.iter().map(|(name, &rows)| format!("{name} {}", count(rows)));
        rows.push(("Subsets", each.collect::<Vec<_>>().join("; ")));
    }
    if imported.unlabelled > 0 {
        rows.push(("Challenge", several(imported.unlabelled, "unlabelled segment")));
    }
    let features =
        imported.features.as_ref().map(|FeatureFacts { dim, fps, sparse, clips, .. }| {
            let sparse = if *sparse { ", sparse" } else { "" };
            format!("{dim} values a frame at {fps} fps{sparse}; {} read", several(*clips, "clip"))
        });
    rows.push((
        "Features",
        features.unwrap_or("none yet: run this again with --features".to_owned()),
    ));
    rows
}
