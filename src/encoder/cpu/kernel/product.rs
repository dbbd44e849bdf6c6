//! A matrix product with its bias, activation and residual, in tasks of one panel by some rows.

#![allow(unsafe_code)]

use super::Instructions;
use super::elementwise::gelu_in_place;
use super::output::Output;
use super::tile::{Lookahead, Runs, TILE_ROWS, Tile};
use crate::encoder::Precision;
use crate::encoder::cpu::packed::{Line, PANEL_WIDTH, Panel, Panels};
use crate::encoder::cpu::quantise::Span;

/// A task's rows stay in the second-level cache while the panels pass over them.
const MAX_TASK_ROWS: usize = 160;
/// Adding it changes no value at all, so the compiler leaves it out.
const NOTHING: Line = [-0.0; PANEL_WIDTH];

#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    Floats(&'a [f32]),
    /// A row that never comes with others, so that it may be added up in another order.
    Vector(&'a [f32]),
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
    /// Where `row` starts, and how many rows its line of the grid has left.
    start: usize,
    left_across: usize,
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
        start: row / rows.across * rows.step_down + row % rows.across * rows.step_across,
        left_across: rows.across - row % rows.across,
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
        let Panel { scale: &scale, weight_sum: &weight_sum, weights, .. } = self.panel;
        let (bias, mut lines) = (self.bias, [[0.0; PANEL_WIDTH]; ROWS]);
        match self.product.inputs {
            Inputs::Floats(values) | Inputs::Vector(values) => {
                let tile = Tile { values, starts, runs, lookahead };
                let is_vector = ROWS == 1 && matches!(self.product.inputs, Inputs::Vector(_));
                let sums =
                    match (self.product.layer.layout.precision, bytemuck::cast_slice(weights)) {
                        (Precision::F32, _) => instructions.sum_f32(&tile, weights),
                        (_, halves) if is_vector => {
                            [instructions.sum_vector_f16(values, halves, lookahead); ROWS]
                        }
                        (_, halves) => instructions.sum_f16(&tile, halves),
                    };
                for (line, sums) in lines.iter_mut().zip(sums) {
                    *line = instructions.mul_add_line(sums, scale, bias);
                }
            }
            Inputs::Bytes(values, spans) => {
                let tile = Tile { values, starts, runs, lookahead };
                let sums = instructions.sum_int8(&tile, bytemuck::cast_slice(weights));
                for (row, (line, sums)) in lines.iter_mut().zip(&sums).enumerate() {
                    let span = spans[(self.row + row).min(spans.len() - 1)];
                    let floor =
                        instructions.mul_add_line([span.least; PANEL_WIDTH], weight_sum, bias);
                    let sums =
                        instructions.mul_add_line(*sums, [span.step(); PANEL_WIDTH], NOTHING);
                    *line = instructions.mul_add_line(sums, scale, floor);
                }
            }
        }
        // For the whole tile at once, since each value's GELU is one long chain.
        if self.product.finish == Finish::Gelu {
            gelu_in_place(lines.as_flattened_mut(), instructions);
        }
        for line in &lines {
            self.deliver(line);
        }
        self.lookahead.pass(weights.len());
    }

    #[inline(always)]
    fn starts<const ROWS: usize>(&mut self) -> [usize; ROWS] {
        let (rows, mut starts) = (&self.product.rows, [0; ROWS]);
        for start in &mut starts {
            *start = self.start;
            (self.start, self.left_across) = (self.start + rows.step_across, self.left_across - 1);
            if self.left_across == 0 {
                self.start = self.start + rows.step_down - rows.across * rows.step_across;
                self.left_across = rows.across;
            }
        }
        starts
    }

    /// Writes the next row.
    #[inline(always)]
    fn deliver(&mut self, line: &Line) {
        let Product { output, layer, finish, .. } = self.product;
        let from = self.row * layer.layout.outputs + self.first_output;
        self.row += 1;
        // SAFETY: these columns of this row belong to this task alone.
        let place = unsafe { output.part(from, self.columns) };
        if let Ok(whole) = <&mut Line>::try_from(&mut *place) {
            return *whole = finish.join(*line, whole);
        }
        let mut whole = [0.0; PANEL_WIDTH];
        whole[..place.len()].copy_from_slice(place);
        place.copy_from_slice(&finish.join(*line, &whole)[..place.len()]);
    }
}

impl Finish {
    #[inline(always)]
    fn join(self, mut line: Line, before: &Line) -> Line {
        if let Self::Add | Self::AddThenRelu = self {
            for at in 0..PANEL_WIDTH {
                line[at] += before[at];
            }
        }
        if let Self::Relu | Self::AddThenRelu = self {
            for value in &mut line {
                *value = if *value < 0.0 { 0.0 } else { *value };
            }
        }
        line
    }
}
