//! Reading a recording once, however many streams it has.

use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::reader::{Body, Entry, Reader};
use crate::Result;
use crate::pipeline::Stop;
use crate::pipeline::output::Logged;

/// Streams were logged a little out of the order in which they are due. This covers that.
const HAND_SIZE: usize = 32;

/// What one stream was fed, each with its time since the Unix epoch in nanoseconds.
pub type Hand = Receiver<(u64, Logged)>;

pub struct Dealer {
    path: PathBuf,
    hands: Vec<Sender<(u64, Logged)>>,
    entries: usize,
}

impl Dealer {
    /// It deals this many `entries`, so a recording that is still being written has an end.
    pub fn new(path: &Path, streams: usize, entries: usize) -> (Self, Vec<Hand>) {
        let (hands, held) = (0..streams).map(|_| bounded(HAND_SIZE)).unzip();
        (Self { path: path.to_owned(), hands, entries }, held)
    }

    pub fn run(mut self, stop: &Stop) -> Result<()> {
        let mut reader = Reader::open(&self.path)?;
        while self.entries > 0 && !stop.is_requested() {
            let Some(Entry { stream, at_ns, body }) = reader.next_entry()? else { break };
            if let (Body::Logged(logged), Some(hand)) = (body, self.hands.get(stream)) {
                self.entries -= 1;
                // A stream that has gone has said why.
                let _ = hand.send((at_ns, logged));
            }
        }
        Ok(())
    }
}
