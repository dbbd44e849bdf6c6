//! A benchmark's results, as JSON and as text.

use serde::Serialize;

use super::Video;
use super::machine::Machine;
use super::search::Search;
use crate::encoder::Description;
use crate::model::Shape;
use crate::pipeline::{ByStage, Counts, Distribution, Percentiles};
use crate::report::table::Table;
use crate::video::FrameSize;

#[derive(Serialize)]
#[serde(tag = "type", rename = "bench")]
pub struct Report {
    pub model: String,
    pub parameters: usize,
    pub shape: Shape,
    pub machine: Machine,
    pub video: Option<VideoFacts>,
    pub rate_hz: Option<f64>,
    /// From one feature row to its decoded prediction, with no backbone or queues.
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

#[derive(Serialize)]
pub struct Trial {
    pub compute: Description,
    pub streams: usize,
    /// From when a frame was due to its decoded prediction, through the threads.
    pub latency_ms: Option<Distribution>,
    pub stages_ms: ByStage<Distribution>,
    /// This and the next are absent with a single prediction.
    pub predictions_per_s: Option<f64>,
    pub cpu_ms_per_prediction: Option<f64>,
    pub mean_batch: Option<f64>,
    #[serde(flatten)]
    pub counts: Counts,
    pub memory: Vec<MemorySample>,
    pub peak_resident_mb: Option<f64>,
}

#[derive(Serialize)]
pub struct MemorySample {
    pub after_frames: u64,
    pub resident_mb: f64,
}

impl Report {
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Self { machine: Machine { cpu, cores, architecture }, trial, .. } = self;
        let parameters = indicatif::HumanCount(self.parameters as u64);
        let pace = self.rate_hz.map_or("back to back".to_owned(), |rate| format!("at {rate} Hz"));
        let batches = trial
            .mean_batch
            .filter(|_| trial.streams > 1)
            .map(|it| format!(", in batches of {it:.1}"));
        let rate = trial.predictions_per_s.map(|rate| format!("{rate:.1} a second: "));
        let sizes = trial
            .memory
            .iter()
            .map(|at| format!("{:.0} MB after {} steps", at.resident_mb, at.after_frames));
        let sizes = Vec::from_iter(
            sizes.chain(trial.peak_resident_mb.map(|mb| format!("{mb:.0} MB at its peak"))),
        );
        let video = self.video.as_ref();
        let facts = [
            (
                "Machine",
                Some(format!("{}, cores: {cores}", cpu.as_deref().unwrap_or(architecture))),
            ),
            ("Model", Some(format!("{}, {parameters} parameters", self.model))),
            (
                "Input",
                Some(video.map_or("random features".to_owned(), |video| video.source.clone())),
            ),
            ("Backbone", video.map(VideoFacts::backbone)),
            ("Encoder", Some(trial.compute.to_string())),
            (
                "Limit",
                self.step_floor_ms.map(|floor_ms| {
                    let share = 100.0 * floor_ms / self.step_ms.percentiles.p50;
                    format!("a step runs at {share:.0}% of what the cores can multiply")
                }),
            ),
            ("Search", self.search.as_ref().map(verdict)),
            ("Streams", Some(format!("{}, {pace}{}", trial.streams, batches.unwrap_or_default()))),
            ("Throughput", Some(format!("{}{}", rate.unwrap_or_default(), trial.counts))),
            ("CPU time", trial.cpu_ms_per_prediction.map(|ms| format!("{ms:.2} ms a prediction"))),
            ("Memory", (!sizes.is_empty()).then(|| sizes.join(", "))),
        ];
        facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
    }

    /// The whole path, its stages in order, and the step alone.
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
