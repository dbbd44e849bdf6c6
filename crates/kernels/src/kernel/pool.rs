//! This is max and average pooling over 3x3 windows, one line of the output at a time.

use std::ops::Range;

use super::Instructions;
use crate::maps::Extent;
use crate::packed::{PANEL_WIDTH, padded};

#[derive(Clone, Copy, PartialEq)]
pub struct Pool {
    /// An average counts its padding.
    pub is_average: bool,
    pub stride: usize,
    pub padding: usize,
    /// As in Caffe, a last window may hang over the edge.
    pub rounds_up: bool,
}

impl Pool {
    pub const SIDE: usize = 3;

    /// The extent of the output, or `None` if the input is too small.
    pub fn output(self, input: Extent) -> Option<Extent> {
        let spare = 2 * self.padding + if self.rounds_up { self.stride - 1 } else { 0 };
        let along = |size| Some(usize::checked_sub(size + spare, Self::SIDE)? / self.stride + 1);
        Some(Extent { height: along(input.height)?, width: along(input.width)?, ..input })
    }

    #[inline(always)]
    fn window(self, at: usize, size: usize) -> Range<usize> {
        let start = at * self.stride;
        start.saturating_sub(self.padding)..size.min(start + Self::SIDE - self.padding)
    }
}

#[inline(always)]
pub(super) fn run(
    pool: Pool,
    (x, input): (&[f32], Extent),
    row: usize,
    line: &mut [f32],
    instructions: impl Instructions,
) {
    let share = (Pool::SIDE.pow(2) as f32).recip();
    for (column, pixel) in line.chunks_mut(input.channels).enumerate() {
        for (index, part) in pixel.chunks_mut(PANEL_WIDTH).enumerate() {
            let mut pooled = [if pool.is_average { 0.0 } else { f32::NEG_INFINITY }; PANEL_WIDTH];
            for down in pool.window(row, input.height) {
                for across in pool.window(column, input.width) {
                    let first = (down * input.width + across) * input.channels;
                    let values = padded(&x[first + index * PANEL_WIDTH..]);
                    pooled = match pool.is_average {
                        true => instructions.add_scaled(pooled, share, values),
                        false => instructions.max_line(pooled, values),
                    };
                }
            }
            match part.first_chunk_mut() {
                Some(whole) => *whole = pooled,
                None => part.copy_from_slice(&{ pooled }[..part.len()]),
            }
        }
    }
}
