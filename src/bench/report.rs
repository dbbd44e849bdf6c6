//! The report holds a benchmark's results. It is saved as JSON, and it words the facts and the
//! table that the terminal and the HTML page show.

use forelook_core::compute::Description;
use forelook_core::model::Shape;
use forelook_core::picture::FrameSize;
use serde::Serialize;

use super::Video;
use super::load::Load;
use super::machine::Machine;
use super::search::Search;
use super::trial::Trial;
use crate::pipeline::{Distribution, Percentiles};
use crate::report::table::Table;

#[derive(Serialize)]
#[serde(tag = "type", rename = "bench")]
pub struct Report {
    pub version: &'static str,
    pub model: String,
    pub parameters: usize,
    pub shape: Shape,
    pub machine: Machine,
    pub load: Option<Load>,
    pub interrupted: bool,
    pub video: Option<VideoFacts>,
    pub rate_hz: Option<f64>,
    pub batch_wait_ms: u128,
    /// The time from one feature row to its decoded prediction, with no backbone or queues.
    pub step_ms: Distribution,
    pub step_floor_ms: Option<f64>,
    #[serde(flatten)]
    pub trial: Trial,
    pub search: Option<Search>,
}

#[derive(Serialize)]
pub struct VideoFacts {
    source: String,
    backbone: String,
    frame_size: FrameSize,
    compute: Option<Description>,
}

impl VideoFacts {
    pub fn new(Video { location, backbone, .. }: &Video) -> Self {
        Self {
            source: location.to_string(),
            backbone: backbone.extractor.name.clone(),
            frame_size: backbone.frame_size(),
            compute: backbone.compute.clone(),
        }
    }
}

impl Report {
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let (Machine { cpu, cores, architecture }, trial) = (&self.machine, &self.trial);
        let (parameters, video) =
            (indicatif::HumanCount(self.parameters as u64), self.video.as_ref());
        let with_pixels =
            if video.is_some() { ", with decoding or drawing every frame" } else { "" };
        let facts = [
            ("Machine", Some(format!("{cores}-core {}", cpu.as_deref().unwrap_or(architecture)))),
            ("Load", self.load.map(Load::in_words)),
            ("Stopped", self.interrupted.then(|| "early, so this is of what had run".to_owned())),
            ("Model", Some(format!("{}, {parameters} parameters", self.model))),
            (
                "Input",
                Some(video.map_or("random features, so no backbone".to_owned(), |video| {
                    video.source.clone()
                })),
            ),
            ("Backbone", video.map(VideoFacts::backbone)),
            ("Encoder", Some(trial.compute.to_string())),
            ("Efficiency", self.efficiency().filter(|_| video.is_none())),
            ("Search", self.search.as_ref().map(verdict)),
            ("Streams", Some(self.streams())),
            ("Overload", self.overload()),
            (
                "Throughput",
                trial
                    .predictions_per_s
                    .map(|rate| format!("{rate:.1} predictions a second{with_pixels}")),
            ),
            (
                "CPU time",
                trial
                    .cpu_ms_per_prediction
                    .map(|ms| format!("{ms:.2} ms a prediction{with_pixels}")),
            ),
            ("Memory", self.memory()),
            (
                "Samples",
                self.distributions().any(|(_, times)| times.percentiles.count < 100).then(|| {
                    "in a row with under 100, p99 is only the maximum. Raise --frames".to_owned()
                }),
            ),
        ];
        facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        // Every stream has the same video, and so the same faults.
        let of_video = self.trial.warnings.first().cloned();
        [of_video, self.overload(), self.load.and_then(Load::warning)].into_iter().flatten()
    }

    pub fn overload(&self) -> Option<String> {
        let (counts, dropped) = (self.trial.counts, self.trial.counts.dropped.for_speed());
        let steps = counts.predictions + dropped;
        (self.trial.kept_up == Some(false)).then(|| match dropped {
            0 => "it ended behind its schedule. Raise --frames to see whether it drops steps"
                .to_owned(),
            _ => format!("{dropped} of {steps} steps were dropped, and latency is of the rest"),
        })
    }

    fn efficiency(&self) -> Option<String> {
        let percent = 100.0 * self.step_floor_ms? / self.step_ms.percentiles.p50;
        Some(format!(
            "a step reaches {percent:.0}% of the {} kernel's peak rate",
            self.trial.compute.kernel
        ))
    }

    fn streams(&self) -> String {
        let parts = [
            Some(self.trial.streams.to_string()),
            Some(self.rate_hz.map_or("back to back".to_owned(), |rate| format!("at {rate} Hz"))),
            self.trial
                .mean_batch
                .filter(|_| self.trial.streams > 1)
                .map(|mean| format!("in batches of {mean:.1}")),
            (self.batch_wait_ms > 0)
                .then(|| format!("waiting up to {} ms for a batch", self.batch_wait_ms)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn memory(&self) -> Option<String> {
        let sizes =
            self.trial.memory.iter().map(|sample| {
                format!("{:.0} MB at step {}", sample.resident_mb, sample.after_frames)
            });
        let peak = self.trial.peak_resident_mb.map(|mb| format!("{mb:.0} MB at its peak"));
        Some(sizes.chain(peak).collect::<Vec<_>>().join(", ")).filter(|sizes| !sizes.is_empty())
    }

    /// Lists the times of the whole path, of its stages in order, and of the step alone.
    pub fn distributions(&self) -> impl Iterator<Item = (&'static str, &Distribution)> {
        let whole = self.trial.latency_ms.iter().map(|latency| ("end to end", latency));
        let stages = self.trial.stages_ms.0.iter().map(|(name, times)| (*name, times));
        whole.chain(stages).chain([("step alone", &self.step_ms)])
    }

    pub fn table(&self) -> Table {
        let mut table =
            Table::new(["Milliseconds", "p50", "p90", "p99", "p99.9", "max", "samples"]);
        for (name, times) in self.distributions() {
            let Percentiles { count, p50, p90, p99, p999, max } = times.percentiles;
            let figures = [Some(p50), Some(p90), Some(p99), p999, Some(max)].map(milliseconds);
            table.push(name, figures.into_iter().chain([count.to_string()]));
        }
        table
    }
}

impl VideoFacts {
    fn backbone(&self) -> String {
        let on = self.compute.as_ref().map(|compute| format!(", on {compute}"));
        let FrameSize { width, height } = self.frame_size;
        format!("{} at {width}x{height}{}", self.backbone, on.unwrap_or_default())
    }
}

fn verdict(search: &Search) -> String {
    let terms = format!("a p99 of {} ms with no drop", search.p99_budget_ms);
    match search.most_streams {
        0 => format!("not even one stream keeps to {terms}"),
        1 => format!("one stream keeps to {terms}"),
        most if search.reached_limit => {
            format!("{most} streams, all that a run takes, keep to {terms}")
        }
        most => format!("{most} streams keep to {terms}"),
    }
}

pub fn milliseconds(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |ms| format!("{ms:.3}"))
}
