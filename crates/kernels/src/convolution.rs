//! A convolution is computed as a matrix product with one row for each patch, on the same tiles as
//! a linear layer. The rows are read in place from a band of the maps, so that patches need not be
//! copied into a matrix.
//!
//! In int8, each channel's mean over a band is taken out first and convolved in floats. Rounding
//! errors then have no common part, and cancel in the average that ends a backbone.

#![allow(unsafe_code)]

use std::ops::Range;

use crate::arena::Arena;
use crate::filter::{Method, PackedFilter};
use crate::kernel::{
    Depthwise, Epilogue, Inputs, LARGE_ROWS, Output, Product, ROTATED_ROWS, Rows, Runs, Steps,
    Strided, Winograd,
};
use crate::maps::{Bordered, Extent};
use crate::packed::{PANEL_WIDTH, Panels};
use crate::processor::Processor;
use crate::quantise::{BLOCK, SIGNS};
use crate::workspace::{BAND_ROWS, Bands, Scratch, Workspace};

/// The means are of about this many pixels. They need not be exact, since any would cancel.
const PIXELS_FOR_MEANS: usize = 48;
/// From this many pixels there are two bands, so that two threads each keep to their own lines.
const PIXELS_FOR_TWO_BANDS: usize = 96;
/// Bands overlap by the filter's side, so each has at least this many times as many lines.
const LINES_A_SIDE: usize = 2;

/// One convolution, as it is cut into bands of its output's lines.
struct Convolution<'a> {
    filter: &'a PackedFilter,
    layer: Panels<'a>,
    maps: Bordered<'a>,
    output: Output<'a>,
    output_width: usize,
    bands: Bands,
}

impl Processor {
    /// Gives the convolution of `x` to `y` as `epilogue` says. `y` has the filter's
    /// [output](PackedFilter::output).
    pub fn convolve(
        &self,
        (arena, filter): (&Arena, &PackedFilter),
        (x, extent): (&[f32], Extent),
        epilogue: Epilogue,
        y: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let Some(result) = filter.output(extent) else {
            panic!("{extent:?} is smaller than the filter")
        };
        assert_eq!(
            (x.len(), extent.channels),
            (extent.values(), filter.channels),
            "the input is not {extent:?} with the filter's channels"
        );
        assert_eq!(y.len(), result.values(), "the output is not {result:?}");
        let (layer, output) =
            (arena.panels(filter.layer), Output::new(y, result.channels, epilogue));
        let maps = Bordered { values: x, inner: extent, border: filter.padding };
        let most_lines = BAND_ROWS.div_ceil(result.width).max(LINES_A_SIDE * filter.side);
        let least_bands = if result.pixels() >= PIXELS_FOR_TWO_BANDS { 2 } else { 1 };
        let most_lines = most_lines.min(result.height.div_ceil(least_bands));
        let (bands, output_width) = (Bands::even(result.height, most_lines), result.width);
        let convolution = Convolution { filter, layer, maps, output, output_width, bands };
        match filter.method {
            Method::Floats => convolution.in_floats(self, workspace),
            Method::Bytes { of_means } => {
                convolution.in_bytes(self, arena.panels(of_means), workspace);
            }
            Method::Depthwise => convolution.depthwise(self, workspace),
            Method::Winograd { side } => {
                self.convolve_in_patches(&Winograd { layer, maps, side, output }, workspace);
            }
        }
    }
}

impl Convolution<'_> {
    fn in_floats(&self, processor: &Processor, workspace: &mut Workspace) {
        let (maps, channels) = (self.maps, self.maps.inner.channels);
        let (line_len, has_border) = (maps.width() * channels, maps.border > 0);
        let most = if has_border { self.read_by(0..self.bands.size).len() * line_len } else { 0 };
        let pad = |lines, scratch: &mut Scratch| {
            let padded = scratch.floats[..most].chunks_exact_mut(line_len);
            for (y, line) in self.read_by(lines).zip(padded) {
                let (left, rest) = line.split_at_mut(maps.border * channels);
                let (inner, right) = rest.split_at_mut(maps.line(y).len());
                inner.copy_from_slice(maps.line(y));
                left.fill(0.0);
                right.fill(0.0);
            }
        };
        let multiply = |lines: Range<usize>, panels, scratch: &mut Scratch| {
            let in_place = || &maps.values[lines.start * self.filter.stride * line_len..];
            let inputs = Inputs::Floats(if has_border { &scratch.floats } else { in_place() });
            let product = self.product(lines.clone(), inputs, self.patches(lines, channels), &[]);
            // SAFETY: each task has other lines or other panels.
            unsafe { processor.kernel.0.multiply(&product, panels) };
        };
        let grow = |scratch: &mut Scratch| _ = scratch.floats.resized(most);
        processor.in_bands((self.bands, self.layer), workspace, grow, pad, multiply);
    }

    fn in_bytes(&self, processor: &Processor, of_means: Panels, workspace: &mut Workspace) {
        let (maps, layout, kernel) = (self.maps, self.layer.layout, processor.kernel.0);
        let (stored, channels) = (layout.stored_channels(), maps.inner.channels);
        let is_pointwise = self.filter.side == 1 && maps.border == 0;
        let (pixels, rotated) = if is_pointwise {
            (self.bands.size * self.output_width, ROTATED_ROWS)
        } else {
            let pixels = self.read_by(0..self.bands.size).len() * maps.width();
            (pixels, pixels)
        };
        let grow = |scratch: &mut Scratch| {
            scratch.bytes.resized(pixels * stored);
            scratch.lines.resized(rotated * stored / PANEL_WIDTH);
            scratch.shifts.resized(stored / PANEL_WIDTH);
            scratch.floats.resized(channels + layout.outputs);
            scratch.steps.resized(pixels + LARGE_ROWS);
        };
        let round = |lines: Range<usize>, scratch: &mut Scratch| {
            self.centre(processor, lines.clone(), scratch);
            match is_pointwise {
                true => self.round_each_pixel(processor, lines, scratch),
                false => self.round_together(processor, lines, scratch),
            }
        };
        let multiply = |lines: Range<usize>, panels: Range<usize>, scratch: &mut Scratch| {
            let (means, rest) = scratch.floats.split_at_mut(channels);
            let offsets = &mut rest[..layout.outputs];
            let of_means = Product::of_all(
                of_means,
                Inputs::Vector(means),
                Rows::matrix(1, channels),
                offsets,
            );
            // SAFETY: the offsets are this thread's own.
            unsafe { kernel.multiply(&of_means, panels.clone()) };
            let pixels = Rows::matrix(lines.len() * self.output_width, stored);
            let (rows, steps) = match is_pointwise {
                true => (pixels, Steps::OfEachRow(&scratch.steps)),
                false => (self.patches(lines.clone(), stored), Steps::Shared(scratch.steps[0])),
            };
            let inputs = Inputs::Bytes(&scratch.bytes, steps);
            // SAFETY: each task has other lines or other panels.
            unsafe { kernel.multiply(&self.product(lines, inputs, rows, offsets), panels) };
        };
        processor.in_bands((self.bands, self.layer), workspace, grow, round, multiply);
    }

    /// Finds the means of what a band reads, and the shifts that take them out.
    fn centre(&self, processor: &Processor, lines: Range<usize>, scratch: &mut Scratch) {
        let (Bordered { values, inner, border }, read) = (self.maps, self.read_by(lines));
        let first = read.start.saturating_sub(border).min(inner.height - 1);
        let count = read.len().min(inner.height - first) * inner.width;
        let pixels = &values[first * inner.width * inner.channels..][..count * inner.channels];
        let (means, shifts) = (&mut scratch.floats[..inner.channels], self.pixel_lines());
        // An odd number seldom divides the width, so the pixels lie in many columns.
        processor.kernel.0.column_means(pixels, (count / PIXELS_FOR_MEANS) | 1, means);
        let (shifts, spare) = scratch.shifts[..shifts].as_flattened_mut().split_at_mut(means.len());
        for (shifts, means) in shifts.chunks_mut(BLOCK).zip(means.chunks(BLOCK)) {
            shifts
                .iter_mut()
                .zip(means)
                .zip(&SIGNS)
                .for_each(|((it, mean), sign)| *it = -mean * sign);
        }
        spare.fill(0.0);
    }

    /// The lines that one pixel's channels take once they are rotated.
    fn pixel_lines(&self) -> usize {
        self.layer.layout.stored_channels() / PANEL_WIDTH
    }

    fn round_each_pixel(&self, processor: &Processor, lines: Range<usize>, scratch: &mut Scratch) {
        let shifts = &scratch.shifts[..self.pixel_lines()];
        let (width, stride) = (self.maps.inner.channels, self.filter.stride);
        let bytes = self.output_width * shifts.as_flattened().len();
        let steps = scratch.steps.chunks_mut(self.output_width);
        for ((y, bytes), steps) in lines.zip(scratch.bytes.chunks_mut(bytes)).zip(steps) {
            let pixels =
                Strided { values: self.maps.line(y * stride), width, stride: stride * width };
            processor.kernel.0.quantise(pixels, shifts, &mut scratch.lines, bytes, steps);
        }
    }

    /// A patch adds up several pixels, so all of a band's must share one step.
    fn round_together(&self, processor: &Processor, lines: Range<usize>, scratch: &mut Scratch) {
        let (maps, kernel, lines) = (self.maps, processor.kernel.0, self.read_by(lines));
        let (pixel_lines, mut step) = (self.pixel_lines(), 0f32);
        let shifts = &scratch.shifts[..pixel_lines];
        let rotated = &mut scratch.lines[..lines.len() * maps.width() * pixel_lines];
        for (y, line) in lines.zip(rotated.chunks_exact_mut(maps.width() * pixel_lines)) {
            let (pixels, zeros) = (maps.line(y), Strided::matrix(&[], 0));
            let (left, rest) = line.split_at_mut(maps.border * pixel_lines);
            let (inner, right) =
                rest.split_at_mut(pixels.len() / maps.inner.channels * pixel_lines);
            let pixels = Strided::matrix(pixels, maps.inner.channels);
            for (rows, part) in [(zeros, left), (pixels, inner), (zeros, right)] {
                step = step.max(kernel.rotate(rows, shifts, part));
            }
        }
        scratch.steps[0] = step;
        kernel.round(rotated, step, &mut scratch.bytes);
    }

    fn depthwise(&self, processor: &Processor, workspace: &mut Workspace) {
        let Self { layer, maps, output, output_width, bands, filter } = *self;
        let (side, stride) = (filter.side, filter.stride);
        let depthwise = &Depthwise { layer, maps, side, stride, output, output_width };
        let copy_lines = depthwise.copy_size(bands.size).iter().product();
        let grow = |scratch: &mut Scratch| _ = scratch.lines.resized(copy_lines);
        let filter = |lines: Range<usize>, panels: Range<usize>, scratch: &mut Scratch| {
            for panel in panels {
                let copy = &mut scratch.lines;
                // SAFETY: each task has other lines or other panels.
                unsafe {
                    processor.kernel.0.filter_channels(depthwise, lines.clone(), panel, copy)
                };
            }
        };
        processor.in_bands((bands, layer), workspace, grow, |_, _| {}, filter);
    }

    /// The lines of the bordered maps that these lines of the output read.
    fn read_by(&self, lines: Range<usize>) -> Range<usize> {
        lines.start * self.filter.stride..(lines.end - 1) * self.filter.stride + self.filter.side
    }

    /// Describes a band's patches as the rows of a product, for pixels of this many `channels`.
    fn patches(&self, lines: Range<usize>, channels: usize) -> Rows {
        let (line_len, side) = (self.maps.width() * channels, self.filter.side);
        Rows {
            count: lines.len() * self.output_width,
            across: self.output_width,
            step_across: self.filter.stride * channels,
            step_down: self.filter.stride * line_len,
            runs: Runs { count: side, len: side * channels, stride: line_len },
        }
    }

    fn product<'a>(
        &'a self,
        lines: Range<usize>,
        inputs: Inputs<'a>,
        rows: Rows,
        offsets: &'a [f32],
    ) -> Product<'a> {
        let first_row = lines.start * self.output_width;
        Product { layer: self.layer, inputs, rows, offsets, output: self.output, first_row }
    }
}
