//! `forelook train` trains a model on a dataset folder and saves it. This file holds its flags and
//! its report, and the training itself is in `crate::train`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::data::DataFlag;
use super::extract::inputs_of;
use super::flags::{BackboneFlags, CheckpointFlag, DeviceFlags, RecipeFlags};
use super::meter::{RESUMES, metered};
use super::output::Format;
use super::signals::stop_on_signal;
use crate::Result;
use crate::dataset::Dataset;
use crate::files::atomic;
use crate::stop::Stop;
use crate::train::{Examples, Saving, Trainer, Training};
use crate::wording::several;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataFlag,

    /// Where to write the model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,

    #[command(flatten)]
    recipe: RecipeFlags,

    /// Seeds the first weights, the order of clips, augmentation and dropout
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    checkpoints: CheckpointFlag,

    #[command(flatten)]
    backbone: BackboneFlags,

    #[command(flatten)]
    device: DeviceFlags,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "training")]
pub struct Report {
    model: String,
    #[serde(flatten)]
    training: Training,
}

pub fn report(args: &Args, stop: &Stop) -> Result<Report> {
    let trainer = Trainer::new(args.recipe.load_to_train()?, args.seed, args.device.compute())?;
    // The output is checked before the long work of extraction, and again
    // once the inputs are known.
    atomic::check_writable(&args.out, [])?;
    let dataset =
        args.data.to_train(trainer.recipe(), &args.backbone, &args.device.compute(), stop)?;
    let inputs = inputs_of(args.data.path(), &dataset);
    atomic::check_writable(
        &args.out,
        inputs.iter().map(PathBuf::as_path).chain([Path::new(args.recipe.config())]),
    )?;
    let saving = Saving { model: &args.out, checkpoint_every: args.checkpoints.every() };
    let training = train_and_save(&trainer, &dataset, saving, stop)?;
    Ok(Report { model: args.out.display().to_string(), training })
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let Report { model, training } = report(args, &stop_on_signal()?)?;
    let Training { best_epoch, epochs, segments_left_out, .. } = training;
    let kept = match training.settings.network.encoder {
        true => ("Kept", format!("epoch {best_epoch} of {epochs}")),
        false => ("Encoder", "none: the memory and the follower make every prediction".to_owned()),
    };
    let mut rows = vec![
        ("Model", model.clone()),
        kept,
        (
            "Left out",
            format!("{} with no usable frame in the window", several(segments_left_out, "segment")),
        ),
    ];
    if let Some(calibration) = &training.calibration {
        let each = training.settings.decoding.lambda_grid.iter().zip(&calibration.top1);
        let each: Vec<_> = each.map(|(lambda, top1)| format!("{top1:.1}% at {lambda}")).collect();
        rows.push(("Lambda", format!("{}, from {}", calibration.lambda, each.join(", "))));
    }
    if let Some(validation) = &training.validation {
        rows.extend([
            ("Protocol", validation.protocol.to_string()),
            ("Guessing", validation.fixed_guess.to_string()),
            ("Validation", validation.to_string()),
        ]);
    }
    format.print(&Report { model, training }, &rows)
}

pub fn train_and_save(
    trainer: &Trainer,
    dataset: &Dataset,
    saving: Saving,
    stop: &Stop,
) -> Result<Training> {
    metered(stop, ["training", RESUMES], |observer| {
        trainer.train(&Examples::load(dataset, trainer.recipe(), observer)?, saving, observer)
    })
}
