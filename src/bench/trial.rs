//! A trial is one run of the whole pipeline with a given number of streams. It measures latency,
//! throughput, CPU time and memory, and whether the streams kept to their schedule.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, bounded};
use forelook_core::compute::{Backend, Description};
use parking_lot::Mutex;
use serde::Serialize;

use super::Bench;
use super::feeds::{RandomRows, Throttle, speed};
use super::machine::{MemorySample, cpu_time, peak_resident_mb};
use crate::Result;
use crate::pipeline::record::Record;
use crate::pipeline::sink::Sink;
use crate::pipeline::{ByStage, Counts, Distribution, Pipeline, Stream};
use crate::stop::Stop;

/// The start is put off by this much for each stream, so that no thread is still starting when the
/// first frame is due.
const START_DELAY: Duration = Duration::from_micros(500);

/// A short run can hide an overload in its queues, and then ends late by more than this factor.
const MOST_OVERRUN: f64 = 1.05;

#[derive(Serialize)]
pub struct Trial {
    pub compute: Description,
    pub streams: usize,
    /// The time from when a frame was due to its decoded prediction, through the threads.
    pub latency_ms: Option<Distribution>,
    pub stages_ms: ByStage<Distribution>,
    pub predictions_per_s: Option<f64>,
    pub cpu_ms_per_prediction: Option<f64>,
    /// Whether the run had no drop, and no backlog at the end. It is absent when steps run back to
    /// back.
    pub kept_up: Option<bool>,
    pub warnings: Vec<String>,
    pub mean_batch: Option<f64>,
    #[serde(flatten)]
    pub counts: Counts,
    pub memory: Vec<MemorySample>,
    pub peak_resident_mb: Option<f64>,
}

pub fn run(bench: &Bench, count: usize) -> Result<Trial> {
    let backend = Backend::new(&bench.model.weights, &bench.compute)?;
    let (rows, is_live) = (RandomRows::new(bench.model), bench.rate_hz.is_some());
    let (report_memory, memory) = bounded(2);
    let (mut streams, mut starts, mut to_throttles) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..count {
        let ((give_start, start), (report_prediction, predicted)) = (bounded(1), bounded(1));
        let memory = (index == 0).then(|| report_memory.clone());
        let throttle = Throttle {
            sent: 0,
            total: bench.frames,
            start,
            predicted: (!is_live).then_some(predicted),
            memory,
        };
        let (name, input) = match &bench.video {
            None => ("random features".to_owned(), throttle.wrap_features(rows.clone())),
            Some(video) => {
                let input = throttle.wrap_video(video, bench.model.step_s(), count);
                (video.location.to_string(), input.map_err(|error| error.at(&video.location))?)
            }
        };
        streams.push(Stream { is_live, ..Stream::new(name, input, speed(bench)) });
        starts.push(give_start);
        to_throttles.push(report_prediction);
    }

    let (compute, times) =
        (backend.description.clone(), Arc::new(Mutex::new(TrialTimes::default())));
    let period = Duration::from_secs_f64(bench.rate_hz.map_or(0.0, f64::recip));
    // A pipeline uses up its stop, so each trial has its own.
    let (interruption, stop) = (bench.stop.clone(), Stop::new());
    let (summary, timings) = Pipeline {
        model: bench.model,
        model_name: bench.model_name.clone(),
        backend,
        batch_wait: bench.batch_wait,
        streams,
        sink: Box::new(SchedulingSink {
            starts,
            period,
            to_throttles,
            times: times.clone(),
            interruption,
            stop: stop.clone(),
        }),
        outputs: Vec::new(),
    }
    .run(&stop)?;

    let TrialTimes { start, latest, cpu_at_end } = *times.lock();
    let (predictions, dropped) = (summary.total.predictions, summary.total.dropped.for_speed());
    let steps = predictions + dropped;
    let scheduled = period.mul_f64(steps as f64 / count as f64);
    let span = start.zip(latest).map(|((start, _), latest)| (latest - start).max(scheduled));
    let cpu = start
        .filter(|_| predictions > 0)
        .and_then(|(_, at_start)| cpu_at_end?.checked_sub(at_start?));
    Ok(Trial {
        compute,
        streams: count,
        latency_ms: timings.latency,
        stages_ms: timings.stages,
        predictions_per_s: span.map(|span| predictions as f64 / span.as_secs_f64()),
        cpu_ms_per_prediction: cpu.map(|cpu| 1e3 * cpu.as_secs_f64() / predictions as f64),
        kept_up: is_live.then(|| dropped == 0 && span <= Some(scheduled.mul_f64(MOST_OVERRUN))),
        warnings: summary.warnings,
        mean_batch: timings.mean_batch,
        counts: summary.total,
        memory: memory.try_iter().collect(),
        peak_resident_mb: peak_resident_mb(),
    })
}

#[derive(Clone, Copy, Default)]
struct TrialTimes {
    /// When the first frame is due, and the CPU time that set-up used.
    start: Option<(Instant, Option<Duration>)>,
    /// When the last prediction came.
    latest: Option<Instant>,
    cpu_at_end: Option<Duration>,
}

/// Starts the streams evenly over one period, and tells each when its prediction is out.
struct SchedulingSink {
    starts: Vec<Sender<Instant>>,
    period: Duration,
    to_throttles: Vec<Sender<()>>,
    times: Arc<Mutex<TrialTimes>>,
    /// The sink passes this on to the trial's `stop`.
    interruption: Stop,
    stop: Stop,
}

impl Sink for SchedulingSink {
    fn idle(&mut self) -> Result<()> {
        if self.interruption.is_requested() {
            self.stop.request();
        }
        Ok(())
    }

    fn write(&mut self, record: &Record) -> Result<()> {
        self.idle()?;
        let (now, count, mut times) = (Instant::now(), self.starts.len() as u32, self.times.lock());
        let (first_due, _) =
            *times.start.get_or_insert_with(|| (now + START_DELAY * count, cpu_time()));
        for (index, start) in (0..).zip(self.starts.drain(..)) {
            let _ = start.try_send(first_due + self.period * index / count);
        }
        match record {
            Record::Prediction(prediction) => {
                times.latest = Some(now);
                let _ = self.to_throttles[prediction.stream.0].try_send(());
            }
            Record::Summary(_) => times.cpu_at_end = cpu_time(),
            Record::Event(_) => {}
        }
        Ok(())
    }
}
