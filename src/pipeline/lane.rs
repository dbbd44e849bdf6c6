//! The ways from the streams' scorers to the encoder.
//!
//! Each stream has one place, and streams are served in the order in which they filled it. On a
//! live stream a newer window takes over the place and keeps its turn. So under overload every
//! stream gets the same share, and one that stalls holds nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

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
    jobs: Handover<Job>,
    bell: Bell,
    ledger: Arc<Ledger>,
}

/// Puts a stream in the line of those that wait, unless it is there.
struct Bell {
    stream: usize,
    is_in_line: Arc<AtomicBool>,
    line: Sender<usize>,
}

/// The encoder's end of every lane.
pub struct Junction {
    line: Receiver<usize>,
    lanes: Vec<(Receiver<Job>, Arc<AtomicBool>)>,
}

/// A lane for each stream, by whether it is live.
pub fn connect(are_live: &[bool], ledger: &Arc<Ledger>) -> (Vec<Lane>, Junction) {
    let (join_line, line) = bounded(are_live.len());
    let one = |(stream, &is_live)| {
        let ((jobs, receiver), is_in_line) = (handover::new(is_live), Arc::<AtomicBool>::default());
        let bell = Bell { stream, is_in_line: is_in_line.clone(), line: join_line.clone() };
        (Lane { jobs, bell, ledger: ledger.clone() }, (receiver, is_in_line))
    };
    let (lanes, ends) = are_live.iter().enumerate().map(one).unzip();
    (lanes, Junction { line, lanes: ends })
}

impl Lane {
    pub fn send(&self, events: Vec<Event>, step: Option<Step>) -> Result<(), Closed> {
        let job = Job { stream: self.bell.stream, is_live: self.jobs.is_live(), events, step };
        self.jobs.send(job, |older, newer| self.merge(older, newer))?;
        self.bell.ring()
    }

    pub fn close(self, last: Event) {
        let stream = self.bell.stream;
        self.jobs.close(Job { stream, is_live: false, events: vec![last], step: None });
        let _ = self.bell.ring();
    }

    fn merge(&self, mut older: Job, newer: Job) -> Job {
        let events_lost = handover::join_events(&mut older.events, newer.events);
        let is_superseded = older.step.is_some() && newer.step.is_some();
        self.ledger.count(self.bell.stream, |counts| {
            counts.dropped.superseded += u64::from(is_superseded);
            counts.events_lost += events_lost;
        });
        Job { step: newer.step.or(older.step), ..older }
    }
}

impl Bell {
    fn ring(&self) -> Result<(), Closed> {
        match self.is_in_line.swap(true, Ordering::AcqRel) {
            true => Ok(()),
            false => self.line.send(self.stream).map_err(|_| Closed),
        }
    }
}

impl Junction {
    /// Waits for a job, and takes with it those that are waiting, up to `most`. A live window also
    /// waits for other streams, until its frame is `patience` old. Empty once every lane has closed.
    pub fn next_batch(&self, most: usize, patience: Duration) -> Vec<Job> {
        let mut batch = Vec::<Job>::new();
        // A stream's own next window is never worth a wait.
        while batch.len() < most.min(self.lanes.len()) {
            let deadline = |job: &Job| {
                let step = job.step.as_ref().filter(|_| job.is_live);
                step.map_or_else(Instant::now, |step| step.arrived + patience)
            };
            let next = match batch.iter().map(deadline).min() {
                None => self.line.recv().ok(),
                Some(deadline) if deadline <= Instant::now() => self.line.try_recv().ok(),
                Some(deadline) => self.line.recv_deadline(deadline).ok(),
            };
            let Some((jobs, is_in_line)) = next.map(|stream| &self.lanes[stream]) else { break };
            // If the place is empty, its job is being replaced, and the stream will ring again.
            is_in_line.swap(false, Ordering::AcqRel);
            batch.extend(jobs.try_recv());
        }
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoder::Window;
    use crate::testing::SMALL;

    const FOR_EVER: Duration = Duration::from_secs(3600);

    fn lanes(are_live: &[bool]) -> (Vec<Lane>, Junction) {
        connect(are_live, &Arc::new(Ledger::new(are_live.len()).unwrap()))
    }

    fn send(lane: &Lane, seq: u64) {
        let window = Window::new(SMALL, false);
        let snapshot = Snapshot { t_s: 0.0, is_warming: true, window, recalled: Vec::new() };
        let step = Step { seq, arrived: Instant::now(), stages: Stages::default(), snapshot };
        assert!(lane.send(Vec::new(), Some(step)).is_ok());
    }

    fn taken(batch: Vec<Job>) -> Vec<(usize, u64)> {
        batch.into_iter().map(|job| (job.stream, job.step.unwrap().seq)).collect()
    }

    #[test]
    fn under_overload_streams_take_turns_however_fast_one_sends() {
        let (lanes, junction) = lanes(&[true; 5]);
        let mut served = [0; 5];
        for round in 0..50 {
            // Stream 0 floods, and stream 4 has stalled.
            [0, 0, 1, 0, 2, 3, 0].into_iter().for_each(|stream| send(&lanes[stream], round));
            for (stream, seq) in taken(junction.next_batch(2, Duration::ZERO)) {
                served[stream] += u32::from(seq == round);
            }
        }
        assert_eq!(served, [25, 25, 25, 25, 0]);
    }

    #[test]
    fn a_live_window_waits_for_others_until_its_deadline_and_no_other_waits() {
        let (lanes, junction) = lanes(&[true, true, false]);
        send(&lanes[0], 0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                send(&lanes[1], 0);
            });
            assert_eq!(taken(junction.next_batch(2, FOR_EVER)), [(0, 0), (1, 0)]);
        });
        send(&lanes[1], 1);
        assert_eq!(taken(junction.next_batch(3, Duration::from_millis(5))), [(1, 1)]);
        send(&lanes[2], 0);
        assert_eq!(taken(junction.next_batch(3, FOR_EVER)), [(2, 0)]);
        drop(lanes);
        assert!(junction.next_batch(3, FOR_EVER).is_empty());
    }
}
