//! A backbone runs a frame on all its threads, or several frames at once on one thread each. The
//! first is quicker for a lone stream. The second wastes nothing on waiting, so it carries more.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{FairMutex, FairMutexGuard};

use crate::Result;
use crate::backbones::Network;
use crate::picture::Preprocessing;

/// The threads that one call of a backbone uses. The features are the same either way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threads {
    All,
    One,
}

/// Callers get a copy in the order in which they ask for it.
type Shared = FairMutex<Runner>;

struct Runner {
    network: Box<dyn Network>,
    /// Pictures wait as bytes and become floats only here, where they stay in the cache.
    input: Vec<f32>,
}

pub struct Copies {
    on_all_threads: Shared,
    /// There is one for each thread, unless there is only one thread or the network has no copies.
    on_one_thread: Vec<Shared>,
    /// This counts the callers that found no copy free.
    waits: AtomicUsize,
}

impl Copies {
    pub fn new(network: Box<dyn Network>, threads: usize) -> Self {
        let shared = |network| FairMutex::new(Runner { network, input: Vec::new() });
        let copies = (0..threads).filter(|_| threads > 1).map_while(|_| network.on_one_thread());
        let on_one_thread = copies.map(shared).collect();
        Self { on_all_threads: shared(network), on_one_thread, waits: AtomicUsize::new(0) }
    }

    pub fn side_by_side(&self) -> usize {
        self.on_one_thread.len().max(1)
    }

    /// Gives the features of each of the `pictures`, which `steps` have scaled.
    pub fn forward<'a>(
        &self,
        pictures: impl Iterator<Item = &'a [u8]>,
        steps: &Preprocessing,
        threads: Threads,
    ) -> Result<Vec<f32>> {
        let Runner { network, input } = &mut *self.take(threads);
        input.clear();
        pictures.for_each(|picture| steps.normalise(picture, input));
        network.forward(input)
    }

    fn take(&self, threads: Threads) -> FairMutexGuard<'_, Runner> {
        let copies = &self.on_one_thread;
        if threads == Threads::All || copies.is_empty() {
            return self.on_all_threads.lock();
        }
        let wait = || copies[self.waits.fetch_add(1, Ordering::Relaxed) % copies.len()].lock();
        copies.iter().find_map(FairMutex::try_lock).unwrap_or_else(wait)
    }
}
