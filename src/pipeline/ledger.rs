//! The run's accounts, which every stage adds to and the summary is read from.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::counts::Counts;
use super::latency::{Clock, Stages, Timings, milliseconds};
use super::record::{Status, StreamCounts, Summary};
use crate::{Error, Result};

pub struct Ledger {
    started: Instant,
    books: Mutex<Books>,
}

struct Books {
    streams: Vec<Counts>,
    clock: Clock,
    warnings: Vec<String>,
    errors: Vec<Error>,
    was_interrupted: bool,
}

impl Ledger {
    pub fn new(streams: usize) -> Result<Self> {
        let books = Books {
            streams: vec![Counts::default(); streams],
            clock: Clock::new()?,
            warnings: Vec::new(),
            errors: Vec::new(),
            was_interrupted: false,
        };
        Ok(Self { started: Instant::now(), books: Mutex::new(books) })
    }

    pub fn count(&self, stream: usize, change: impl FnOnce(&mut Counts)) {
        change(&mut self.books().streams[stream]);
    }

    pub fn counts(&self, stream: usize) -> Counts {
        self.books().streams[stream]
    }

    pub fn record_latency(&self, latency: Duration, stages: Stages) {
        self.books().clock.record(stages, latency);
    }

    pub fn record_batch(&self, windows: usize) {
        self.books().clock.record_batch(windows);
    }

    /// Held until the end, since a log line would tear the live view.
    pub fn record_warning(&self, warning: String) {
        self.books().warnings.push(warning);
    }

    pub fn record_error(&self, error: Error) {
        self.books().errors.push(error);
    }

    pub fn record_interruption(&self) {
        self.books().was_interrupted = true;
    }

    pub fn errors(&self) -> Vec<Error> {
        self.books().errors.clone()
    }

    pub fn timings(&self) -> Timings {
        self.books().clock.timings()
    }

    pub fn summary(&self) -> Summary {
        let books = self.books();
        let status = match (books.errors.is_empty(), books.was_interrupted) {
            (false, _) => Status::Failed,
            (true, true) => Status::Interrupted,
            (true, false) => Status::Finished,
        };
        let streams = books.streams.iter().copied().enumerate();
        Summary {
            status,
            total: books.streams.iter().copied().fold(Counts::default(), Counts::plus),
            latency_ms: books.clock.latency.percentiles(),
            stages_ms: books.clock.means(),
            warnings: books.warnings.clone(),
            elapsed_s: milliseconds(self.started.elapsed()).round() / 1e3,
            streams: streams
                .map(|(index, counts)| StreamCounts { stream: index.into(), counts })
                .collect(),
            errors: books.errors.iter().map(Error::to_string).collect(),
        }
    }

    /// A thread that panicked cannot have left a count half made.
    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
