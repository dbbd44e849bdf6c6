//! `forelook teach` serves the page on which a user records, labels and trains a task of their own.
//! This file holds its flags, and chooses the backbone that suits the dataset folder.

use std::path::PathBuf;

use forelook_core::features::DEFAULT_BACKBONE;

use super::flags::{BackboneFlags, DeviceFlags, RecipeFlags, ServingFlags};
use super::signals::stop_on_signal;
use crate::dataset::Manifest;
use crate::pipeline::source::Speed;
use crate::teach::{self, Plan};
use crate::video::Location;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A camera (0, /dev/video0), browser: for a phone's or a laptop's, a URL, gst:LAUNCH-STRING, a
    /// video to play as if it were one, or scene:0 to practise on a drawn scene
    source: PathBuf,

    /// The dataset folder to fill. It is made if need be, and may hold videos and labels already
    #[arg(long, value_name = "DIR")]
    data: PathBuf,

    /// Times real time, for a source that is not live
    #[arg(long, value_name = "N")]
    speed: Option<Speed>,

    #[command(flatten)]
    recipe: RecipeFlags,

    #[command(flatten)]
    backbone: BackboneFlags,

    #[command(flatten)]
    serving: ServingFlags,

    #[command(flatten)]
    device: DeviceFlags,
}

pub fn execute(args: &Args) -> Result<()> {
    let compute = args.device.compute();
    let plan = Plan {
        source: Location::parse(&args.source)?,
        data: args.data.clone(),
        recipe: args.recipe.load_to_train()?,
        speed: args.speed,
        fps: args.backbone.fps,
        compute: compute.clone(),
        serving: args.serving.serving(true),
    };
    let backbone = |manifest: Option<&Manifest>, fetch| match manifest.map(Manifest::made_by) {
        Some(Some(own)) if own.preprocessing.is_some() => {
            args.backbone.load_as(&own, &compute, fetch)
        }
        Some(_) => {
            let cause = "its features are from outside Forelook, so new takes could not join them";
            Err(Error::new(cause, "Give a new folder").in_file(&args.data))
        }
        None => args.backbone.load(DEFAULT_BACKBONE, &compute, fetch),
    };
    teach::run(plan, backbone, stop_on_signal()?)
}
