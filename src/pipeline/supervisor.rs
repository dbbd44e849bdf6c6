//! The supervisor starts the pipeline's threads and waits for them. It makes sure that the run
//! ends, and reports the cause, even if a thread fails, panics or gets stuck.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded, select_biased};
use forelook_core::ErrorKind;

use super::MAX_STREAMS;
use super::ledger::Ledger;
use super::record::{Record, Summary};
use crate::stop::Stop;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The thread belongs to one stream or one output. If it fails, the rest go on.
    Separate,
    /// All streams depend on the thread. If it fails, the run ends.
    Shared,
    /// The thread is shared, and is the last to end.
    Sink,
}

type Exit = (String, Result<()>);

pub struct Supervisor {
    stop: Stop,
    ledger: Arc<Ledger>,
    drain_timeout: Duration,
    running: Vec<(String, Role)>,
    report_exit: Sender<Exit>,
    exits: Receiver<Exit>,
}

impl Supervisor {
    pub fn new(stop: Stop, ledger: Arc<Ledger>, drain_timeout: Duration) -> Self {
        let (report_exit, exits) = bounded(MAX_STREAMS);
        Self { stop, ledger, drain_timeout, running: Vec::new(), report_exit, exits }
    }

    pub fn spawn(
        &mut self,
        name: &str,
        role: Role,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (report_exit, own_name) = (self.report_exit.clone(), name.to_owned());
        self.running.push((name.to_owned(), role));
        self.detach(name, move || _ = report_exit.send((own_name, catch_panic(work))))
    }

    /// Starts a thread that the run waits for, and that reports its own failures.
    pub fn spawn_self_reporting(
        &mut self,
        name: &str,
        work: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        self.spawn(name, Role::Separate, || {
            work();
            Ok(())
        })
    }

    /// Starts a thread that the run does not wait for: a read of standard input cannot be cut short.
    pub fn detach(&self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let started = thread::Builder::new().name(name.to_owned()).spawn(work);
        started.map(drop).map_err(|error| Error::io(&format!("start the {name} thread"), &error))
    }

    /// Waits for the threads. Holding `to_sink` keeps the summary back until the ledger has every
    /// other thread's result.
    pub fn wait(mut self, to_sink: Sender<Record>) -> Result<Summary> {
        let mut to_sink = Some(to_sink);
        while !self.running.is_empty() {
            if self.running.iter().all(|(_, role)| *role == Role::Sink) {
                to_sink.take();
            }
            match self.next_exit() {
                Some((name, result)) => self.record_exit(&name, result),
                None => self.give_up(),
            }
        }
        // A closed pipe is a way to end, and must not hide a real failure.
        let mut errors = self.ledger.errors();
        errors.sort_by_key(|error| error.kind() != ErrorKind::ClosedPipe);
        let last = errors.pop();
        for error in errors.iter().filter(|error| error.kind() != ErrorKind::ClosedPipe) {
            tracing::error!("{error}");
        }
        last.map_or_else(|| Ok(self.ledger.summary()), Err)
    }

    /// Returns `None` if the run is stopping and has ceased to make progress.
    fn next_exit(&self) -> Option<Exit> {
        select_biased! {
            recv(self.stop.requested()) -> _ => self.ledger.record_interruption(),
            recv(self.exits) -> exit => return exit.ok(),
        }
        loop {
            let before = self.ledger.summary().total;
            match self.exits.recv_timeout(self.drain_timeout) {
                Ok(exit) => return Some(exit),
                Err(_) if self.ledger.summary().total == before => return None,
                Err(_) => {}
            }
        }
    }

    fn record_exit(&mut self, name: &str, result: Result<()>) {
        let ended = self.running.extract_if(.., |(running, _)| running == name).next();
        let (Some((_, role)), Err(error)) = (ended, result) else { return };
        self.ledger.record_error(error);
        if role != Role::Separate {
            self.stop.request();
        }
    }

    fn give_up(&mut self) {
        // Threads behind a stuck one are only waiting for it.
        let stuck: Vec<_> = self.running.drain(..).map(|(name, _)| name).collect();
        let cause = format!(
            "the run could not drain: {} made no progress for {:?}, after {}",
            stuck.join(", "),
            self.drain_timeout,
            self.ledger.summary().total
        );
        self.ledger.record_error(Error::new(cause, "Check that something is reading the output"));
    }
}

impl Drop for Supervisor {
    /// However the run ends, no source is left waiting for its next frame.
    fn drop(&mut self) {
        self.stop.request();
    }
}

/// Turns a panic into an error that names the thread.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let reason = text.or_else(|| payload.downcast_ref().copied()).unwrap_or("no reason given");
        let thread = thread::current();
        Err(Error::bug(format!(
            "the {} thread panicked: {reason}",
            thread.name().unwrap_or("main")
        )))
    })
}
