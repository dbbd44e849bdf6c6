//! `forelook doctor`.

use serde::Serialize;

use super::output::{Format, Row};
use crate::Result;
use crate::encoder::{Device, cores, cpu, torch};
use crate::video::{Survey, backbone, gst};
use crate::wording::several;

/// Each part is its findings, or why it is absent.
#[derive(Serialize)]
#[serde(tag = "type", rename = "doctor")]
struct Report {
    version: &'static str,
    cores: usize,
    instruction_sets: Vec<&'static str>,
    kernels: Vec<&'static str>,
    libtorch: Finding<&'static str>,
    cuda: Finding<usize>,
    backbones_downloaded: Vec<&'static str>,
    gstreamer: Finding<Survey>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Finding<T> {
    Found(T),
    Absent(String),
}

impl<T> Finding<T> {
    fn of(result: Result<T>) -> Self {
        result.map_or_else(|error| Self::Absent(error.to_string()), Self::Found)
    }

    fn text(&self, describe: impl Fn(&T) -> String) -> String {
        match self {
            Self::Found(found) => describe(found),
            Self::Absent(reason) => reason.clone(),
        }
    }
}

pub fn execute(format: Format) -> Result<()> {
    let gpus = (0..).take_while(|index| torch::find(Device::Cuda(*index)).is_ok()).count();
    let report = Report {
        version: env!("CARGO_PKG_VERSION"),
        cores: cores(),
        instruction_sets: cpu::instruction_sets(),
        kernels: cpu::kernels().iter().map(|kernel| kernel.name()).collect(),
        cuda: Finding::of(torch::find(Device::Cuda(0)).map(|_| gpus)),
        libtorch: Finding::of(torch::version()),
        backbones_downloaded: backbone::downloaded(),
        gstreamer: Finding::of(gst::survey()),
    };
    format.print(&report, &rows(&report))
}

fn rows(report: &Report) -> Vec<Row> {
    let list = |names: &[&str]| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    let mut rows = vec![
        ("Forelook", report.version.to_owned()),
        ("CPU", format!("{} cores; {}", report.cores, list(&report.instruction_sets))),
        ("Kernels", list(&report.kernels)),
        ("libtorch", report.libtorch.text(ToString::to_string)),
        ("CUDA", report.cuda.text(|gpus| several(*gpus, "GPU"))),
        ("Backbones", format!("downloaded: {}", list(&report.backbones_downloaded))),
        ("GStreamer", report.gstreamer.text(|survey| survey.version.clone())),
    ];
    let Finding::Found(survey) = &report.gstreamer else { return rows };
    rows.extend(survey.plugins.iter().map(|plugins| match &*plugins.missing {
        [] => ("", format!("ok       {}", plugins.purpose)),
        missing => (
            "",
            format!(
                "MISSING  {}: no {}. Install {}",
                plugins.purpose,
                list(missing),
                plugins.package
            ),
        ),
    }));
    rows.extend(survey.cameras.iter().map(|it| ("Camera", format!("{}  {}", it.source, it.name))));
    rows.extend(survey.cameras.is_empty().then(|| ("Camera", "none found".to_owned())));
    rows
}
