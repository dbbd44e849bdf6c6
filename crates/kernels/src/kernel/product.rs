//! This is the matrix product, with its bias.
//!
//! A task is one band of rows by two panels of 16 outputs. It goes down its rows a tile at a time,
//! and prefetches the next panels meanwhile. Each tile's sums are written at once, so the output is
//! written only once.

#![allow(unsafe_code)]

use std::ops::Range;

use bytemuck::cast_slice;

use super::Instructions;
use super::output::{Epilogue, Output};
use super::tile::{
    LARGE_PANELS, LARGE_ROWS, Lookahead, Runs, Sums, TILE_ROWS, Tile, each, side_by_side,
};
use crate::WeightFormat;
use crate::packed::{Line, PANEL_WIDTH, Panel, Panels, padded};

#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    Floats(&'a [f32]),
    /// A row that never comes with others, so that it may be added up in another order.
    Vector(&'a [f32]),
    Bytes(&'a [u8], Steps<'a>),
}

/// The step between the values of int8 inputs.
#[derive(Clone, Copy)]
pub enum Steps<'a> {
    Shared(f32),
    /// There must be enough to fill a last large tile.
    OfEachRow(&'a [f32]),
}

/// Says where the rows start among the inputs. The starts form a grid, with `across` of them to a
/// line.
#[derive(Clone, Copy)]
pub struct Rows {
    pub count: usize,
    pub across: usize,
    pub step_across: usize,
    pub step_down: usize,
    pub runs: Runs,
}

impl Rows {
    pub fn matrix(count: usize, width: usize) -> Self {
        Self { count, across: count, step_across: width, step_down: 0, runs: Runs::single(width) }
    }
}

/// The product of one band of rows with a layer.
pub struct Product<'a> {
    pub layer: Panels<'a>,
    pub inputs: Inputs<'a>,
    pub rows: Rows,
    /// These are added to the bias, if there are any.
    pub offsets: &'a [f32],
    pub output: Output<'a>,
    /// The band's place in the output.
    pub first_row: usize,
}

impl<'a> Product<'a> {
    /// A product whose one band is all of `y`, which gets the results as they are.
    pub fn of_all(layer: Panels<'a>, inputs: Inputs<'a>, rows: Rows, y: &'a mut [f32]) -> Self {
        let output = Output::new(y, layer.layout.outputs, Epilogue::Store);
        Self { layer, inputs, rows, offsets: &[], output, first_row: 0 }
    }
}

/// The state of one task as it goes down its rows. `BITS` is the size of a weight, so that each
/// format has code of its own.
struct Pass<'a, const BITS: usize, const PANELS: usize> {
    inputs: Inputs<'a>,
    rows: Rows,
    output: Output<'a>,
    first_row: usize,
    weights: [&'a [Line]; PANELS],
    scales: [Scale; PANELS],
    /// Where this has too few, the last panel is repeated to fill the tile.
    real_panels: Range<usize>,
    row: usize,
    /// Where `row` starts, and how many rows its line of the grid has left.
    start: usize,
    left_across: usize,
    lookahead: Lookahead,
}

/// What turns a panel's sums into results.
#[derive(Clone, Copy)]
struct Scale {
    factor: Line,
    bias: Line,
    /// This is added before each row's own step is applied.
    zero: Line,
}

/// # Safety
///
/// See [`Operations::multiply`](super::Operations::multiply).
#[inline(always)]
pub(super) unsafe fn run(product: &Product, panels: Range<usize>, on: impl Instructions) {
    match product.layer.layout.format {
        WeightFormat::F32 => run_as::<32, _>(product, panels, on),
        WeightFormat::F16 => run_as::<16, _>(product, panels, on),
        WeightFormat::Int8 => run_as::<8, _>(product, panels, on),
    }
}

#[inline(always)]
fn run_as<const BITS: usize, I: Instructions>(product: &Product, panels: Range<usize>, on: I) {
    if I::HAS_LARGE_TILES {
        return run_in_tiles::<BITS, LARGE_ROWS, LARGE_PANELS>(product, panels, on);
    }
    for panel in panels {
        run_in_tiles::<BITS, TILE_ROWS, 1>(product, panel..panel + 1, on);
    }
}

#[inline(always)]
fn run_in_tiles<const BITS: usize, const ROWS: usize, const PANELS: usize>(
    product: &Product,
    real_panels: Range<usize>,
    instructions: impl Instructions,
) {
    let Product { layer, inputs, rows, offsets, output, first_row } = *product;
    let indices = side_by_side::<PANELS>(real_panels.start, real_panels.end);
    let weights = each(indices, |index| layer.panel(index).weights);
    let blank = Line::default();
    let mut scales = [Scale { factor: blank, bias: blank, zero: blank }; PANELS];
    for (scale, index) in scales.iter_mut().zip(indices) {
        let Panel { scale: &factor, bias, zero: &zero, .. } = layer.panel(index);
        let offsets = padded(offsets.get(index * PANEL_WIDTH..).unwrap_or_default());
        *scale = Scale { factor, bias: instructions.add_line(*bias, offsets), zero };
        if let Inputs::Bytes(_, Steps::Shared(step)) = inputs {
            scale.factor = instructions.add_scaled(blank, step, factor);
            scale.bias = instructions.add_scaled(scale.bias, step, zero);
        }
    }
    let mut pass = Pass::<BITS, PANELS> {
        inputs,
        rows,
        output,
        first_row,
        weights,
        scales,
        real_panels,
        row: 0,
        start: 0,
        left_across: rows.across,
        lookahead: Lookahead::after(weights[PANELS - 1], rows.count.div_ceil(ROWS)),
    };
    let last_rows = if ROWS > TILE_ROWS { TILE_ROWS } else { 1 };
    while pass.row + last_rows < rows.count {
        pass.tile::<ROWS>(instructions);
    }
    match rows.count.saturating_sub(pass.row) {
        1 => pass.tile::<1>(instructions),
        2.. if ROWS > TILE_ROWS => pass.tile::<TILE_ROWS>(instructions),
        _ => {}
    }
}

impl<const BITS: usize, const PANELS: usize> Pass<'_, BITS, PANELS> {
    #[inline(always)]
    fn tile<const ROWS: usize>(&mut self, on: impl Instructions) {
        let (starts, real_rows) = (self.starts::<ROWS>(), ROWS.min(self.rows.count - self.row));
        let (row, Range { start: first, end }) =
            (self.first_row + self.row, self.real_panels.clone());
        let (pass, output) = (&*self, self.output);
        if real_rows == ROWS && end - first == PANELS && output.takes_whole(end - 1) {
            on.apart(
                #[inline(always)]
                || {
                    let results = pass.results(starts, on);
                    for (at, lines) in results.iter().enumerate() {
                        // SAFETY: these rows of this panel belong to this task alone.
                        unsafe { output.write_whole([row, first + at], *lines, on) };
                    }
                },
            );
        } else {
            let mut results = on.apart(
                #[inline(always)]
                || pass.results(starts, on),
            );
            for (panel, lines) in (first..end).zip(&mut results) {
                // SAFETY: these rows of this panel belong to this task alone.
                unsafe { output.write_panel([row, panel], &mut lines[..real_rows], on) };
            }
        }
        self.row += ROWS;
        self.lookahead.pass(PANELS * self.weights[0].len());
    }

    #[inline(always)]
    fn results<const ROWS: usize>(
        &self,
        starts: [usize; ROWS],
        on: impl Instructions,
    ) -> Sums<ROWS, PANELS> {
        let steps = match self.inputs {
            Inputs::Bytes(_, Steps::OfEachRow(steps)) => Some(&steps[self.row..][..ROWS]),
            _ => None,
        };
        let mut sums = self.sums(starts, on);
        for (lines, &Scale { factor, bias, zero }) in sums.iter_mut().zip(&self.scales) {
            for row in 0..ROWS {
                lines[row] = match steps.filter(|_| BITS == 8) {
                    Some(steps) => {
                        on.add_scaled(bias, steps[row], on.mul_add_line(lines[row], factor, zero))
                    }
                    None => on.mul_add_line(lines[row], factor, bias),
                };
            }
        }
        sums
    }

    #[inline(always)]
    fn sums<const ROWS: usize>(
        &self,
        starts: [usize; ROWS],
        instructions: impl Instructions,
    ) -> Sums<ROWS, PANELS> {
        let (runs, panels, mut lookahead) = (self.rows.runs, self.weights, self.lookahead);
        match self.inputs {
            Inputs::Bytes(values, _) if BITS == 8 => instructions
                .sum_int8(&Tile { values, starts, runs, lookahead }, each(panels, cast_slice)),
            Inputs::Vector(values) if BITS == 16 && ROWS == 1 => each(panels, |weights| {
                let sums = instructions.sum_vector_f16(values, cast_slice(weights), lookahead);
                lookahead.pass(weights.len());
                [sums; ROWS]
            }),
            Inputs::Floats(values) | Inputs::Vector(values) if BITS == 16 => instructions
                .sum_f16(&Tile { values, starts, runs, lookahead }, each(panels, cast_slice)),
            Inputs::Floats(values) | Inputs::Vector(values) if BITS == 32 => {
                instructions.sum_f32(&Tile { values, starts, runs, lookahead }, panels)
            }
            _ => unreachable!("bytes go with int8, and only with it"),
        }
    }

    /// Rows past the last real one repeat the first, to fill the tile.
    #[inline(always)]
    fn starts<const ROWS: usize>(&mut self) -> [usize; ROWS] {
        let Rows { count, step_across, .. } = self.rows;
        let mut starts = [self.start; ROWS];
        if self.left_across >= ROWS {
            for (at, start) in starts.iter_mut().enumerate() {
                *start += at * step_across;
            }
            self.skip(ROWS);
        } else {
            for (at, start) in starts.iter_mut().enumerate() {
                *start = if self.row + at < count { self.start } else { *start };
                self.skip(1);
            }
        }
        starts
    }

    /// Moves on by `count` rows, which must not pass the end of the grid's line.
    #[inline(always)]
    fn skip(&mut self, count: usize) {
        let Rows { across, step_across, step_down, .. } = self.rows;
        self.start += count * step_across;
        self.left_across -= count;
        if self.left_across == 0 {
            (self.start, self.left_across) =
                (self.start + step_down - across * step_across, across);
        }
    }
}
