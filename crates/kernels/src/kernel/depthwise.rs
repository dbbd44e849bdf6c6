//! A depthwise convolution filters each channel by itself, so it is no matrix product.
//!
//! It takes 16 channels at a time. Their part of a band is copied inside a border of zeros, where
//! it fits the first-level cache. A run of outputs along a line then keeps its sums in registers,
//! and each input is loaded once for all the taps of its line.

#![allow(unsafe_code)]

use std::ops::Range;

use super::Instructions;
use super::output::Output;
use super::tile::{LARGE_ROWS, TILE_ROWS};
use crate::maps::Bordered;
use crate::packed::{Line, PANEL_WIDTH, Panel, Panels, padded};

/// A picture that is 224 wide gives lines of whole sevens.
const SHORTER_RUN: usize = 7;

pub struct Depthwise<'a> {
    pub layer: Panels<'a>,
    pub maps: Bordered<'a>,
    pub side: usize,
    pub stride: usize,
    pub output: Output<'a>,
    pub output_width: usize,
}

impl Depthwise<'_> {
    /// Says whether the kernels have such a filter.
    pub fn exists(side: usize, stride: usize) -> bool {
        matches!((side, stride), (3 | 5, 1 | 2))
    }

    /// The width and height of the copy for a band of this many lines, with room for a last run.
    pub fn copy_size(&self, lines: usize) -> [usize; 2] {
        let outputs = [self.output_width.next_multiple_of(LARGE_ROWS), lines];
        outputs.map(|outputs| (outputs - 1) * self.stride + self.side)
    }
}

/// # Safety
///
/// See [`Operations::filter_channels`](super::Operations::filter_channels).
#[inline(always)]
pub(super) unsafe fn run<I: Instructions>(
    depthwise: &Depthwise,
    lines: Range<usize>,
    panel: usize,
    copy: &mut [Line],
    instructions: I,
) {
    let (maps, [width, height]) = (depthwise.maps, depthwise.copy_size(lines.len()));
    // The zeros are hidden, or each short run of them would be a call to `memset`.
    let (first, zeros) = (panel * PANEL_WIDTH, std::hint::black_box(Line::default()));
    for (y, copied) in copy[..width * height].chunks_exact_mut(width).enumerate() {
        let pixels = maps.line(lines.start * depthwise.stride + y);
        let (left, rest) = copied.split_at_mut(maps.border);
        let count = if pixels.is_empty() { 0 } else { maps.inner.width.min(rest.len()) };
        let (inner, right) = rest.split_at_mut(count);
        let (rest, channels) = (pixels.get(first..).unwrap_or_default(), maps.inner.channels);
        if first + PANEL_WIDTH <= channels {
            for (x, line) in inner.iter_mut().enumerate() {
                line.copy_from_slice(&rest[x * channels..x * channels + PANEL_WIDTH]);
            }
        } else {
            inner.iter_mut().zip(rest.chunks(channels)).for_each(|(line, it)| *line = padded(it));
        }
        left.fill(zeros);
        right.fill(zeros);
    }
    let band = Band { depthwise, lines, panel, filters: depthwise.layer.panel(panel), copy, width };
    let spare = |run: usize| depthwise.output_width.next_multiple_of(run) - depthwise.output_width;
    if I::HAS_LARGE_TILES && spare(SHORTER_RUN) < spare(LARGE_ROWS) {
        band.filter_in_runs::<SHORTER_RUN>(instructions);
    } else if I::HAS_LARGE_TILES {
        band.filter_in_runs::<LARGE_ROWS>(instructions);
    } else {
        band.filter_in_runs::<TILE_ROWS>(instructions);
    }
}

struct Band<'a> {
    depthwise: &'a Depthwise<'a>,
    lines: Range<usize>,
    panel: usize,
    filters: Panel<'a>,
    copy: &'a [Line],
    width: usize,
}

impl Band<'_> {
    #[inline(always)]
    fn filter_in_runs<const RUN: usize>(&self, instructions: impl Instructions) {
        match (self.depthwise.side, self.depthwise.stride) {
            (3, 1) => self.filter::<RUN, 3, 1>(instructions),
            (3, _) => self.filter::<RUN, 3, 2>(instructions),
            (_, 1) => self.filter::<RUN, 5, 1>(instructions),
            _ => self.filter::<RUN, 5, 2>(instructions),
        }
    }

    #[inline(always)]
    fn filter<const RUN: usize, const SIDE: usize, const STRIDE: usize>(
        &self,
        instructions: impl Instructions,
    ) {
        let Depthwise { output, output_width, .. } = *self.depthwise;
        for y in self.lines.clone() {
            for x in (0..output_width).step_by(RUN) {
                let place = [y * output_width + x, self.panel];
                let sums = self.sums::<RUN, SIDE, STRIDE>(y, x, instructions);
                // SAFETY: these lines of this panel belong to this task alone.
                unsafe {
                    if x + RUN <= output_width && output.takes_whole(self.panel) {
                        output.write_whole(place, sums, instructions);
                    } else {
                        let real = RUN.min(output_width - x);
                        output.write_panel(place, &mut { sums }[..real], instructions);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn sums<const RUN: usize, const SIDE: usize, const STRIDE: usize>(
        &self,
        y: usize,
        x: usize,
        instructions: impl Instructions,
    ) -> [Line; RUN] {
        let mut sums = [*self.filters.bias; RUN];
        for (tap_line, taps) in
            self.filters.weights.as_chunks::<SIDE>().0[..SIDE].iter().enumerate()
        {
            let first = ((y - self.lines.start) * STRIDE + tap_line) * self.width + x * STRIDE;
            let inputs = &self.copy[first..][..(RUN - 1) * STRIDE + SIDE];
            for at in 0..RUN {
                for tap in 0..SIDE {
                    sums[at] =
                        instructions.mul_add_line(inputs[at * STRIDE + tap], taps[tap], sums[at]);
                }
            }
        }
        sums
    }
}
