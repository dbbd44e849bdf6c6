//! `forelook train`.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use serde::Serialize;
use tracing::info;

use super::extract::{extracted_dataset, inputs_of};
use super::flags::{BackboneFlags, DeviceFlags};
use super::output::{Format, count, several};
use super::signals::stop_on_signal;
use crate::Result;
use crate::dataset::{Dataset, Footage};
use crate::files::{atomic, progress};
use crate::offline::{Progress, Recipe, Trainer, Training};
use crate::pipeline::Stop;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with labels.csv, and videos/ or features/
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
    backbone: BackboneFlags,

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
    // Checked before the long work of extraction, and again when every input is known.
    atomic::check_writable(&args.out, [])?;
    let (step_s, stop) = (trainer.recipe().step_s, stop_on_signal()?);
    let dataset = if Footage::is_all_there_is(&args.data) || args.backbone.is_any_given() {
        trainer.check(&Dataset::outline(&args.data, step_s.recip())?)?;
        let backbone = || args.backbone.load(&args.device);
        extracted_dataset(&args.data, backbone, step_s, args.backbone.fps, &stop)?
    } else {
        Dataset::open(&args.data)?
    };
    let inputs = [inputs_of(&args.data, &dataset), vec![args.config.clone().into()]].concat();
    atomic::check_writable(&args.out, inputs.iter().map(PathBuf::as_path))?;
    let training = train_and_save(&trainer, &dataset, &args.out, &stop)?;
    let Training { best_epoch, epochs, val_top1, val_clips, segments_left_out, .. } = training;
    let model = args.out.display().to_string();
    let rows = [
        ("Model", model.clone()),
        ("Kept", format!("epoch {best_epoch} of {epochs}")),
        (
            "Validation",
            format!(
                "{val_top1:.1}% top-1 on {}, without the verb-noun graph",
                several(val_clips, "clean clip")
            ),
        ),
        (
            "Left out",
            format!("{} with no frame before the cutoff", several(segments_left_out, "segment")),
        ),
    ];
    format.print(&Report { model, training }, &rows)
}

pub fn train_and_save(
    trainer: &Trainer,
    dataset: &Dataset,
    out: &Path,
    stop: &Stop,
) -> Result<Training> {
    let bar = progress::bar("{prefix} {bar:20.cyan/blue} {elapsed:>3}  {wide_msg}");
    let trained = trainer.train(dataset, &mut |progress| {
        show(&bar, progress);
        let remedy = "Run it again, with `--set max_epochs=N` to end sooner";
        stop.check("training was interrupted, and wrote no model", remedy)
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
