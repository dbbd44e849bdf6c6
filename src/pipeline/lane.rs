//! The way from a stream's scorer to the encoder. On a live stream, the newest window wins.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Receiver;

use super::handover::{self, Closed, Handover};
use super::latency::Stages;
use super::ledger::Ledger;
use super::record::Event;
use crate::engine::Snapshot;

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
    pub stages: Stages,
    pub snapshot: Snapshot,
}

pub struct Lane {
    stream: usize,
    jobs: Handover<Job>,
    ledger: Arc<Ledger>,
}

pub fn new(stream: usize, is_live: bool, ledger: Arc<Ledger>) -> (Lane, Receiver<Job>) {
    let (jobs, receiver) = handover::new(is_live);
    (Lane { stream, jobs, ledger }, receiver)
}

impl Lane {
    pub fn send(&self, events: Vec<Event>, step: Option<Step>) -> Result<(), Closed> {
        let job = Job { stream: self.stream, is_live: self.jobs.is_live(), events, step };
        self.jobs.send(job, |older, newer| self.merge(older, newer))
    }

    pub fn close(self, last: Event) {
        self.jobs.close(Job {
            stream: self.stream,
            is_live: false,
            events: vec![last],
            step: None,
        });
    }

    fn merge(&self, mut older: Job, newer: Job) -> Job {
        let events_lost = handover::join_events(&mut older.events, newer.events);
        let is_superseded = older.step.is_some() && newer.step.is_some();
        self.ledger.count(self.stream, |counts| {
            counts.dropped.superseded += u64::from(is_superseded);
            counts.events_lost += events_lost;
        });
        Job { step: newer.step.or(older.step), ..older }
    }
}
