//! The ledger collects a run's counts, timings, warnings and errors. Every stage adds to it from
//! its own thread, and the run's summary is read from it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::counts::Counts;
use super::latency::{LatencyStats, StageMeans, StageTotals, Stages, Timings, milliseconds};
use super::record::{Status, StreamCounts, Summary};
use crate::{Error, Result};

pub struct Ledger {
    started: Instant,
    totals: Mutex<Totals>,
}

struct Totals {
    streams: Vec<Counts>,
    stages_by_stream: Vec<StageTotals>,
    stats: LatencyStats,
    warnings: Vec<String>,
    errors: Vec<Error>,
    was_interrupted: bool,
}

impl Ledger {
    pub fn new(streams: usize) -> Result<Self> {
        let totals = Totals {
            streams: vec![Counts::default(); streams],
            stages_by_stream: vec![StageTotals::default(); streams],
            stats: LatencyStats::new()?,
            warnings: Vec::new(),
            errors: Vec::new(),
            was_interrupted: false,
        };
        Ok(Self { started: Instant::now(), totals: Mutex::new(totals) })
    }

    pub fn count(&self, stream: usize, change: impl FnOnce(&mut Counts)) {
        change(&mut self.totals().streams[stream]);
    }

    pub fn counts(&self, stream: usize) -> Counts {
        self.totals().streams[stream]
    }

    pub fn record_latency(&self, stream: usize, latency: Duration, stages: Stages) {
        let mut totals = self.totals();
        totals.stats.record(stages, latency);
        totals.stages_by_stream[stream].record(stages, latency);
    }

    pub fn stage_means(&self, stream: usize) -> Option<StageMeans> {
        self.totals().stages_by_stream[stream].means()
    }

    pub fn record_batch(&self, windows: usize) {
        self.totals().stats.record_batch(windows);
    }

    /// Keeps a warning until the run ends, since a log line would tear the live view.
    pub fn record_warning(&self, warning: String) {
        self.totals().warnings.push(warning);
    }

    pub fn record_error(&self, error: Error) {
        self.totals().errors.push(error);
    }

    pub fn record_interruption(&self) {
        self.totals().was_interrupted = true;
    }

    pub fn errors(&self) -> Vec<Error> {
        self.totals().errors.clone()
    }

    pub fn timings(&self) -> Timings {
        self.totals().stats.timings()
    }

    pub fn summary(&self) -> Summary {
        let totals = self.totals();
        let status = match (totals.errors.is_empty(), totals.was_interrupted) {
            (false, _) => Status::Failed,
            (true, true) => Status::Interrupted,
            (true, false) => Status::Finished,
        };
        let streams = totals.streams.iter().copied().enumerate();
        Summary {
            status,
            total: totals.streams.iter().copied().fold(Counts::default(), Counts::plus),
            latency_ms: totals.stats.latency.percentiles(),
            stages_ms: totals.stats.means(),
            warnings: totals.warnings.clone(),
            elapsed_s: milliseconds(self.started.elapsed()).round() / 1e3,
            streams: streams
                .map(|(index, counts)| StreamCounts { stream: index.into(), counts })
                .collect(),
            errors: totals.errors.iter().map(Error::to_string).collect(),
        }
    }

    /// A poisoned lock is safe to use, since a panic cannot leave a count half updated.
    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
