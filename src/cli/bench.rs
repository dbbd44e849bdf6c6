//! `forelook bench`.

use std::path::PathBuf;

use clap::value_parser;

use super::flags::ComputeFlags;
use super::output::{Format, Row, count};
use crate::Result;
use crate::files::atomic;
use crate::model::Model;
use crate::offline::Recipe;
use crate::pipeline::MAX_STREAMS;
use crate::pipeline::bench::{self, Plan, Report};
use crate::pipeline::source::parse_rate;

const BACK_TO_BACK_FRAMES: u64 = 500;
const PACED_S: f64 = 10.0;

#[derive(clap::Args)]
pub struct Args {
    /// A trained model to time
    #[arg(long, conflicts_with = "config")]
    model: Option<PathBuf>,

    /// A recipe to time, with random weights for 1024-d features, 19 verbs and 51 nouns
    #[arg(long, value_name = "NAME|FILE", default_value = Recipe::DEFAULT)]
    config: String,

    /// Frames a second on each stream, as from cameras. Back to back by default
    #[arg(long, value_name = "HZ", value_parser = parse_rate)]
    rate: Option<f64>,

    /// Streams through the pipeline at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=MAX_STREAMS as i64))]
    streams: u16,

    /// Frames on each stream. By default 500, or 10 s of --rate
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    frames: Option<u64>,

    /// Also write the report to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    #[command(flatten)]
    compute: ComputeFlags,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let (model, name) = match &args.model {
        Some(path) => (Model::load(path)?, path.display().to_string()),
        None => {
            let model = Recipe::load(&args.config, &[])?.untrained(1024, 19, 51);
            (model, format!("{} with random weights", args.config))
        }
    };
    if let Some(path) = &args.json {
        atomic::check_writable(path, [args.model.as_deref().unwrap_or(args.config.as_ref())])?;
    }
    let usual_frames = args.rate.map_or(BACK_TO_BACK_FRAMES, |rate| (rate * PACED_S).ceil() as u64);
    let plan = Plan {
        frames: args.frames.unwrap_or(usual_frames),
        rate_hz: args.rate,
        streams: args.streams.into(),
    };
    if cfg!(debug_assertions) {
        tracing::warn!("this is a debug build, so its times mean little: use `make build`");
    }
    tracing::info!(
        "Timing single steps, then {} frames on each stream of the pipeline",
        plan.frames
    );

    let report = bench::run(&model, &name, &args.compute.compute(), plan)?;
    if let Some(path) = &args.json {
        atomic::write_json(path, &report)?;
    }
    format.print(&report, &rows(&report))
}

fn rows(report: &Report) -> Vec<Row> {
    let pace = report.rate_hz.map_or("back to back".to_owned(), |rate| format!("at {rate} Hz"));
    let sizes = report
        .memory
        .iter()
        .map(|at| format!("{:.1} MB after {} frames", at.resident_mb, at.after_frames));
    vec![
        ("Model", format!("{}, {} parameters", report.model, count(report.parameters))),
        ("Compute", report.compute.to_string()),
        ("Streams", format!("{}, {pace}", report.streams)),
        ("Step", report.step_ms.to_string()),
        (
            "Latency",
            report
                .latency_ms
                .map_or("absent".to_owned(), |latency| format!("{latency}, queues included")),
        ),
        ("Throughput", format!("{:.1} a second: {}", report.predictions_per_s, report.counts)),
        ("Memory", sizes.collect::<Vec<_>>().join(", ")),
    ]
}
