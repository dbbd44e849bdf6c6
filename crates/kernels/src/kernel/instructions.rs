//! These are the few inner loops that an instruction set must give. All else is written once, on
//! lines of 16 values.

use super::tile::{Lookahead, Runs, Sums, Tile};
use crate::packed::{ByteLine, HalfLine, Line, PANEL_WIDTH};
use crate::quantise;

/// Each `sum` gives a tile's products with each panel's weights, added in the order of the inputs.
pub trait Instructions: Copy {
    /// Whether it has the registers for [`super::tile::LARGE_ROWS`] by [`super::tile::LARGE_PANELS`].
    const HAS_LARGE_TILES: bool = false;

    /// Runs `work`, which must always be inlined, in a function of its own. The registers are then
    /// all for that work.
    #[inline(always)]
    fn apart<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Computes `a × b + c`, fused where that is as fast.
    fn mul_add(a: f32, b: f32, c: f32) -> f32;

    #[inline(always)]
    fn mul_add_line(self, a: Line, b: Line, mut c: Line) -> Line {
        for at in 0..PANEL_WIDTH {
            c[at] = Self::mul_add(a[at], b[at], c[at]);
        }
        c
    }

    /// Computes `a + factor × b`. The compiler leaves out a factor of 1 or -1.
    #[inline(always)]
    fn add_scaled(self, a: Line, factor: f32, b: Line) -> Line {
        self.mul_add_line([factor; PANEL_WIDTH], b, a)
    }

    #[inline(always)]
    fn add_line(self, a: Line, b: Line) -> Line {
        self.add_scaled(a, 1.0, b)
    }

    /// Gives a NaN where `b` has one.
    #[inline(always)]
    fn max_line(self, a: Line, mut b: Line) -> Line {
        for at in 0..PANEL_WIDTH {
            b[at] = if a[at] > b[at] { a[at] } else { b[at] };
        }
        b
    }

    /// Gives the greater of each of `peaks` and the size of its value in `line`.
    #[inline(always)]
    fn max_size(self, peaks: Line, mut line: Line) -> Line {
        for value in &mut line {
            *value = value.abs();
        }
        self.max_line(peaks, line)
    }

    #[inline(always)]
    fn greatest(self, line: Line) -> f32 {
        line.into_iter().fold(line[0], f32::max)
    }

    /// Gives the lowest byte of each value's bits, which must be under 128.
    #[inline(always)]
    fn low_bytes(self, line: Line) -> [u8; PANEL_WIDTH] {
        line.map(|value| value.to_bits() as u8)
    }

    /// Multiplies by Sylvester's Hadamard matrix.
    #[inline(always)]
    fn hadamard(self, mut line: Line) -> Line {
        quantise::hadamard(&mut line);
        line
    }

    fn sum_f32<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[Line]; PANELS],
    ) -> Sums<ROWS, PANELS>;

    fn sum_f16<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[HalfLine]; PANELS],
    ) -> Sums<ROWS, PANELS>;

    /// Sums a lone row, in any order. In the usual order, its two or four registers of sums would
    /// each wait for their own last step.
    #[inline(always)]
    fn sum_vector_f16(self, values: &[f32], weights: &[HalfLine], lookahead: Lookahead) -> Line {
        let tile = Tile { values, starts: [0], runs: Runs::single(values.len()), lookahead };
        self.sum_f16(&tile, [weights])[0][0]
    }

    fn sum_int8<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<u8, ROWS>,
        panels: [&[ByteLine]; PANELS],
    ) -> Sums<ROWS, PANELS>;
}
