//! A recording interleaves the entries of all its streams. The demuxer reads the file once, and
//! sends each entry to the replay of the stream that it belongs to.

use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::reader::{Body, Entry, Reader};
use crate::Result;
use crate::pipeline::output::Logged;
use crate::stop::Stop;

/// Streams were logged a little out of the order in which they are due. Each stream's queue is long
/// enough to cover that.
const ENTRY_QUEUE: usize = 32;

/// Receives one stream's entries, each with its time since the Unix epoch in nanoseconds.
pub type EntryReceiver = Receiver<(u64, Logged)>;

pub struct Demuxer {
    path: PathBuf,
    senders: Vec<Sender<(u64, Logged)>>,
    entries: usize,
}

impl Demuxer {
    /// The demuxer sends only this many `entries`, so that a recording that is still being written
    /// has an end.
    pub fn new(path: &Path, streams: usize, entries: usize) -> (Self, Vec<EntryReceiver>) {
        let (senders, receivers) = (0..streams).map(|_| bounded(ENTRY_QUEUE)).unzip();
        (Self { path: path.to_owned(), senders, entries }, receivers)
    }

    pub fn run(mut self, stop: &Stop) -> Result<()> {
        let mut reader = Reader::open(&self.path)?;
        while self.entries > 0 && !stop.is_requested() {
            let Some(Entry { stream, at_ns, body }) = reader.next_entry()? else { break };
            if let (Body::Logged(logged), Some(sender)) = (body, self.senders.get(stream)) {
                self.entries -= 1;
                // A stream that has ended reports its own cause.
                let _ = sender.send((at_ns, logged));
            }
        }
        Ok(())
    }
}
