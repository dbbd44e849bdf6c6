//! A hand-over is a queue between two stages that holds one item. When it is full, a lossless
//! stream waits, and a live stream merges its new item into the one that is there.

use crossbeam_channel::{Receiver, Sender, bounded};

/// Events wait with the frames, so that they keep their order. At most this many are kept.
const MAX_WAITING_EVENTS: usize = 64;

pub struct Handover<T> {
    slot: Sender<T>,
    /// Lets a live stream take back what is still waiting.
    waiting: Option<Receiver<T>>,
}

/// The next stage has gone. The supervisor knows why.
pub struct Closed;

pub fn new<T>(is_live: bool) -> (Handover<T>, Receiver<T>) {
    let (slot, receiver) = bounded(1);
    (Handover { slot, waiting: is_live.then(|| receiver.clone()) }, receiver)
}

impl<T> Handover<T> {
    /// Sends `item`. On a live stream, `merge` first combines any item that is still waiting with
    /// it.
    pub fn send(&self, mut item: T, merge: impl FnOnce(T, T) -> T) -> Result<(), Closed> {
        // This is the only sender, so once the slot is free the send cannot block.
        if let Some(older) = self.waiting.as_ref().and_then(|waiting| waiting.try_recv().ok()) {
            item = merge(older, item);
        }
        self.slot.send(item).map_err(|_| Closed)
    }

    /// Sends the last item. It waits its turn, since there is no source left to stall.
    pub fn close(self, last: T) {
        drop(self.waiting);
        let _ = self.slot.send(last);
    }

    pub fn is_live(&self) -> bool {
        self.waiting.is_some()
    }
}

/// Puts `newer` behind `events`. Returns how many of the oldest had to go.
pub fn join_events<E>(events: &mut Vec<E>, newer: Vec<E>) -> u64 {
    events.extend(newer);
    events.drain(..events.len().saturating_sub(MAX_WAITING_EVENTS)).count() as u64
}
