//! A backbone runs a frame on all its threads, or several frames at once on one thread each. The
//! first is quicker for a lone stream. The second wastes nothing on waiting, so it carries more.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::FairMutex;

use crate::Result;
use crate::backbones::Network;

/// The threads that one call of a backbone uses. The features are the same either way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threads {
    All,
    One,
}

/// Callers get a copy in the order in which they ask for it.
type Shared = FairMutex<Box<dyn Network>>;

pub struct Copies {
    on_all_threads: Shared,
    /// There is one for each thread, unless there is only one thread or the network has no copies.
    on_one_thread: Vec<Shared>,
    /// This counts the callers that found no copy free.
    waits: AtomicUsize,
}

impl Copies {
    pub fn new(network: Box<dyn Network>, threads: usize) -> Self {
        let copies = (0..threads).filter(|_| threads > 1).map_while(|_| network.on_one_thread());
        let on_one_thread = copies.map(FairMutex::new).collect();
        Self { on_all_threads: FairMutex::new(network), on_one_thread, waits: AtomicUsize::new(0) }
    }

    pub fn side_by_side(&self) -> usize {
        self.on_one_thread.len().max(1)
    }

    /// Gives the features of each of the prepared pictures that lie end to end in `inputs`.
    pub fn forward(&self, inputs: &[f32], threads: Threads) -> Result<Vec<f32>> {
        let copies = &self.on_one_thread;
        if threads == Threads::All || copies.is_empty() {
            return self.on_all_threads.lock().forward(inputs);
        }
        let wait = || copies[self.waits.fetch_add(1, Ordering::Relaxed) % copies.len()].lock();
        copies.iter().find_map(FairMutex::try_lock).unwrap_or_else(wait).forward(inputs)
    }
}
