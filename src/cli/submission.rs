//! `forelook submission` writes a model's predictions as the JSON file that the EPIC-KITCHENS-100
//! anticipation challenge takes. It predicts the challenge's test rows, or the public validation
//! rows.

use std::path::PathBuf;

use forelook_core::Model;

use super::flags::ComputeFlags;
use super::meter::{STARTS_AFRESH, metered};
use super::output::Format;
use super::signals::stop_on_signal;
use crate::dataset::{Dataset, LABELS_FILE, Split};
use crate::evaluate::submission::{self, Levels};
use crate::evaluate::{Runner, Task};
use crate::files::{atomic, has_extension};
use crate::wording::several;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// EPIC-KITCHENS-100, from `forelook import`
    #[arg(long, value_name = "DIR")]
    data: PathBuf,

    /// A model that was trained on it
    #[arg(long)]
    model: PathBuf,

    /// Where to write the JSON. To send it, name it test.json and zip it yourself
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Your supervision levels on the challenge's scale, each 0 to 5: pretraining, labels and data
    #[arg(long, value_name = "PT,TL,TD", value_parser = parse_levels)]
    sls: Levels,

    /// Predict the public validation rows, in place of the challenge's test rows
    #[arg(long)]
    validation: bool,

    #[command(flatten)]
    compute: ComputeFlags,
}

fn parse_levels(text: &str) -> Result<Levels, &'static str> {
    let levels = text.split(',').map(|level| level.trim().parse().ok().filter(|level| *level <= 5));
    let levels = levels.collect::<Option<Vec<u8>>>().and_then(|all| all.try_into().ok());
    levels.ok_or("give three numbers from 0 to 5, such as 2,3,3")
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    if has_extension(&args.out, &["zip"]) {
        return Err(Error::new("--out is written as JSON", "Name it test.json, and then zip it")
            .into_usage());
    }
    let (model, compute, stop) =
        (&Model::load(&args.model)?, &args.compute.compute(), stop_on_signal()?);
    let dataset = &if args.validation {
        Dataset::open(&args.data)?
    } else {
        Dataset::open_unlabelled(&args.data)?
    };
    let labels = args.data.join(LABELS_FILE);
    atomic::check_writable(&args.out, dataset.files().chain([&*args.model, &labels]))?;
    let task = Task::of_model(model, dataset).map_err(|error| error.in_file(&args.data))?;
    let wanted: Vec<_> = dataset
        .segments
        .iter()
        .filter(|segment| !args.validation || segment.split == Some(Split::Test))
        .collect();
    let submitted = metered(&stop, ["the submission", STARTS_AFRESH], |observer| {
        let runner = Runner { model, compute, observer };
        submission::write(runner, dataset, &wanted, task.sampling, args.sls, &args.out)
    })?;
    let too_early = several(submitted.segments_without_frames, "segment");
    let rows = [
        (
            "Submission",
            format!("{}, with {}", args.out.display(), several(submitted.segments, "segment")),
        ),
        ("Too early", format!("{too_early} with no frame before the cutoff, given equal scores")),
    ];
    format.print(&submitted, &rows)
}
