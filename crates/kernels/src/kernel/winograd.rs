//! These are the three steps of Winograd's convolution: the transform of the inputs, a matrix
//! product for each place in a patch, and the transform back. `winograd.rs` at the top of the crate
//! says when it is used.

#![allow(unsafe_code)]

use std::ops::Range;

use bytemuck::cast_slice;

use super::Instructions;
use super::output::Output;
use super::tile::{LARGE_PANELS, LARGE_ROWS, Lookahead, Runs, TILE_ROWS, Tile, each, side_by_side};
use crate::WeightFormat;
use crate::maps::Bordered;
use crate::packed::{HalfLine, Line, PANEL_WIDTH, Panels};

/// With 0 and their negatives, these are where a patch of six is evaluated. They lose a few times
/// less to rounding than the usual 1 and 2.
pub const POINTS: [f32; 2] = [0.625, 1.5];
/// A patch is this much wider than its outputs.
const OVERLAP: usize = 2;

pub struct Winograd<'a> {
    /// This has one tap for each place in a patch.
    pub layer: Panels<'a>,
    pub maps: Bordered<'a>,
    /// The side of a patch, which is 4 or 6.
    pub side: usize,
    pub output: Output<'a>,
}

impl Winograd<'_> {
    /// The number of patches across and down.
    pub fn grid(&self) -> [usize; 2] {
        [self.maps.inner.width, self.maps.inner.height].map(|it| it.div_ceil(self.side - OVERLAP))
    }

    /// The lines from one place's transformed inputs to the next's. The spare one keeps the places
    /// from sharing a set of the cache.
    pub fn input_lines(&self, patches: usize) -> usize {
        patches * self.maps.inner.channels / PANEL_WIDTH + 1
    }

    /// The lines that the products of this many patches take.
    pub fn sum_lines(&self, patches: usize) -> usize {
        LARGE_PANELS * patches.next_multiple_of(LARGE_ROWS) * self.side.pow(2)
    }

    #[inline(always)]
    fn corner(&self, patch: usize) -> [usize; 2] {
        let (across, step) = (self.grid()[0], self.side - OVERLAP);
        [patch / across * step, patch % across * step]
    }
}

#[inline(always)]
pub(super) fn transform(
    winograd: &Winograd,
    patches: Range<usize>,
    inputs: &mut [Line],
    instructions: impl Instructions,
) {
    match winograd.side {
        4 => transform_patches::<4>(winograd, patches, inputs, instructions),
        _ => transform_patches::<6>(winograd, patches, inputs, instructions),
    }
}

#[inline(always)]
fn transform_patches<const SIDE: usize>(
    winograd: &Winograd,
    patches: Range<usize>,
    inputs: &mut [Line],
    instructions: impl Instructions,
) {
    let (maps, place_lines) = (winograd.maps, winograd.input_lines(patches.len()));
    let lines = maps.inner.channels / PANEL_WIDTH;
    let mut halfway = [[Line::default(); SIDE]; SIDE];
    for (index, patch) in patches.enumerate() {
        let ([top, left], mut pixels) = (winograd.corner(patch), [[&[][..]; SIDE]; SIDE]);
        for (y, pixels) in pixels.iter_mut().enumerate() {
            for (x, pixel) in pixels.iter_mut().enumerate() {
                *pixel = maps.pixel(top + y, left + x).as_chunks().0;
            }
        }
        for line in 0..lines {
            for (pixels, halfway) in pixels.iter().zip(&mut halfway) {
                for (pixel, value) in pixels.iter().zip(halfway.iter_mut()) {
                    *value = *pixel.get(line).unwrap_or(&[0.0; PANEL_WIDTH]);
                }
                evaluate(halfway, instructions);
            }
            for x in 0..SIDE {
                let mut column = column_of(halfway.as_flattened(), x);
                evaluate::<SIDE>(&mut column, instructions);
                for (y, value) in column.into_iter().enumerate() {
                    inputs[(y * SIDE + x) * place_lines + index * lines + line] = value;
                }
            }
        }
    }
}

/// # Safety
///
/// See [`Operations::multiply_patches`](super::Operations::multiply_patches).
#[inline(always)]
pub(super) unsafe fn multiply<I: Instructions>(
    winograd: &Winograd,
    (patches, panels): (Range<usize>, Range<usize>),
    inputs: &[Line],
    sums: &mut [Line],
    instructions: I,
) {
    let mut task = Task { winograd, patches, inputs, sums };
    if I::HAS_LARGE_TILES {
        return task.run::<LARGE_ROWS, LARGE_PANELS>(panels, instructions);
    }
    for panel in panels {
        task.run::<TILE_ROWS, 1>(panel..panel + 1, instructions);
    }
}

struct Task<'a> {
    winograd: &'a Winograd<'a>,
    patches: Range<usize>,
    inputs: &'a [Line],
    /// These are [patches, panels, places].
    sums: &'a mut [Line],
}

impl Task<'_> {
    #[inline(always)]
    fn run<const ROWS: usize, const PANELS: usize>(
        &mut self,
        panels: Range<usize>,
        instructions: impl Instructions,
    ) {
        let (layer, count) = (self.winograd.layer, self.patches.len());
        let indices = side_by_side::<PANELS>(panels.start, panels.end);
        let weights = each(indices, |index| layer.panel(index).weights);
        let mut lookahead = Lookahead::after(weights[PANELS - 1], count.div_ceil(ROWS));
        let lines = weights[0].len() / layer.layout.taps;
        for place in 0..layer.layout.taps {
            let weights = each(weights, |all| &all[place * lines..][..lines]);
            for first in (0..count).step_by(ROWS) {
                let at = [first, place];
                if ROWS > TILE_ROWS && count - first <= TILE_ROWS {
                    self.tile::<TILE_ROWS, PANELS>(at, weights, lookahead, instructions);
                } else {
                    self.tile::<ROWS, PANELS>(at, weights, lookahead, instructions);
                }
                lookahead.pass(PANELS * lines);
            }
        }
        for (index, patch) in self.patches.clone().enumerate() {
            for (at, panel) in panels.clone().enumerate() {
                let sums = &self.sums[(index * PANELS + at) * layer.layout.taps..];
                match self.winograd.side {
                    4 => write_patch::<4, 2>(self.winograd, [patch, panel], sums, instructions),
                    _ => write_patch::<6, 4>(self.winograd, [patch, panel], sums, instructions),
                }
            }
        }
    }

    #[inline(always)]
    fn tile<const ROWS: usize, const PANELS: usize>(
        &mut self,
        [first, place]: [usize; 2],
        weights: [&[Line]; PANELS],
        lookahead: Lookahead,
        instructions: impl Instructions,
    ) {
        let (layout, count) = (self.winograd.layer.layout, self.patches.len());
        let values = self.inputs[place * self.winograd.input_lines(count)..].as_flattened();
        let starts = each(side_by_side::<ROWS>(first, count), |row| row * layout.channels);
        let tile = Tile { values, starts, runs: Runs::single(layout.channels), lookahead };
        let places = &mut self.sums[first * PANELS * layout.taps + place..];
        let places = &mut places[..=(ROWS * PANELS - 1) * layout.taps];
        instructions.apart(
            #[inline(always)]
            || {
                let sums = match layout.format {
                    WeightFormat::F32 => instructions.sum_f32(&tile, weights),
                    _ => instructions.sum_f16(&tile, each(weights, cast_slice::<_, HalfLine>)),
                };
                for panel in 0..PANELS {
                    for row in 0..ROWS {
                        places[(row * PANELS + panel) * layout.taps] = sums[panel][row];
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn write_patch<const SIDE: usize, const OUTPUTS: usize>(
    winograd: &Winograd,
    [patch, index]: [usize; 2],
    sums: &[Line],
    instructions: impl Instructions,
) {
    let (panel, extent) = (winograd.layer.panel(index), winograd.maps.inner);
    let ([top, left], sums) = (winograd.corner(patch), &sums[..SIDE * SIDE]);
    let mut halfway = [[Line::default(); SIDE]; SIDE];
    for (x, halfway) in halfway.iter_mut().enumerate() {
        *halfway = column_of(sums, x);
        interpolate(halfway, instructions);
    }
    for y in 0..OUTPUTS.min(extent.height - top) {
        let mut row = column_of::<SIDE>(halfway.as_flattened(), y);
        interpolate(&mut row, instructions);
        let mut lines = [*panel.bias; OUTPUTS];
        for (line, sum) in lines.iter_mut().zip(row) {
            *line = instructions.mul_add_line(sum, *panel.scale, *line);
        }
        let place = [(top + y) * extent.width + left, index];
        // SAFETY: this patch of this panel belongs to this task alone.
        unsafe {
            if left + OUTPUTS <= extent.width && winograd.output.takes_whole(index) {
                winograd.output.write_whole(place, lines, instructions);
            } else {
                let real = OUTPUTS.min(extent.width - left);
                winograd.output.write_panel(place, &mut { lines }[..real], instructions);
            }
        }
    }
}

#[inline(always)]
fn column_of<const SIDE: usize>(square: &[Line], x: usize) -> [Line; SIDE] {
    let mut column = [Line::default(); SIDE];
    for (y, line) in column.iter_mut().enumerate() {
        *line = square[y * SIDE + x];
    }
    column
}

/// Transforms inputs in place. The results are for 0, each point and its negative, and infinity.
#[inline(always)]
fn evaluate<const SIDE: usize>(values: &mut [Line; SIDE], on: impl Instructions) {
    match &mut values[..] {
        [d0, d1, d2, d3] => {
            let (first, last) = (on.add_scaled(*d2, -1.0, *d0), on.add_scaled(*d3, -1.0, *d1));
            [*d0, *d1, *d2, *d3] =
                [first, on.add_line(*d2, *d1), on.add_scaled(*d2, -1.0, *d1), last];
        }
        [d0, d1, d2, d3, d4, d5] => {
            let ([a, b], [aa, bb]) = (POINTS, [POINTS[0] * POINTS[0], POINTS[1] * POINTS[1]]);
            let first = on.add_scaled(on.add_scaled(*d4, -aa - bb, *d2), aa * bb, *d0);
            let last = on.add_scaled(on.add_scaled(*d5, -aa - bb, *d3), aa * bb, *d1);
            let (even_a, odd_a) = (on.add_scaled(*d4, -bb, *d2), on.add_scaled(*d3, -bb, *d1));
            let (even_b, odd_b) = (on.add_scaled(*d4, -aa, *d2), on.add_scaled(*d3, -aa, *d1));
            (*d0, *d5) = (first, last);
            (*d1, *d2) = (on.add_scaled(even_a, a, odd_a), on.add_scaled(even_a, -a, odd_a));
            (*d3, *d4) = (on.add_scaled(even_b, b, odd_b), on.add_scaled(even_b, -b, odd_b));
        }
        _ => {}
    }
}

/// Transforms products in place, and leaves the outputs first.
#[inline(always)]
fn interpolate<const SIDE: usize>(values: &mut [Line; SIDE], on: impl Instructions) {
    match &mut values[..] {
        [m0, m1, m2, m3] => {
            *m0 = on.add_line(*m0, on.add_line(*m1, *m2));
            *m1 = on.add_line(*m3, on.add_scaled(*m1, -1.0, *m2));
        }
        [m0, m1, m2, m3, m4, m5] => {
            // Adding this changes no value at all, so the compiler leaves it out.
            let ([a, b], nothing) = (POINTS, [-0.0; PANEL_WIDTH]);
            let (even_a, odd_a) = (on.add_line(*m1, *m2), on.add_scaled(*m1, -1.0, *m2));
            let (even_b, odd_b) = (on.add_line(*m3, *m4), on.add_scaled(*m3, -1.0, *m4));
            *m0 = on.add_line(*m0, on.add_line(even_a, even_b));
            *m1 = on.add_scaled(on.add_scaled(nothing, a, odd_a), b, odd_b);
            *m2 = on.add_scaled(on.add_scaled(nothing, a * a, even_a), b * b, even_b);
            *m3 = on.add_scaled(on.add_scaled(*m5, a * a * a, odd_a), b * b * b, odd_b);
        }
        _ => {}
    }
}
