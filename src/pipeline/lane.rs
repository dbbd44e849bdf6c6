//! The one-place queue from a stream's scorer to the encoder.
//!
//! A lossless stream waits for the place. A live one takes it over: the newest window wins.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::ledger::Ledger;
use super::record::Event;
use crate::engine::Snapshot;

const MAX_WAITING_EVENTS: usize = 64;

/// Events travel with the windows, so that the output keeps their order.
pub struct Job {
    pub stream: usize,
    pub is_live: bool,
    pub events: Vec<Event>,
    pub step: Option<Step>,
}

pub struct Step {
    pub seq: u64,
    pub arrived: Instant,
    pub snapshot: Snapshot,
}

pub struct Lane {
    stream: usize,
    jobs: Sender<Job>,
    /// Lets a live stream take back the job that is still waiting.
    waiting: Option<Receiver<Job>>,
    ledger: Arc<Ledger>,
}

/// The next stage has gone. The supervisor knows why.
pub struct Closed;

pub fn new(stream: usize, is_live: bool, ledger: Arc<Ledger>) -> (Lane, Receiver<Job>) {
    let (jobs, receiver) = bounded(1);
    (Lane { stream, jobs, waiting: is_live.then(|| receiver.clone()), ledger }, receiver)
}

impl Lane {
    pub fn send(&self, events: Vec<Event>, step: Option<Step>) -> Result<(), Closed> {
        let mut job = Job { stream: self.stream, is_live: self.waiting.is_some(), events, step };
        // This is the only sender, so once the place is free the send cannot block.
        if let Some(older) = self.waiting.as_ref().and_then(|waiting| waiting.try_recv().ok()) {
            job = self.merge(older, job);
        }
        self.jobs.send(job).map_err(|_| Closed)
    }

    /// Sends the stream's last event. It waits its turn, since there is no source left to stall.
    pub fn close(mut self, last: Event) {
        self.waiting = None;
        let _ = self.send(vec![last], None);
    }

    fn merge(&self, mut older: Job, newer: Job) -> Job {
        older.events.extend(newer.events);
        let excess = older.events.len().saturating_sub(MAX_WAITING_EVENTS);
        older.events.drain(..excess);
        let is_superseded = older.step.is_some() && newer.step.is_some();
        self.ledger.count(self.stream, |counts| {
            counts.dropped.superseded += u64::from(is_superseded);
            counts.events_lost += excess as u64;
        });
        Job { step: newer.step.or(older.step), ..older }
    }
}
