//! `forelook train`.

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tracing::{Level, info};

use super::flags::DeviceFlags;
use super::output::{Format, count};
use super::signals::stop_on_signal;
use crate::dataset::Dataset;
use crate::files::atomic;
use crate::offline::{Progress, Recipe, Trainer, Training};
use crate::pipeline::Stop;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with labels.csv, dataset.toml and features/
    #[arg(long, value_name = "DIR")]
    data: PathBuf,

    /// Where to write the model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,

    /// paper, paper-small, or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = Recipe::DEFAULT)]
    config: String,

    /// Change one key of the recipe; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Seeds the first weights, the order of clips, augmentation and dropout
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    device: DeviceFlags,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "training")]
struct Report {
    model: String,
    #[serde(flatten)]
    training: Training,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let recipe = Recipe::load(&args.config, &args.set)?;
    let trainer = Trainer::new(recipe, args.seed, args.device.device, args.device.threads)?;
    let dataset = Dataset::open(&args.data)?;
    atomic::check_writable(&args.out, dataset.files().chain([args.config.as_ref()]))?;
    let training = train_and_save(&trainer, &dataset, &args.out, &stop_on_signal()?)?;
    let Training { best_epoch, epochs, val_top1, val_clips, segments_left_out, .. } = training;
    let model = args.out.display().to_string();
    let rows = [
        ("Model", model.clone()),
        ("Kept", format!("epoch {best_epoch} of {epochs}")),
        ("Validation", format!("{val_top1:.1}% top-1 on {val_clips} clean clips, without RVG")),
        ("Left out", format!("{segments_left_out} segments with no frame before their cutoff")),
    ];
    format.print(&Report { model, training }, &rows)
}

pub fn train_and_save(
    trainer: &Trainer,
    dataset: &Dataset,
    out: &Path,
    stop: &Stop,
) -> Result<Training> {
    let bar = if tracing::enabled!(Level::INFO) {
        ProgressBar::no_length()
    } else {
        ProgressBar::hidden()
    };
    let template =
        ProgressStyle::with_template("{prefix} {bar:20.cyan/blue} {elapsed:>3}  {wide_msg}");
    bar.set_style(template.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let trained = trainer.train(dataset, &mut |progress| {
        show(&bar, progress);
        if stop.is_requested() {
            let remedy = "Run it again, with `--set max_epochs=N` to end sooner";
            return Err(Error::new("training was interrupted, and wrote no model", remedy));
        }
        Ok(())
    });
    bar.finish_and_clear();
    let (model, training) = trained?;
    model.save(out).map(|()| training)
}

fn show(bar: &ProgressBar, progress: Progress) {
    match progress {
        Progress::Started { parameters, train_clips, val_clips, batches, target } => {
            let parameters = count(parameters);
            info!(
                "Training {parameters} parameters on {target}, with {train_clips} clips and {val_clips} to validate"
            );
            bar.set_length(batches as u64);
        }
        Progress::Batch { epoch, done } => {
            bar.set_prefix(format!("epoch {epoch:2}"));
            bar.set_position(done as u64);
        }
        Progress::Epoch { epoch, loss, val_top1, best_epoch } => {
            let state = format!("loss {loss:.3}, val {val_top1:.1}%, best epoch {best_epoch}");
            // Where there is no bar, as in a job's log, each epoch gets a line.
            if bar.is_hidden() {
                info!("epoch {epoch}: {state}");
            }
            bar.set_message(state);
        }
    }
}
