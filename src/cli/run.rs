//! `forelook run`.

use std::path::{Path, PathBuf};

use super::flags::{ComputeFlags, parse_rate};
use super::output::Format;
use super::signals::stop_on_signal;
use crate::encoder::Compute;
use crate::model::Model;
use crate::pipeline::source::{self, PipeFormat, STANDARD_INPUT, Settings, Speed};
use crate::pipeline::{MAX_STREAMS, Pipeline, Stop};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A .npy or .npz of [frames, dim] features, or - for standard input. Each is a stream
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,

    /// A model from `forelook train`
    #[arg(long)]
    model: PathBuf,

    /// Times real time, or max. By default a file plays at 1, and standard input as it comes
    #[arg(long, value_name = "N|max")]
    speed: Option<Speed>,

    /// Treat sources as cameras: skip predictions rather than fall behind
    #[arg(long)]
    live: bool,

    /// The rows' rate. By default that of the file's dataset folder, or else one row a step
    #[arg(long, value_parser = parse_rate)]
    fps: Option<f64>,

    /// What standard input carries
    #[arg(long, value_name = "FORMAT", value_enum, default_value = "f32")]
    stdin_format: PipeFormat,

    #[command(flatten)]
    compute: ComputeFlags,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    if args.sources.iter().filter(|source| *source == Path::new(STANDARD_INPUT)).count() > 1 {
        return Err(
            Error::new("standard input can feed only one stream", "Give - once").into_usage()
        );
    }
    if args.sources.len() > MAX_STREAMS {
        let cause = format!("there are {} sources", args.sources.len());
        return Err(
            Error::new(cause, format!("Give at most {MAX_STREAMS} to one run")).into_usage()
        );
    }
    let settings = Settings {
        fps: args.fps,
        speed: args.speed,
        is_live: args.live,
        pipe_format: args.stdin_format,
    };
    stream(
        &args.sources,
        &args.model,
        settings,
        &args.compute.compute(),
        format,
        &stop_on_signal()?,
    )
}

pub fn stream(
    sources: &[PathBuf],
    model_path: &Path,
    settings: Settings,
    compute: &Compute,
    format: Format,
    stop: &Stop,
) -> Result<()> {
    let model = &Model::load(model_path)?;
    let streams = sources.iter().map(|location| source::open(location, model, settings));
    let pipeline = Pipeline {
        model,
        model_name: model_path.display().to_string(),
        streams: streams.collect::<Result<_>>()?,
        backend: compute.backend(&model.weights)?,
        sink: format.sink(),
    };
    let names: Vec<_> = pipeline.streams.iter().map(|stream| stream.name.clone()).collect();
    for (name, stream) in names.iter().zip(pipeline.run(stop)?.streams) {
        if let Some(suspicion) = stream.counts.suspicion() {
            tracing::warn!("{name}: {suspicion}");
        }
    }
    Ok(())
}
