//! An operation is cut into bands of rows, and each band into tasks of two panels. A thread prepares
//! a band's inputs in scratch memory of its own, where they stay in the cache for all of its tasks.
//! Two threads that share a band each prepare it, which costs less than waiting for each other.

use std::ops::Range;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use crate::Buffer;
use crate::kernel::{AttentionScratch, LARGE_PANELS, LARGE_ROWS};
use crate::packed::{Line, Panels};
use crate::processor::Processor;

/// A band has enough rows to repay reading the weights, and few enough to stay in the cache.
pub const BAND_ROWS: usize = 160;

/// Scratch memory for one caller: each thread's, on cache lines of its own. An operation that has run
/// with it once allocates nothing the next time.
#[derive(Default)]
pub struct Workspace(Vec<CachePadded<Mutex<Scratch>>>);

#[derive(Default)]
pub struct Scratch {
    /// The band that was prepared last.
    band: Option<usize>,
    pub floats: Buffer<f32>,
    pub lines: Buffer<Line>,
    pub shifts: Buffer<Line>,
    pub sums: Buffer<Line>,
    pub bytes: Buffer<u8>,
    pub steps: Buffer<f32>,
    pub attention: AttentionScratch,
}

impl Workspace {
    /// Gives each of `threads` its scratch memory, which `grow` makes large enough.
    pub(crate) fn fit(
        &mut self,
        threads: usize,
        grow: impl Fn(&mut Scratch),
    ) -> &[CachePadded<Mutex<Scratch>>] {
        self.0.resize_with(threads, CachePadded::default);
        for scratch in self.0.iter_mut().map(|scratch| scratch.get_mut()) {
            scratch.band = None;
            grow(scratch);
        }
        &self.0
    }
}

/// Cuts `total` things into bands of `size`, of which the last may be smaller.
#[derive(Clone, Copy)]
pub struct Bands {
    total: usize,
    pub size: usize,
}

impl Bands {
    /// The bands are as even as they can be, with at most `most` each.
    pub fn even(total: usize, most: usize) -> Self {
        Self { total, size: total.div_ceil(total.div_ceil(most)) }
    }

    /// This is like [`even`](Self::even), with a whole number of tiles in each band but the last.
    pub fn of_rows(total: usize, most: usize) -> Self {
        Self { total, size: Self::even(total, most).size.next_multiple_of(LARGE_ROWS).min(total) }
    }

    pub fn of_panels(layer: Panels) -> Self {
        Self { total: layer.layout.panel_count(), size: LARGE_PANELS }
    }

    pub fn count(self) -> usize {
        self.total.div_ceil(self.size)
    }

    pub fn band(self, index: usize) -> Range<usize> {
        index * self.size..self.total.min((index + 1) * self.size)
    }
}

impl Processor {
    /// Calls `work` once for each band and pair of panels, with scratch memory that `grow` has made
    /// large enough and `prepare` has filled for that band.
    pub(crate) fn in_bands(
        &self,
        (bands, layer): (Bands, Panels),
        workspace: &mut Workspace,
        grow: impl Fn(&mut Scratch),
        prepare: impl Fn(Range<usize>, &mut Scratch) + Sync,
        work: impl Fn(Range<usize>, Range<usize>, &mut Scratch) + Sync,
    ) {
        let (threads, pairs) = (workspace.fit(self.team.threads(), grow), Bands::of_panels(layer));
        let across = pairs.count();
        self.team.run(bands.count() * across, |task, thread| {
            let (index, scratch) = (task / across, &mut *threads[thread].lock());
            if scratch.band.replace(index) != Some(index) {
                prepare(bands.band(index), scratch);
            }
            work(bands.band(index), pairs.band(task % across), scratch);
        });
    }
}
