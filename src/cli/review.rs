//! `forelook review` serves the page on which a user goes back and forth in a stored stream, and sees
//! what one or two models said there. This file holds its flags.

use std::path::PathBuf;

use forelook_core::Model;

use super::flags::{BackboneFlags, ComputeFlags, ServingFlags, VARIANT_FLAGS};
use super::signals::stop_on_signal;
use super::stored::StoredSource;
use crate::review::{self, Plan};
use crate::{Error, Result};

const MAX_MODELS: usize = 2;

#[derive(clap::Args)]
#[command(mut_args(|flag| {
    let is_for_training = VARIANT_FLAGS.contains(&flag.get_id().as_str());
    flag.hide(is_for_training)
}))]
pub struct Args {
    /// A recording, a video, a folder of frames or a dataset folder
    source: PathBuf,

    /// A model from `forelook train`. Give a second to compare the two
    #[arg(long, required = true, conflicts_with_all = VARIANT_FLAGS)]
    model: Vec<PathBuf>,

    /// The true actions, as a labels.csv. A dataset folder has its own
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,

    #[command(flatten)]
    backbone: BackboneFlags,

    #[command(flatten)]
    serving: ServingFlags,

    #[command(flatten)]
    compute: ComputeFlags,
}

pub fn execute(args: &Args) -> Result<()> {
    if args.model.len() > MAX_MODELS {
        let cause = format!("there are {} models", args.model.len());
        return Err(Error::new(cause, "Give --model once or twice").into_usage());
    }
    let models = args.model.iter().map(Model::load).collect::<Result<Vec<_>>>()?;
    let (compute, stop) = (args.compute.compute(), stop_on_signal()?);
    let source = StoredSource {
        path: &args.source,
        labels: args.labels.as_deref(),
        backbone: &args.backbone,
        compute: &compute,
        stop: &stop,
    };
    let plan = Plan {
        stored: source.open_as(source.kind(), &models.iter().collect::<Vec<_>>())?,
        source: args.source.clone(),
        models: args.model.iter().cloned().zip(models).collect(),
        fps: args.backbone.fps,
        compute,
        serving: args.serving.serving(true),
    };
    review::run(plan, stop)
}
