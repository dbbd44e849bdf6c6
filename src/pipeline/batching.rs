//! This is how windows get from the streams' scorers to the shared encoder, in batches.
//!
//! Each stream has a slot for one window, and streams are served in the order in which they filled
//! it. On a live stream a newer window replaces the one in the slot and keeps its turn. So under
//! overload every stream gets the same share, and one that stalls holds nothing up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use forelook_core::engine::Snapshot;

use super::delivery::Credits;
use super::handover::{self, Closed, Handover};
use super::latency::Stages;
use super::ledger::Ledger;
use super::record::Event;

/// What a scorer sends on. Events travel with the windows, so that the output keeps their order.
pub struct StreamUpdate {
    pub stream: usize,
    pub is_live: bool,
    pub events: Vec<Event>,
    pub step: Option<ScoredStep>,
}

pub struct ScoredStep {
    pub seq: u64,
    pub arrived: Instant,
    pub stages: Stages,
    pub snapshot: Snapshot,
}

/// One scorer's end of the queue to the encoder.
pub struct UpdateSender {
    updates: Handover<StreamUpdate>,
    signal: ReadySignal,
    ledger: Arc<Ledger>,
    pub credits: Option<Credits>,
}

/// Adds a stream to the queue of streams that have an update ready, unless it is already there.
struct ReadySignal {
    stream: usize,
    is_queued: Arc<AtomicBool>,
    ready: Sender<usize>,
}

/// The encoder's end of the queue, which gathers the streams' updates into batches.
pub struct Batcher {
    ready: Receiver<usize>,
    slots: Vec<(Receiver<StreamUpdate>, Arc<AtomicBool>)>,
}

/// Makes a sender for each stream, and the batcher that they all send to.
pub fn connect(are_live: &[bool], ledger: &Arc<Ledger>) -> (Vec<UpdateSender>, Batcher) {
    let (to_ready, ready) = bounded(are_live.len());
    let one = |(stream, &is_live)| {
        let ((updates, receiver), is_queued) =
            (handover::new(is_live), Arc::<AtomicBool>::default());
        let signal = ReadySignal { stream, is_queued: is_queued.clone(), ready: to_ready.clone() };
        (
            UpdateSender { updates, signal, ledger: ledger.clone(), credits: None },
            (receiver, is_queued),
        )
    };
    let (senders, slots) = are_live.iter().enumerate().map(one).unzip();
    (senders, Batcher { ready, slots })
}

impl UpdateSender {
    pub fn send(&self, events: Vec<Event>, step: Option<ScoredStep>) -> Result<(), Closed> {
        let update = StreamUpdate {
            stream: self.signal.stream,
            is_live: self.updates.is_live(),
            events,
            step,
        };
        if let Some(credits) = self.credits.as_ref().filter(|_| !update.is_live) {
            credits.send(()).map_err(|_| Closed)?;
        }
        self.updates.send(update, |older, newer| self.merge(older, newer))?;
        self.signal.raise()
    }

    pub fn close(self, last: Event) {
        let stream = self.signal.stream;
        self.updates.close(StreamUpdate { stream, is_live: false, events: vec![last], step: None });
        let _ = self.signal.raise();
    }

    fn merge(&self, mut older: StreamUpdate, newer: StreamUpdate) -> StreamUpdate {
        let events_lost = handover::join_events(&mut older.events, newer.events);
        let is_superseded = older.step.is_some() && newer.step.is_some();
        self.ledger.count(self.signal.stream, |counts| {
            counts.dropped.superseded += u64::from(is_superseded);
            counts.events_lost += events_lost;
        });
        StreamUpdate { step: newer.step.or(older.step), ..older }
    }
}

impl ReadySignal {
    fn raise(&self) -> Result<(), Closed> {
        match self.is_queued.swap(true, Ordering::AcqRel) {
            true => Ok(()),
            false => self.ready.send(self.stream).map_err(|_| Closed),
        }
    }
}

impl Batcher {
    /// Waits for an update, and takes any others that are ready, up to `most` in all. A live window
    /// also waits for other streams, until its frame is `max_wait` old. The batch is empty once
    /// every sender has closed.
    pub fn next_batch(&self, most: usize, max_wait: Duration) -> Vec<StreamUpdate> {
        let mut batch = Vec::<StreamUpdate>::new();
        // A stream's own next window is never worth a wait.
        while batch.len() < most.min(self.slots.len()) {
            let deadline = |update: &StreamUpdate| {
                let step = update.step.as_ref().filter(|_| update.is_live);
                step.map_or_else(Instant::now, |step| step.arrived + max_wait)
            };
            let next = match batch.iter().map(deadline).min() {
                None => self.ready.recv().ok(),
                Some(deadline) if deadline <= Instant::now() => self.ready.try_recv().ok(),
                Some(deadline) => self.ready.recv_deadline(deadline).ok(),
            };
            let Some((updates, is_queued)) = next.map(|stream| &self.slots[stream]) else { break };
            // If the slot is empty, its update is being replaced, and the stream will signal again.
            is_queued.swap(false, Ordering::AcqRel);
            batch.extend(updates.try_recv());
        }
        batch
    }
}

#[cfg(test)]
mod tests {
    use forelook_core::encoder::Window;
    use forelook_core::testing::SMALL;

    use super::*;

    const FOR_EVER: Duration = Duration::from_secs(3600);

    fn connected(are_live: &[bool]) -> (Vec<UpdateSender>, Batcher) {
        connect(are_live, &Arc::new(Ledger::new(are_live.len()).unwrap()))
    }

    fn send(sender: &UpdateSender, seq: u64) {
        let window = Window::new(SMALL, false);
        let snapshot = Snapshot {
            t_s: 0.0,
            is_warming: true,
            window,
            recalled: Vec::new(),
            outlook: Default::default(),
            cameras: Default::default(),
            camera_fault: None,
            familiar: None,
            resets: 0,
        };
        let step = ScoredStep { seq, arrived: Instant::now(), stages: Stages::default(), snapshot };
        assert!(sender.send(Vec::new(), Some(step)).is_ok());
    }

    fn taken(batch: Vec<StreamUpdate>) -> Vec<(usize, u64)> {
        batch.into_iter().map(|update| (update.stream, update.step.unwrap().seq)).collect()
    }

    #[test]
    fn under_overload_streams_take_turns_however_fast_one_sends() {
        let (senders, batcher) = connected(&[true; 5]);
        let mut served = [0; 5];
        for round in 0..50 {
            // Stream 0 floods, and stream 4 has stalled.
            [0, 0, 1, 0, 2, 3, 0].into_iter().for_each(|stream| send(&senders[stream], round));
            for (stream, seq) in taken(batcher.next_batch(2, Duration::ZERO)) {
                served[stream] += u32::from(seq == round);
            }
        }
        assert_eq!(served, [25, 25, 25, 25, 0]);
    }

    #[test]
    fn a_live_window_waits_for_others_until_its_deadline_and_no_other_waits() {
        let (senders, batcher) = connected(&[true, true, false]);
        send(&senders[0], 0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                send(&senders[1], 0);
            });
            assert_eq!(taken(batcher.next_batch(2, FOR_EVER)), [(0, 0), (1, 0)]);
        });
        send(&senders[1], 1);
        assert_eq!(taken(batcher.next_batch(3, Duration::from_millis(5))), [(1, 1)]);
        send(&senders[2], 0);
        assert_eq!(taken(batcher.next_batch(3, FOR_EVER)), [(2, 0)]);
        drop(senders);
        assert!(batcher.next_batch(3, FOR_EVER).is_empty());
    }
}
