//! This file times the engine's step alone, with no backbone and no queues. It also works out the
//! least time that a step could take on this processor.

use std::time::Instant;

use forelook_core::compute::{Description, Runtime, cores};
use forelook_core::features::Frame;
use forelook_core::model::Shape;
use forelook_core::{Engine, WINDOW};

use super::Bench;
use super::feeds::{RandomRows, speed};
use crate::pipeline::source::Pacer;
use crate::pipeline::{Distribution, Latencies};
use crate::{Error, Result};

const WARM_UP_STEPS: u64 = 50;
/// A longer run is a test of the pipeline and its memory.
const MAX_TIMED_STEPS: u64 = 10_000;

pub fn time(bench: &Bench) -> Result<Distribution> {
    let mut engine = Engine::with(bench.model, &bench.compute, Default::default())?;
    let (rows, mut pacer) = (RandomRows::new(bench.model), Pacer::new(speed(bench)));
    let mut durations = Latencies::new()?;
    for step in 0..WARM_UP_STEPS + bench.frames.min(MAX_TIMED_STEPS) {
        let (Frame { t_s, features, .. }, is_timed) = (rows.frame(step), step >= WARM_UP_STEPS);
        if is_timed {
            bench.stop.sleep_until(pacer.due(t_s, Instant::now()));
        }
        let started = Instant::now();
        std::hint::black_box(engine.push(t_s, &features)?);
        if is_timed {
            durations.record(started.elapsed());
            if bench.stop.is_requested() {
                break;
            }
        }
    }
    durations.distribution().ok_or_else(|| Error::bug("no step was timed"))
}

/// What the blocks' products alone would take, were every thread at its kernel's peak throughout.
/// Returns `None` on libtorch.
pub fn floor_ms(bench: &Bench, running: &Description) -> Result<Option<f64>> {
    if bench.compute.runtime()? != Runtime::OwnKernels {
        return Ok(None);
    }
    let Shape { width, layers, feed_forward, .. } = bench.model.shape();
    // The first q, k and v are computed for one frame, and not for the window.
    let multiply_adds =
        WINDOW * layers * width * (4 * width + 2 * feed_forward) - (WINDOW - 1) * 3 * width * width;
    let peak = bench.compute.processor(1)?.peak_multiply_adds_per_s(running.precision)?;
    let busy_cores = running.threads.min(cores());
    Ok(Some(1e3 * multiply_adds as f64 / peak / busy_cores as f64))
}
