//! `forelook extract` turns a folder of videos into features. Commands that are given a dataset of
//! videos run the same extraction by themselves, into the cache, through the functions here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forelook_core::compute::Compute;
use forelook_core::features::{Backbone, WEIGHTS_FILE};
use indicatif::ProgressBar;
use serde::Serialize;
use tracing::info;

use super::flags::{BackboneFlags, DeviceFlags};
use super::output::Format;
use super::remedy;
use super::signals::stop_on_signal;
use crate::dataset::{Dataset, Footage, Manifest};
use crate::extract::stale::{self, StaleVideo};
use crate::extract::{self, DEFAULT_BATCH_SIZE, Extracted, Extraction, Progress};
use crate::pipeline::source::parse_rate;
use crate::shard::Shard;
use crate::stop::Stop;
use crate::wording::{count, several};
use crate::{ErrorKind, Precision, Result, hub, progress};

#[derive(clap::Args)]
pub struct Args {
    /// A dataset folder with videos/, or any folder of videos
    #[arg(long, value_name = "DIR")]
    data: PathBuf,

    /// Write a dataset folder of features here. By default they go to the cache that `train` reads
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Rows of features a second: one over the recipe's `step_s`
    #[arg(long, value_name = "HZ", default_value = "4", value_parser = parse_extraction_rate)]
    rate: f64,

    /// Do only every Nth video, starting from the Ith, which counts from 0
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,

    /// Frames for each call of the backbone
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BATCH_SIZE as u16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    batch_size: u16,

    #[command(flatten)]
    backbone: BackboneFlags,

    #[command(flatten)]
    device: DeviceFlags,
}

fn parse_extraction_rate(text: &str) -> Result<f64, &'static str> {
    parse_rate(text)
        .ok()
        .filter(|rate| *rate <= 1000.0)
        .ok_or("give rows a second, from 0.001 to 1000")
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "extraction")]
struct Report<'a> {
    out: String,
    extractor: &'a str,
    dim: usize,
    fps: f64,
    #[serde(flatten)]
    videos: &'a Extracted,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let footage = args.shard.of(Footage::all(&args.data)?);
    let compute = &args.device.compute();
    let backbone = &Arc::new(args.backbone.load_for(&args.data, args.out.as_deref(), compute)?);
    let (frames_fps, batch_size) = (args.backbone.fps, args.batch_size.into());
    let extraction =
        Extraction { batch_size, ..Extraction::new(backbone, args.rate, frames_fps, compute)? };
    let out = args.out.clone().map_or_else(|| extraction.cache_for(&args.data), Ok)?;
    let done = with_progress(&extraction, &footage, &out, &stop_on_signal()?)?;
    if args.out.is_some() {
        extract::copy_labels(&args.data, &out)?;
    }

    let (out, extractor, dim) = (out.display().to_string(), &backbone.extractor.name, backbone.dim);
    let rows = [
        ("Folder", out.clone()),
        ("Features", format!("{dim} values a frame at {} fps, from {extractor}", args.rate)),
        (
            "Extracted",
            format!("{}, {} frames", several(done.extracted, "video"), count(done.frames as usize)),
        ),
        ("Already done", several(done.already_done, "video")),
    ];
    format.print(&Report { out, extractor, dim, fps: args.rate, videos: &done }, &rows)
}

/// Opens a dataset folder of videos, whose features are extracted once into the cache.
pub fn extracted_dataset(
    [data, labels]: [&Path; 2],
    (backbone, compute): (impl FnOnce() -> Result<Backbone>, &Compute),
    step_s: f64,
    frames_fps: Option<f64>,
    stop: &Stop,
) -> Result<Dataset> {
    let footage = Footage::labelled(data, labels)?;
    let (backbone, rate_hz) = (&Arc::new(backbone()?), step_s.recip());
    let extraction = Extraction::new(backbone, rate_hz, frames_fps, compute)?;
    let cache = extraction.cache_for(data)?;
    with_progress(&extraction, &footage, &cache, stop)?;
    Dataset::open_with_features(labels, &cache)
}

/// Opens a dataset folder that has its own features. Those of a video that has changed are first
/// extracted again, in place.
pub fn refreshed_dataset(
    [data, labels]: [&Path; 2],
    compute: &Compute,
    stop: &Stop,
) -> Result<Dataset> {
    let stale = stale::find(data);
    match refresh(data, &stale, compute, stop) {
        Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
        Err(error) => match stale.iter().find(|it| it.is_replaced) {
            Some(StaleVideo { video, .. }) => {
                return Err(error.at(format_args!(
                    "`{}` has changed since its features were made",
                    video.name
                )));
            }
            None => tracing::warn!("the features are used unchecked against their videos: {error}"),
        },
        Ok(()) => {}
    }
    Dataset::open_with_features(labels, data)
}

fn refresh(data: &Path, stale: &[StaleVideo], compute: &Compute, stop: &Stop) -> Result<()> {
    if stale.is_empty() {
        return Ok(());
    }
    // Rounded features must never be taken for exact ones.
    let (manifest, compute) =
        (Manifest::of_dataset(data)?, &Compute { precision: Precision::F32, ..compute.clone() });
    let backbone =
        &Arc::new(Backbone::as_trained(manifest.made_by().as_ref(), None, compute, hub::fetch)?);
    stale.chunk_by(|a, b| a.frames_fps == b.frames_fps).try_for_each(|alike| {
        let extraction = Extraction::new(backbone, manifest.fps, alike[0].frames_fps, compute)?;
        let footage: Vec<_> = alike.iter().map(|it| it.video.clone()).collect();
        with_progress(&extraction, &footage, data, stop).map(drop)
    })
}

/// Lists every file that `dataset` came from, which no output may replace.
pub fn inputs_of(data: &Path, dataset: &Dataset) -> Vec<PathBuf> {
    let videos = Footage::all(data).into_iter().flatten().map(|video| video.path);
    let backbone =
        dataset.manifest.made_by().and_then(|extractor| extractor.path).map(PathBuf::from);
    let in_its_folder = backbone.as_ref().map(|folder| folder.join(WEIGHTS_FILE));
    dataset.files().map(Path::to_owned).chain(videos).chain(backbone).chain(in_its_folder).collect()
}

/// Runs the extraction with a progress bar. It tries every video, and then fails if any did.
pub fn with_progress(
    extraction: &Extraction,
    footage: &[Footage],
    out: &Path,
    stop: &Stop,
) -> Result<Extracted> {
    let bar = progress::bar("{prefix} {bar:20.cyan/blue} {pos:>4}/{len} s  {wide_msg}");
    let mut reached_s = HashMap::new();
    let mut done = extraction.run(footage, out, &mut |progress| {
        if let Progress::Video { of, .. } = progress
            && reached_s.is_empty()
        {
            let name = &extraction.backbone.extractor.name;
            let compute = extraction.backbone.compute.as_ref();
            let target = compute.map_or("cpu", |compute| &compute.device);
            info!(
                "Extracting {} with {name} on {target}, into {}",
                several(of, "video"),
                out.display()
            );
        }
        show(&bar, &mut reached_s, progress);
        stop.check("extraction was interrupted", "Run it again, and it goes on from there")
    })?;
    drop(bar);
    let last = done.failures.pop();
    for failure in done.failures.drain(..) {
        tracing::error!("{}", remedy::with_flag(failure));
    }
    last.map_or(Ok(done), Err)
}

/// The bar counts the seconds of every video that has been begun.
fn show(bar: &ProgressBar, reached_s: &mut HashMap<usize, u64>, progress: Progress) {
    match progress {
        Progress::Video { name, index, of, length_s } => {
            reached_s.insert(index, 0);
            let place = format!("video {} of {of}", reached_s.len());
            // Where there is no bar, as in a job's log, each video gets a line.
            if bar.is_hidden() {
                info!("{place}: {name}");
            }
            bar.set_prefix(place);
            bar.set_message(crate::text::printable(name));
            bar.set_length(
                bar.length().unwrap_or(0).saturating_add(length_s.unwrap_or(0.0) as u64),
            );
        }
        Progress::Reached { index, t_s } => {
            let before_s = reached_s.insert(index, t_s as u64).unwrap_or(0);
            bar.inc((t_s as u64).saturating_sub(before_s));
        }
    }
}
