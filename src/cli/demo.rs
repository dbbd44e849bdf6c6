//! `forelook demo` shows the whole product with no camera, dataset or download. It draws synthetic
//! videos, trains a small model on them, and streams a new one with faults injected.

use std::io::{IsTerminal, stdout};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forelook_core::compute::Compute;
use forelook_core::features::Backbone;
use tracing::info;

use super::flags::{DeviceFlags, ServingFlags};
use super::output::Format;
use super::signals::stop_on_signal;
use super::{extract, train};
use crate::corruption::Scheduled;
use crate::dataset::{Dataset, Footage, labels_in};
use crate::extract::Extraction;
use crate::pipeline::source::{Settings, Speed};
use crate::recipe::Recipe;
use crate::run::{self, Outputs, Plan};
use crate::scene::{LONGEST_TAKE_S, Take};
use crate::stop::Stop;
use crate::train::{Saving, Trainer};
use crate::video::Location;
use crate::{Error, Result, progress, synthetic};

/// The streamed take is the demo's test, so none is held out.
const RECIPE_CHANGES: [&str; 1] = ["test_fraction=0"];
/// The streamed take is drawn from this seed, which no training take has.
const UNSEEN_SEED: u64 = 100;
const SHORT_TAKE_S: u32 = 40;
/// The faults are injected in this order, one in each period, and then repeat.
const FAULTS: [&str; 4] = ["occlusion", "motion-blur", "mask", "overexposure"];
const FAULT_PERIOD_S: f64 = 9.0;
const FAULT_S: f64 = 2.5;

#[derive(clap::Args)]
pub struct Args {
    /// Keep the dataset, the model, and a recording with its labels in this new folder, to try other commands on
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// How long to stream. By default until Ctrl-C on a terminal, and 40 with none or with --out
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=LONGEST_TAKE_S as i64))]
    seconds: Option<u32>,

    /// Times real time, or max
    #[arg(long, value_name = "N|max", default_value = "1")]
    speed: Speed,

    #[command(flatten)]
    serving: ServingFlags,

    #[command(flatten)]
    device: DeviceFlags,
}

pub fn execute(args: Args, format: Format) -> Result<()> {
    let recipe = Recipe::load(Recipe::DEFAULT, &RECIPE_CHANGES.map(str::to_owned))?;
    // So small a model gains little from a second thread, and on a busy machine loses much.
    let threads = args.device.threads.or(Some(NonZeroU16::MIN));
    let trainer = Trainer::new(recipe, 0, Compute { threads, ..args.device.compute() })?;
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
        "The demo's scene is synthetic: it shows the engine at work, not its accuracy on real video."
    );
    let model = folder.join("model.safetensors");
    match draw_and_train(&trainer, folder, &model, &stop) {
        Err(_) if stop.is_requested() => return Ok(()),
        trained => trained?,
    }

    let is_endless = stdout().is_terminal() && args.out.is_none() && args.speed != Speed::Max;
    let seconds =
        args.seconds.unwrap_or(if is_endless { LONGEST_TAKE_S as u32 } else { SHORT_TAKE_S });
    info!(
        "Streaming a take that the model has not seen, with faults coming and going. Ctrl-C stops it."
    );
    let settings =
        Settings { speed: Some(args.speed), faults: faults(seconds)?, ..Settings::default() };
    let record = args.out.as_ref().map(|folder| folder.join("take.mcap"));
    if let Some(folder) = &args.out {
        let take = Take { seed: UNSEEN_SEED, duration_s: seconds.into() };
        synthetic::write_labels(
            &folder.join("take.csv"),
            [(Location::Scene(take).to_string(), take)],
        )?;
    }
    let dashboard = args.serving.serving(true);
    let plan = Plan {
        sources: vec![(format!("scene:{UNSEEN_SEED}:{seconds}").into(), settings)],
        model,
        backbone: None,
        compute: args.device.compute(),
        batch_wait: Default::default(),
        outputs: Outputs { keep_video: record.is_some(), record, dashboard, ..Outputs::default() },
    };
    run::run(plan, format.sink(), || Ok(stop))
}

/// Draws the training videos, and then takes the same steps as for a user's own.
fn draw_and_train(trainer: &Trainer, folder: &Path, model: &Path, stop: &Stop) -> Result<()> {
    info!("Drawing {} takes to train on", synthetic::TAKES);
    let bar = progress::bar("{bar:20.cyan/blue} {pos}/{len}");
    bar.set_length(synthetic::TAKES);
    synthetic::write(folder, &|| {
        bar.inc(1);
        stop.check("the demo was interrupted", "Run it again")
    })?;
    drop(bar);

    let backbone = &Arc::new(Backbone::thumbnail(None)?);
    let rate_hz = trainer.recipe().clips.step_s.recip();
    let extraction = Extraction::new(backbone, rate_hz, None, trainer.compute())?;
    extract::with_progress(
        &extraction,
        &Footage::labelled(folder, &labels_in(folder)?)?,
        folder,
        stop,
    )?;
    let saving = Saving { model, checkpoint_every: Saving::USUAL_INTERVAL };
    let training = train::train_and_save(trainer, &Dataset::open(folder)?, saving, stop)?;
    if let Some(validation) = training.validation {
        info!("Trained to {:.0}% top-1 on synthetic validation clips.", validation.top1);
    }
    Ok(())
}

fn faults(seconds: u32) -> Result<Vec<Scheduled>> {
    let starts_s = (1..).map(|period| f64::from(period) * FAULT_PERIOD_S - 2.0);
    let all = starts_s
        .take_while(|start_s| start_s + FAULT_S < f64::from(seconds))
        .zip(FAULTS.iter().cycle());
    all.map(|(start_s, fault)| {
        Ok(Scheduled { fault: fault.parse()?, during_s: start_s..start_s + FAULT_S })
    })
    .collect()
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
