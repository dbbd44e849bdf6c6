//! One run of the whole pipeline, with a given number of streams.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, bounded};
use parking_lot::Mutex;

use super::Bench;
use super::feeds::{Gate, RandomRows, speed};
use super::machine::{cpu_time, peak_resident_mb};
use super::report::Trial;
use crate::Result;
use crate::encoder::Backend;
use crate::pipeline::record::Record;
use crate::pipeline::sink::Sink;
use crate::pipeline::{Pipeline, Stop, Stream};

/// For each stream, so that no thread is still starting when the first frame is due.
const SETTLING: Duration = Duration::from_micros(500);

/// A short run can hide an overload in its queues, and then ends late by more than this factor.
const MOST_OVERRUN: f64 = 1.05;

pub fn run(bench: &Bench, count: usize) -> Result<Trial> {
    let backend = Backend::new(&bench.model.weights, &bench.compute)?;
    let (rows, is_live) = (RandomRows::new(bench.model), bench.rate_hz.is_some());
    let (report_memory, memory) = bounded(2);
    let (mut streams, mut starts, mut answers) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..count {
        let ((give_start, start), (answer, answered)) = (bounded(1), bounded(1));
        let memory = (index == 0).then(|| report_memory.clone());
        let gate = Gate {
            sent: 0,
            total: bench.frames,
            start,
            answers: (!is_live).then_some(answered),
            memory,
        };
        let (name, input) = match &bench.video {
            None => ("random features".to_owned(), gate.before_features(rows.clone())),
            Some(video) => {
                let input = gate.before_video(video, bench.model.step_s());
                (video.location.to_string(), input.map_err(|error| error.at(&video.location))?)
            }
        };
        streams.push(Stream { is_live, ..Stream::new(name, input, speed(bench)) });
        starts.push(give_start);
        answers.push(answer);
    }

    let (compute, tally) = (backend.description.clone(), Arc::new(Mutex::new(Tally::default())));
    let period = Duration::from_secs_f64(bench.rate_hz.map_or(0.0, f64::recip));
    let (summary, timings) = Pipeline {
        model: bench.model,
        model_name: bench.model_name.clone(),
        backend,
        batch_wait: bench.batch_wait,
        streams,
        sink: Box::new(Marshal { starts, period, answers, tally: tally.clone() }),
        outputs: Vec::new(),
    }
    .run(&Stop::new())?;

    let Tally { start, latest, cpu_at_end } = *tally.lock();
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
struct Tally {
    /// When the first frame is due, and the CPU time that set-up used.
    start: Option<(Instant, Option<Duration>)>,
    /// The last prediction.
    latest: Option<Instant>,
    cpu_at_end: Option<Duration>,
}

/// Starts the streams evenly over one period, and tells each when its prediction is out.
struct Marshal {
    starts: Vec<Sender<Instant>>,
    period: Duration,
    answers: Vec<Sender<()>>,
    tally: Arc<Mutex<Tally>>,
}

impl Sink for Marshal {
    fn write(&mut self, record: &Record) -> Result<()> {
        let (now, count, mut tally) = (Instant::now(), self.starts.len() as u32, self.tally.lock());
        let (first_due, _) =
            *tally.start.get_or_insert_with(|| (now + SETTLING * count, cpu_time()));
        for (index, start) in (0..).zip(self.starts.drain(..)) {
            let _ = start.try_send(first_due + self.period * index / count);
        }
        match record {
            Record::Prediction(prediction) => {
                tally.latest = Some(now);
                let _ = self.answers[prediction.stream.0].try_send(());
            }
            Record::Summary(_) => tally.cpu_at_end = cpu_time(),
            Record::Event(_) => {}
        }
        Ok(())
    }
}
