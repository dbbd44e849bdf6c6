//! `forelook eval`.

use std::path::PathBuf;

use super::extract::{extracted_dataset, inputs_of};
use super::flags::ComputeFlags;
use super::output::{Format, Row, several};
use super::signals::stop_on_signal;
use crate::corruption::{Severity, Suite};
use crate::dataset::{Dataset, Footage, Split};
use crate::files::{atomic, progress};
use crate::model::Model;
use crate::offline::evaluate::{Evaluation, Report, to_csv};
use crate::pipeline::source::parse_rate;
use crate::video::backbone::Backbone;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with labels.csv, and videos/ or features/
    #[arg(long, value_name = "DIR")]
    data: PathBuf,

    /// A model from `forelook train`
    #[arg(long)]
    model: PathBuf,

    /// train, val or test
    #[arg(long, default_value = "test")]
    split: Split,

    /// The corruptions' strength: low, medium or high
    #[arg(long, default_value = "high")]
    severity: Severity,

    /// Seeds the corruptions
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Also write the figures here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Write a row for each clip and condition here
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// The model's backbone, if its file has moved or the model names none
    #[arg(long, value_name = "NAME|PATH", help_heading = "Videos")]
    backbone: Option<String>,

    /// The rate of any video that is a folder of frames
    #[arg(long, value_parser = parse_rate, help_heading = "Videos")]
    fps: Option<f64>,

    #[command(flatten)]
    compute: ComputeFlags,
}

pub fn execute(args: &Args, format: Format) -> Result<()> {
    let (model, compute, stop) =
        (&Model::load(&args.model)?, args.compute.compute(), stop_on_signal()?);
    if args.json.is_some() && args.json == args.csv {
        return Err(Error::new("--json and --csv name one file", "Give each its own").into_usage());
    }
    let dataset = &if Footage::is_all_there_is(&args.data) || args.backbone.is_some() {
        let trained = model.metadata.extractor.as_ref();
        let backbone = || Backbone::of(trained, args.backbone.as_deref(), &compute);
        extracted_dataset(&args.data, backbone, model.step_s(), args.fps, &stop)?
    } else {
        Dataset::open(&args.data)?
    };
    let inputs = [inputs_of(&args.data, dataset), vec![args.model.clone()]].concat();
    for path in args.json.iter().chain(&args.csv) {
        atomic::check_writable(path, inputs.iter().map(PathBuf::as_path))?;
    }

    let suite = Suite { seed: args.seed, severity: args.severity };
    let evaluation = Evaluation { model, dataset, split: args.split, suite };
    let bar = progress::bar("{bar:20.cyan/blue} {pos} of {len} clips");
    let show = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        stop.check("evaluation was interrupted", "Run it again")
    };
    let scored = evaluation.run(&compute, &show).map_err(|error| error.in_file(&args.data))?;
    drop(bar);

    let report = Report::new(&evaluation, &scored);
    if let Some(path) = &args.json {
        atomic::write(path, &serde_json::to_vec_pretty(&report).map_err(Error::bug)?)?;
    }
    if let Some(path) = &args.csv {
        atomic::write(path, &to_csv(&scored)?)?;
    }
    format.print(&report, &rows(&report))
}

fn rows(report: &Report) -> Vec<Row> {
    let span = |interval: Option<[f64; 2]>| {
        interval.map_or("-".to_owned(), |[low, high]| format!("{low:.1} to {high:.1}"))
    };
    let Report { split, segments_left_out, clips_unknown, suite, .. } = report;
    let (clips, videos) = (several(report.clips, "clip"), several(report.videos, "video"));
    let mut rows = vec![
        ("Split", format!("{}: {clips} of {videos}, at {} severity", split.name(), suite.severity)),
        (
            "Left out",
            format!("{} with no frame before the cutoff", several(*segments_left_out, "segment")),
        ),
        (
            "Unknown",
            format!(
                "{} with a verb or noun new to the model, as misses",
                several(*clips_unknown, "clip")
            ),
        ),
        ("", String::new()),
        ("", "top-1    95% interval  top-5  recall@5   verb   noun  TRS AUROC".to_owned()),
    ];
    rows.extend(report.conditions.iter().map(|(name, it)| {
        let auroc = it.trs_auroc.map_or("-".to_owned(), |auroc| format!("{auroc:.2}"));
        let (action, interval) = (&it.action, span(it.top1_interval));
        let (top1, top5, recall) = (action.top1, action.top5, action.mean_top5_recall);
        let (verb, noun) = (it.verb.top1, it.noun.top1);
        (*name, format!("{top1:5.1}  {interval:>14}  {top5:5.1}  {recall:8.1}  {verb:5.1}  {noun:5.1}  {auroc:>9}"))
    }));
    rows.extend([
        ("", String::new()),
        ("AvgC", format!("{:5.1}  {:>14}", report.avgc, span(report.avgc_interval))),
        ("RR", report.rr.map_or("    -".to_owned(), |rr| format!("{rr:5.1}"))),
    ]);
    rows
}
