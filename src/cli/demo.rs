//! `forelook demo`.

use std::path::{Path, PathBuf};

use tracing::info;

use super::flags::DeviceFlags;
use super::output::Format;
use super::signals::stop_on_signal;
use super::{run, train};
use crate::dataset::{Dataset, synthetic};
use crate::offline::{Recipe, Trainer};
use crate::pipeline::source::{PipeFormat, Settings, Speed};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Keep the dataset and the model in this new folder, to try the other commands on
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Times real time, or max
    #[arg(long, value_name = "N|max", default_value = "1")]
    speed: Speed,

    #[command(flatten)]
    device: DeviceFlags,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let trainer = Trainer::new(
        Recipe::load("paper-small", &[])?,
        0,
        args.device.device,
        args.device.threads,
    )?;
    let stop = stop_on_signal()?;
    let scratch;
    let folder = match &args.out {
        Some(folder) => require_unused(folder)?,
        None => {
            let made = tempfile::Builder::new().prefix("forelook-demo-").tempdir();
            scratch = made.map_err(|error| Error::io("make a temporary folder", &error))?;
            scratch.path()
        }
    };

    info!(
        "The demo's features are synthetic: it shows the engine at work, not its accuracy on real video."
    );
    let recording = synthetic::write(folder, 0)?;
    let model = folder.join("model.safetensors");
    let training = match train::train_and_save(&trainer, &Dataset::open(folder)?, &model, &stop) {
        Err(_) if stop.is_requested() => return Ok(()),
        trained => trained?,
    };
    info!("Trained to {:.0}% top-1 on synthetic validation clips.", training.val_top1);
    info!(
        "Streaming a new synthetic take, with a blackout at 6 s and lost frames at 12 s. Ctrl-C stops it."
    );
    let settings = Settings {
        fps: None,
        speed: Some(args.speed),
        is_live: false,
        pipe_format: PipeFormat::F32,
    };
    run::stream(&[recording], &model, settings, &args.device.compute(), format, &stop)
}

/// The demo writes a `labels.csv`, which must never replace someone's own.
fn require_unused(folder: &Path) -> Result<&Path> {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(
            Error::new("it is not empty", "Give a new folder, or remove this one").in_file(folder)
        );
    }
    Ok(folder)
}
