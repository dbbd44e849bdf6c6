//! Timing one step alone, and then the whole pipeline, on random features.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};
use serde::Serialize;

use super::counts::Counts;
use super::latency::Latencies;
use super::record::Record;
use super::sink::Sink;
use super::source::{Frame, Input, Pacer, Source, Speed};
use super::{Percentiles, Pipeline, Stop, Stream};
use crate::encoder::{Compute, Description};
use crate::engine::Engine;
use crate::model::{Model, Shape};
use crate::random::gaussian;
use crate::{Error, Result};

const WARM_UP_STEPS: u64 = 50;
/// Enough for a p99; a longer run is a test of the pipeline and its memory.
const MAX_TIMED_STEPS: u64 = 2000;
const DISTINCT_ROWS: usize = 64;

#[derive(Clone, Copy)]
pub struct Plan {
    /// For each stream.
    pub frames: u64,
    /// Frames a second on each stream. Back to back when absent.
    pub rate_hz: Option<f64>,
    pub streams: usize,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "bench")]
pub struct Report {
    pub model: String,
    pub parameters: usize,
    pub shape: Shape,
    pub compute: Description,
    pub rate_hz: Option<f64>,
    pub streams: usize,
    /// From one feature row to its decoded prediction, with no queues.
    pub step_ms: Percentiles,
    /// From a frame's arrival to its decoded prediction, through the threads.
    pub latency_ms: Option<Percentiles>,
    pub predictions_per_s: f64,
    #[serde(flatten)]
    pub counts: Counts,
    /// Absent where the system does not say.
    pub memory: Vec<MemorySample>,
}

#[derive(Serialize)]
pub struct MemorySample {
    pub after_frames: u64,
    pub resident_mb: f64,
}

pub fn run(model: &Model, model_name: &str, compute: &Compute, plan: Plan) -> Result<Report> {
    let rows = RandomRows::new(model, plan.frames);
    let speed = plan.rate_hz.map_or(Speed::Max, |rate_hz| Speed::Times(rate_hz * model.step_s()));
    let mut engine = Engine::with(model, compute)?;
    let step_ms = time_steps(&mut engine, rows.clone(), speed)?;
    let backend = engine.into_backend();
    let description = backend.description.clone();
    compute.warn_of_idle_threads(&description);

    let is_live = plan.rate_hz.is_some();
    let (report_memory, memory) = bounded(2);
    let connect = |index| {
        let (answer, answers) = bounded(1);
        let feed = Feed {
            rows: rows.clone(),
            answers: (!is_live).then_some(answers),
            memory: (index == 0).then(|| report_memory.clone()),
        };
        let stream = Stream::new("random features", Input::Features(Box::new(feed)), speed);
        (Stream { is_live, ..stream }, answer)
    };
    let (streams, answers) = (0..plan.streams).map(connect).unzip();
    let sink = Box::new(Answering(answers));
    let started = Instant::now();
    let summary = Pipeline {
        model,
        model_name: model_name.to_owned(),
        backend,
        streams,
        sink,
        outputs: Vec::new(),
    }
    .run(&Stop::new())?;
    Ok(Report {
        model: model_name.to_owned(),
        parameters: model.shape().parameters(),
        shape: model.shape(),
        compute: description,
        rate_hz: plan.rate_hz,
        streams: plan.streams,
        step_ms,
        latency_ms: summary.latency_ms,
        predictions_per_s: summary.total.predictions as f64 / started.elapsed().as_secs_f64(),
        counts: summary.total,
        memory: memory.try_iter().collect(),
    })
}

fn time_steps(engine: &mut Engine, mut rows: RandomRows, speed: Speed) -> Result<Percentiles> {
    rows.total = WARM_UP_STEPS + rows.total.min(MAX_TIMED_STEPS);
    let (mut pacer, mut durations) = (Pacer::new(speed), Latencies::new()?);
    while let Some(Frame { t_s, features }) = rows.next_frame() {
        let is_timed = rows.sent > WARM_UP_STEPS;
        if is_timed {
            std::thread::sleep(
                pacer.due(t_s, Instant::now()).saturating_duration_since(Instant::now()),
            );
        }
        let started = Instant::now();
        std::hint::black_box(engine.push(t_s, &features)?);
        if is_timed {
            durations.record(started.elapsed());
        }
    }
    durations.percentiles().ok_or_else(|| Error::bug("no step was timed"))
}

#[derive(Clone)]
struct RandomRows {
    values: Arc<[f32]>,
    step_s: f64,
    sent: u64,
    total: u64,
}

impl RandomRows {
    fn new(model: &Model, total: u64) -> Self {
        let values = gaussian(0, "bench", DISTINCT_ROWS * model.feature_dim()).into();
        Self { values, step_s: model.step_s(), sent: 0, total }
    }

    fn next_frame(&mut self) -> Option<Frame> {
        if self.sent == self.total {
            return None;
        }
        let dim = self.values.len() / DISTINCT_ROWS;
        let features = self.values[self.sent as usize % DISTINCT_ROWS * dim..][..dim].to_vec();
        let t_s = self.sent as f64 * self.step_s;
        self.sent += 1;
        Some(Frame { t_s, features })
    }
}

struct Feed {
    rows: RandomRows,
    /// Back to back, each frame waits for the last one's prediction. Otherwise the queues would
    /// fill, and latency would only measure their length.
    answers: Option<Receiver<()>>,
    /// Told the process's size after a tenth of the frames, and after all.
    memory: Option<Sender<MemorySample>>,
}

impl Source for Feed {
    fn next_frame(&mut self) -> Result<Option<Frame>> {
        let RandomRows { sent, total, .. } = self.rows;
        if let Some(answers) = self.answers.as_ref().filter(|_| sent > 0) {
            let _ = answers.recv();
        }
        if let Some(memory) = &self.memory
            && [total / 10, total].contains(&sent)
            && let Some(usage) = memory_stats::memory_stats()
        {
            let resident_mb = usage.physical_mem as f64 / 1e6;
            let _ = memory.try_send(MemorySample { after_frames: sent, resident_mb });
        }
        Ok(self.rows.next_frame())
    }
}

/// Tells each stream's [`Feed`] when its prediction is out.
struct Answering(Vec<Sender<()>>);

impl Sink for Answering {
    fn write(&mut self, record: &Record) -> Result<()> {
        if let Record::Prediction(prediction) = record {
            let _ = self.0[prediction.stream.0].try_send(());
        }
        Ok(())
    }
}
