//! A matrix product with its bias, activation and residual, in tasks of one panel by some rows.

#![allow(unsafe_code)]

use super::Instructions;
use super::elementwise::gelu;
use super::output::Output;
use super::tile::{Lookahead, Runs, TILE_ROWS, Tile};
use crate::encoder::Precision;
use crate::encoder::cpu::packed::{Line, PANEL_WIDTH, Panel, Panels};
use crate::encoder::cpu::quantise::Span;

/// A task's rows stay in the second-level cache while the panels pass over them.
const MAX_TASK_ROWS: usize = 160;

#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    Floats(&'a [f32]),
    /// With a span for each row, or one for all.
    Bytes(&'a [u8], &'a [Span]),
}

/// What becomes of each result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Store,
    Gelu,
    Relu,
    /// Added to what is there.
    Add,
    AddThenRelu,
}

/// Where the rows start among the inputs: on a grid, `across` to a line.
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

pub struct Product<'a> {
    layer: Panels<'a>,
    inputs: Inputs<'a>,
    rows: Rows,
    /// Added to the bias, if there are any.
    offsets: &'a [f32],
    finish: Finish,
    output: Output<'a>,
    task_rows: usize,
}

impl<'a> Product<'a> {
    pub fn new(
        layer: Panels<'a>,
        inputs: Inputs<'a>,
        rows: Rows,
        offsets: &'a [f32],
        finish: Finish,
        y: &'a mut [f32],
    ) -> Self {
        assert_eq!(y.len(), rows.count * layer.layout.outputs);
        let even_share = rows.count.div_ceil(rows.count.div_ceil(MAX_TASK_ROWS));
        let (output, task_rows) = (Output::new(y), even_share.next_multiple_of(TILE_ROWS));
        Self { layer, inputs, rows, offsets, finish, output, task_rows }
    }

    pub fn tasks(&self) -> usize {
        self.rows.count.div_ceil(self.task_rows) * self.layer.layout.panel_count()
    }
}

/// One task's way down its rows.
struct Pass<'a> {
    product: &'a Product<'a>,
    panel: Panel<'a>,
    bias: Line,
    first_output: usize,
    columns: usize,
    row: usize,
    /// The place of `row` on the grid.
    line: usize,
    across: usize,
    lookahead: Lookahead,
}

#[inline(always)]
pub(super) fn run(product: &Product, task: usize, instructions: impl Instructions) {
    let (layout, rows) = (product.layer.layout, product.rows);
    let (index, row) =
        (task % layout.panel_count(), task / layout.panel_count() * product.task_rows);
    let (panel, first_output) = (product.layer.panel(index), index * PANEL_WIDTH);
    let end = rows.count.min(row + product.task_rows);
    let mut bias = *panel.bias;
    for (bias, offset) in
        bias.iter_mut().zip(product.offsets.get(first_output..).unwrap_or_default())
    {
        *bias += offset;
    }
    // A lone tile has no time to spare, and leaves every other line to the CPU's own prefetcher.
    let step = size_of::<Line>().div_ceil((end - row).div_ceil(TILE_ROWS));
    let mut pass = Pass {
        product,
        lookahead: Lookahead { address: panel.weights.as_ptr_range().end.cast(), step },
        panel,
        bias,
        first_output,
        columns: PANEL_WIDTH.min(layout.outputs - first_output),
        row,
        line: row / rows.across,
        across: row % rows.across,
    };
    while pass.row < end {
        match end - pass.row {
            1 => pass.tile::<1, _>(instructions),
            2 | 3 => pass.tile::<2, _>(instructions),
            4 => pass.tile::<4, _>(instructions),
            _ => pass.tile::<TILE_ROWS, _>(instructions),
        }
    }
}

impl Pass<'_> {
    #[inline(always)]
    fn tile<const ROWS: usize, I: Instructions>(&mut self, instructions: I) {
        let (starts, runs, lookahead) =
            (self.starts::<ROWS>(), self.product.rows.runs, self.lookahead);
        let Panel { scale, weight_sum, weights, .. } = self.panel;
        match self.product.inputs {
            Inputs::Floats(values) => {
                let tile = Tile { values, starts, runs, lookahead };
                let sums = match self.product.layer.layout.precision {
                    Precision::F32 => instructions.sum_f32(&tile, weights),
                    _ => instructions.sum_f16(&tile, bytemuck::cast_slice(weights)),
                };
                for mut line in sums {
                    for at in 0..PANEL_WIDTH {
                        line[at] = I::mul_add(line[at], scale[at], self.bias[at]);
                    }
                    self.deliver::<I>(line);
                }
            }
            Inputs::Bytes(values, spans) => {
                let tile = Tile { values, starts, runs, lookahead };
                for sums in &instructions.sum_int8(&tile, bytemuck::cast_slice(weights)) {
                    let (span, mut line) = (spans[self.row.min(spans.len() - 1)], self.bias);
                    let step = span.step();
                    for at in 0..PANEL_WIDTH {
                        let floor = I::mul_add(span.least, weight_sum[at], line[at]);
                        line[at] = I::mul_add(sums[at] as f32, step * scale[at], floor);
                    }
                    self.deliver::<I>(line);
                }
            }
        }
        self.lookahead.pass(weights.len());
    }

    #[inline(always)]
    fn starts<const ROWS: usize>(&mut self) -> [usize; ROWS] {
        let (rows, mut starts) = (&self.product.rows, [0; ROWS]);
        for start in &mut starts {
            *start = self.line * rows.step_down + self.across * rows.step_across;
            self.across += 1;
            if self.across == rows.across {
                (self.line, self.across) = (self.line + 1, 0);
            }
        }
        starts
    }

    /// Finishes the next row.
    #[inline(always)]
    fn deliver<I: Instructions>(&mut self, line: Line) {
        let Product { output, layer, finish, .. } = self.product;
        // SAFETY: these columns of this row belong to this task alone.
        let place = unsafe {
            output.part(self.row * layer.layout.outputs + self.first_output, self.columns)
        };
        self.row += 1;
        if let Ok(whole) = <&mut Line>::try_from(&mut *place) {
            return finish.apply::<I>(&line, whole);
        }
        let mut whole = [0.0; PANEL_WIDTH];
        whole[..place.len()].copy_from_slice(place);
        finish.apply::<I>(&line, &mut whole);
        place.copy_from_slice(&whole[..place.len()]);
    }
}

impl Finish {
    #[inline(always)]
    fn apply<I: Instructions>(self, results: &Line, place: &mut Line) {
        let mut line = *results;
        if let Self::Add | Self::AddThenRelu = self {
            for at in 0..PANEL_WIDTH {
                line[at] += place[at];
            }
        }
        match self {
            Self::Store | Self::Add => {}
            Self::Gelu => {
                for value in &mut line {
                    *value = gelu::<I>(*value);
                }
            }
            Self::Relu | Self::AddThenRelu => {
                for value in &mut line {
                    *value = if *value < 0.0 { 0.0 } else { *value };
                }
            }
        }
        *place = line;
    }
}
