//! `forelook eval` scores a model, or a file of another method's predictions, on one split of a
//! dataset. It scores the clips clean and under each corruption, and can also play whole recordings
//! as streams. A recording or a single video, with its labels, can stand in for the dataset.

use std::path::PathBuf;
use std::slice;

use forelook_core::Model;

use super::camera_suite::{CameraSuite, CameraSuiteFlag};
use super::data::DataFlag;
use super::extract::inputs_of;
use super::flags::{BackboneFlags, ComputeFlags, RecipeFlags, TrialFlags, require_apart_from_json};
use super::meter::{STARTS_AFRESH, metered};
use super::output::Format;
use super::scores;
use super::signals::stop_on_signal;
use super::stored::StoredSource;
use crate::evaluate::{self, Report, Runner, Task, Trial, camera, outside, streaming};
use crate::files::atomic;
use crate::pipeline::source::parse_precision;
use crate::review::Kind;
use crate::stop::Stop;
use crate::{Error, Result};

const MAX_LATENCY_MS: f64 = 1e7;

#[derive(clap::Args)]
#[command(mut_arg("data", |flag| flag.value_name("PATH").help("A dataset folder; or a recording or a video, with --labels")))]
pub struct Args {
    #[command(flatten)]
    data: DataFlag,

    /// A model from `forelook train`
    #[arg(long, required_unless_present = "predictions", conflicts_with_all = ["config", "set"], conflicts_with_all = super::flags::VARIANT_FLAGS)]
    model: Option<PathBuf>,

    /// The true actions of a recording or a video, or others for a dataset folder
    #[arg(long, value_name = "FILE", conflicts_with = "predictions")]
    labels: Option<PathBuf>,

    #[command(flatten)]
    trial: TrialFlags,

    #[command(flatten)]
    camera_suite: CameraSuiteFlag,

    /// Also write the figures here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Write a row for each clip and condition here
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Play whole recordings, and score each action by the latest prediction that was finished in time
    #[arg(long, help_heading = "Streaming")]
    streaming: bool,

    /// Count each prediction as taking this long, in place of the time measured without a backbone
    #[arg(long, value_name = "MS", requires = "streaming", value_parser = parse_latency, help_heading = "Streaming")]
    latency_ms: Option<f64>,

    /// Join each recording after this share of it, from 0 to 0.9, and score only the actions from there
    #[arg(long, value_name = "SHARE", requires = "streaming", value_parser = parse_share, help_heading = "Streaming")]
    join_at: Option<f64>,

    /// Score announcements at this precision; by default at 0.8, if the model can reach that
    #[arg(long, value_name = "PRECISION", requires = "streaming", value_parser = parse_precision, help_heading = "Streaming")]
    announce: Option<f64>,

    /// Score this CSV of predictions for the clips of `forelook export`, in place of a model
    #[arg(long, value_name = "FILE", conflicts_with_all = ["model", "streaming"], help_heading = "Your own method")]
    predictions: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Your own method")]
    recipe: RecipeFlags,

    #[command(flatten)]
    backbone: BackboneFlags,

    #[command(flatten)]
    compute: ComputeFlags,
}

fn parse_latency(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|ms| (0.0..=MAX_LATENCY_MS).contains(ms))
        .ok_or("give milliseconds, 0 or more")
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=0.9).contains(share))
        .ok_or("give a share from 0 to 0.9")
}

impl Args {
    fn playing(&self, model: &Model) -> streaming::Playing {
        if !self.streaming {
            return streaming::Playing::instant(model);
        }
        let asked = self.announce.unwrap_or(streaming::USUAL_PRECISION);
        let reached = model.announcing(asked);
        if let Some(error) = reached.as_ref().err().filter(|_| self.announce.is_some()) {
            tracing::warn!("no announcements are scored: {error}");
        }
        streaming::Playing {
            latency_s: self.latency_ms.map(|ms| ms / 1e3),
            unseen: self.join_at.unwrap_or(0.0),
            announce: reached.is_ok().then_some(asked),
        }
    }
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let report = report(args, stop_on_signal()?)?;
    format.print_text(&report, || scores::text(&report))
}

pub fn report(args: &Args, stop: Stop) -> Result<Report> {
    let model = args.model.as_ref().map(Model::load).transpose()?;
    let compute = &args.compute.compute();
    require_apart_from_json(&args.json, "--csv", &args.csv)?;
    let (path, labels, backbone) = (args.data.path(), args.labels.as_deref(), &args.backbone);
    let source = StoredSource { path, labels, backbone, compute, stop: &stop };
    let kind = if model.is_some() && path.exists() { source.kind() } else { Kind::Folder };
    if kind != Kind::Folder && labels.is_none() {
        let remedy = "Give a dataset folder, or add --labels FILE for a recording or a video";
        return Err(Error::new("it is not a folder with labels", remedy).in_file(path));
    }
    let (dataset, task);
    if let Some(model) = &model {
        let mut stored = source.open_as(kind, &[model])?;
        stored.damage.map_or(Ok(()), Err)?;
        dataset = stored.datasets.remove(0).0;
        task = Task::of_model(model, &dataset).map_err(|error| error.in_file(args.data.path()))?;
    } else {
        let recipe = args.recipe.load()?;
        dataset = args.data.for_recipe(&recipe, &args.backbone, compute, &stop)?;
        task = Task::of_recipe(&recipe, &dataset);
    }
    let inputs = inputs_of(args.data.path(), &dataset);
    let inputs = inputs.iter().chain(&args.model).chain(&args.predictions).map(PathBuf::as_path);
    let inputs = inputs.chain([path]);
    for path in args.json.iter().chain(&args.csv) {
        atomic::check_writable(path, inputs.clone().chain([args.recipe.config().as_ref()]))?;
    }

    let TrialFlags { split, severity, seed, .. } = args.trial;
    let report = metered(&stop, ["evaluation", STARTS_AFRESH], |observer| {
        let mut clips = match kind {
            Kind::Folder => task.clips(&dataset, split, observer)?,
            _ => task.clips_of(&dataset, &dataset.segments, observer)?,
        };
        if let Some(share) = args.join_at {
            streaming::leave_out_start(&mut clips, share)?;
        }
        let clips = &clips;
        let trial = &Trial { clips, conditions: &args.trial.conditions(), seed };
        let trained_on =
            model.as_ref().is_some_and(|model| evaluate::was_trained_on(model, clips, split));
        let (scored, timing) = match (&model, &args.predictions) {
            (Some(model), _) => {
                let runner = Runner { model, compute, observer };
                // Only a stream has a recording's resets of the memory, and its skipped steps.
                match args.streaming || kind == Kind::Recording {
                    true => streaming::score(runner, trial, args.playing(model))
                        .map(|(scored, timing)| (scored, Some(timing)))?,
                    false => (runner.score(trial)?, None),
                }
            }
            (None, Some(path)) => (outside::score(trial, severity, path)?, None),
            (None, None) => return Err(Error::bug("there is nothing to score")),
        };
        if let Some(path) = &args.csv {
            atomic::write(path, &evaluate::to_csv(trial, &scored)?)?;
        }
        let precision = model.as_ref().map(|_| compute.precision);
        let mut camera_suite = Vec::new();
        if let Some(model) = model.as_ref().filter(|_| trial.conditions.len() > 1) {
            let Args { camera_suite: flag, data, backbone, .. } = args;
            let suite = CameraSuite { flag, data, backbone, compute };
            let played = suite.play(model, clips, (severity, seed), observer)?;
            camera_suite = camera::score(slice::from_ref(model), &played, compute)?;
        }
        Ok(Report {
            camera_suite,
            streaming: timing,
            trained_on,
            precision,
            ..Report::new(trial, &scored, split, severity)
        })
    })?;
    if report.clips_unknown == Some(report.clips) {
        tracing::warn!("the model knows none of these actions. Check that it is of this dataset.");
    }
    if let Some(path) = &args.json {
        atomic::write_json(path, &report)?;
    }
    Ok(report)
}
