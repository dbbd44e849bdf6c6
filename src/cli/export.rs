//! `forelook export` writes the clips of a split as arrays, clean and corrupted. Another method can
//! predict on them, and `forelook eval --predictions` then scores it by the same rules.

use std::path::PathBuf;

use forelook_core::WINDOW;

use super::data::DataFlag;
use super::flags::{BackboneFlags, DeviceFlags, RecipeFlags, TrialFlags};
use super::meter::{STARTS_AFRESH, metered};
use super::output::Format;
use super::signals::stop_on_signal;
use crate::Result;
use crate::evaluate::{Task, Trial, export};
use crate::wording::several;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataFlag,

    /// A new folder, for an array of each condition's clips
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    trial: TrialFlags,

    #[command(flatten)]
    recipe: RecipeFlags,

    #[command(flatten)]
    backbone: BackboneFlags,

    #[command(flatten)]
    device: DeviceFlags,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let (recipe, stop) = (args.recipe.load()?, stop_on_signal()?);
    let dataset = args.data.for_recipe(&recipe, &args.backbone, &args.device.compute(), &stop)?;
    let TrialFlags { split, severity, seed, .. } = args.trial;
    let exported = metered(&stop, ["the export", STARTS_AFRESH], |observer| {
        let clips = &Task::of_recipe(&recipe, &dataset).clips(&dataset, split, observer)?;
        let trial = &Trial { clips, conditions: &args.trial.conditions(), seed };
        export::write(trial, split, severity, &args.out, observer)
    })?;
    let (clips, dim) = (exported.clips, exported.dim);
    let rows = [
        ("Folder", args.out.display().to_string()),
        (
            "Clips",
            format!(
                "{} of the {} split, with their ids in clips.csv",
                several(clips, "clip"),
                split.name()
            ),
        ),
        ("Arrays", format!("[{clips}, {WINDOW}, {dim}] for {}", exported.conditions.join(", "))),
        (
            "Next",
            "write a CSV of id,condition,verb,noun,p for `forelook eval --predictions`".to_owned(),
        ),
    ];
    format.print(&exported, &rows)
}
