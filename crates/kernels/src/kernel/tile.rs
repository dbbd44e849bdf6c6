//! A tile is a few rows of inputs that cross a panel or two together, with their sums in registers.
//! Each weight is then loaded once for all of those rows. A tile is five rows by one panel, or ten
//! by two with AVX-512, so that a window of ten frames is a whole number of tiles.

use crate::packed::Line;

/// This is half a window. With AVX2 that is ten registers of sums, two of weights and one for an
/// input.
pub const TILE_ROWS: usize = 5;
/// With AVX-512 a line is one register, so a whole window fits.
pub const LARGE_ROWS: usize = 2 * TILE_ROWS;
/// Spreading an input over so wide a register takes as long as two multiply-adds, so two share it.
pub const LARGE_PANELS: usize = 2;

pub type Sums<const ROWS: usize, const PANELS: usize> = [[Line; ROWS]; PANELS];

/// The panels from `first` on. Where `count` leaves too few, the last is repeated.
#[inline(always)]
pub fn side_by_side<const PANELS: usize>(first: usize, count: usize) -> [usize; PANELS] {
    std::array::from_fn(|at| (first + at).min(count - 1))
}

/// This is like `array::map`, but is always inlined, as the kernels' inner loops need.
#[inline(always)]
pub fn each<T: Copy, U: Copy, const N: usize>(
    items: [T; N],
    mut work: impl FnMut(T) -> U,
) -> [U; N] {
    let mut results = [work(items[0]); N];
    for at in 1..N {
        results[at] = work(items[at]);
    }
    results
}

/// Says how a row's inputs lie in memory. A matrix's row is one run, and a patch has one run for
/// each of its lines.
#[derive(Clone, Copy)]
pub struct Runs {
    pub count: usize,
    pub len: usize,
    pub stride: usize,
}

impl Runs {
    pub fn single(len: usize) -> Self {
        Self { count: 1, len, stride: 0 }
    }
}

pub struct Tile<'a, T, const ROWS: usize> {
    pub values: &'a [T],
    pub starts: [usize; ROWS],
    pub runs: Runs,
    #[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]
    pub lookahead: Lookahead,
}

impl<'a, T, const ROWS: usize> Tile<'a, T, ROWS> {
    /// Gives one run of each row, and that run's `weights`, which hold `inputs_each` inputs apiece.
    #[inline(always)]
    pub fn run<'w, W>(
        &self,
        run: usize,
        weights: &'w [W],
        inputs_each: usize,
    ) -> ([&'a [T]; ROWS], &'w [W]) {
        let Runs { len, stride, .. } = self.runs;
        let mut rows = [&self.values[..0]; ROWS];
        for (row, start) in rows.iter_mut().zip(self.starts) {
            *row = &self.values[start + run * stride..][..len];
        }
        (rows, &weights[run * len / inputs_each..][..len / inputs_each])
    }
}

/// Weights outgrow the caches, so while one panel is multiplied its tiles fetch a share each of the
/// next. The address is only a hint, and may point anywhere.
#[derive(Clone, Copy)]
pub struct Lookahead {
    pub address: *const u8,
    /// How far it moves for each cache line of weights that is used.
    pub step: usize,
}

impl Lookahead {
    /// A lookahead that does not move, for weights that are in the cache already.
    pub fn still<T>(weights: &[T]) -> Self {
        Self { address: weights.as_ptr().cast(), step: 0 }
    }

    /// A lookahead through what follows `weights`, while this many `tiles` use them. A lone tile has
    /// no time to spare, and leaves every other line to the CPU's own prefetcher.
    #[inline(always)]
    pub fn after(weights: &[Line], tiles: usize) -> Self {
        Self { address: weights.as_ptr_range().end.cast(), step: size_of::<Line>().div_ceil(tiles) }
    }

    /// Gives the address to fetch while `lines` cache lines are used.
    #[inline(always)]
    #[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]
    pub fn pass(&mut self, lines: usize) -> *const u8 {
        let next = self.address.wrapping_add(lines * self.step);
        std::mem::replace(&mut self.address, next)
    }
}
