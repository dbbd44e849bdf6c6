//! `forelook study` trains and scores every method of the paper on one dataset, and writes its
//! tables and charts. This file holds and checks its flags, and the study itself is in
//! `crate::study`.

use std::path::PathBuf;

use serde_json::json;

use super::camera_suite::{CameraSuite, CameraSuiteFlag};
use super::data::DataFlag;
use super::flags::{BackboneFlags, CheckpointFlag, DeviceFlags, RecipeFlags};
use super::meter::{Logged, RESUMES, metered, metered_with};
use super::output::Format;
use super::signals::stop_on_signal;
use crate::shard::Shard;
use crate::study::{Folder, Study, VARIED_KEYS, report};
use crate::text::printable;
use crate::train::Trainer;
use crate::wording::several;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataFlag,

    /// A folder for the models and reports. A study that was begun there is resumed
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    recipe: RecipeFlags,

    /// Each method is trained once with each of these
    #[arg(long, value_name = "N,N", value_delimiter = ',', default_value = "0,1,2")]
    seeds: Vec<u64>,

    /// Add your own method as a row, from its predictions for the clips of `forelook export`.
    /// Repeat a name for each of its seeds
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_row)]
    predictions: Vec<(String, PathBuf)>,

    /// Do only every Nth run, starting from the Ith, which counts from 0. The same command without
    /// this then writes the reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    #[command(flatten)]
    camera_suite: CameraSuiteFlag,

    #[command(flatten)]
    checkpoints: CheckpointFlag,

    #[command(flatten)]
    backbone: BackboneFlags,

    #[command(flatten)]
    device: DeviceFlags,
}

fn parse_row(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts =
        text.split_once('=').filter(|(name, file)| !name.trim().is_empty() && !file.is_empty());
    parts
        .map(|(name, file)| (name.trim().to_owned(), file.into()))
        .ok_or("write it like Mine=predictions.csv")
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    args.check()?;
    let (recipe, compute) =
        (&Folder::recipe_for(&args.out, args.recipe.load()?)?, &args.device.compute());
    if !recipe.network.encoder {
        let cause = "a study compares ways to train an encoder, and this recipe has none";
        return Err(Error::new(cause, "Give --config another").into_usage());
    }
    // A build or a device that cannot train is refused before the long work of extraction.
    Trainer::new(recipe.clone(), 0, compute.clone())?;
    let stop = stop_on_signal()?;
    let dataset = &args.data.to_train(recipe, &args.backbone, compute, &stop)?;

    let mut outside = Vec::<(String, Vec<PathBuf>)>::new();
    for (name, file) in args.predictions.iter().cloned() {
        match outside.iter_mut().find(|(known, _)| *known == name) {
            Some((_, files)) => files.push(file),
            None => outside.push((name, vec![file])),
        }
    }
    let folder = args.data.path().canonicalize().unwrap_or_default();
    let Args { camera_suite: flag, data, backbone, .. } = args;
    let camera_suite = CameraSuite { flag, data, backbone, compute };
    let study = Study {
        dataset,
        name: folder.file_name().unwrap_or_default().display().to_string(),
        recipe,
        changes: &args.recipe.set,
        seeds: &args.seeds,
        outside: &outside,
        play_videos: &|model, clips, how, observer| camera_suite.play(model, clips, how, observer),
        compute,
        checkpoint_every: args.checkpoints.every(),
    };
    if let Some(shard) = args.shard {
        let runs =
            metered(&stop, ["the study", RESUMES], |it| study.run_shard(&args.out, shard, it))?;
        let rows =
            [("Done", several(runs, "run")), ("Next", "the same command without --shard".into())];
        return format.print(&json!({"type": "study_shard", "runs": runs}), &rows);
    }
    let results =
        metered_with(Logged::AlsoAtEachStage, &stop, ["the study", RESUMES], |observer| {
            study.run(&args.out, observer)
        })?;
    let page = printable(&args.out.join(report::HTML_FILE).display().to_string());
    format.print_text(&results, || {
        format!("{}\nThe charts and the other tables are in {page}\n", report::text(&results))
    })
}

impl Args {
    fn check(&self) -> Result<()> {
        let mut keys = self.recipe.set.iter().filter_map(|change| change.split('=').next());
        if let Some(key) = keys.find(|key| VARIED_KEYS.contains(&key.trim())) {
            let cause = format!("a study tries `{key}` both on and off");
            return Err(Error::new(cause, "Leave it out of --set").into_usage());
        }
        match self.seeds.iter().enumerate().find(|(at, seed)| self.seeds[..*at].contains(seed)) {
            Some((_, seed)) => {
                Err(Error::new(format!("--seeds repeats {seed}"), "Give each once").into_usage())
            }
            None => Ok(()),
        }
    }
}
