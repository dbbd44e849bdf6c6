//! This is the matrix product, with its bias, activation and residual.
//!
//! A task is one panel of 16 outputs, or two with AVX-512, by up to 160 rows, so that the rows stay
//! in the second-level cache. It goes down its rows a tile at a time, and prefetches the next panel
//! meanwhile. The epilogue is applied to each tile's sums at once, so the output is written only
//! once.

#![allow(unsafe_code)]

use bytemuck::cast_slice;

use super::Instructions;
use super::elementwise::gelu_in_place;
use super::output::Output;
use super::tile::{
    LARGE_PANELS, LARGE_ROWS, Lookahead, Runs, Sums, TILE_ROWS, Tile, each, side_by_side,
};
use crate::WeightFormat;
use crate::packed::{Line, PANEL_WIDTH, Panel, Panels};
use crate::quantise::Span;

/// A task's rows stay in the second-level cache while the panels pass over them.
const MAX_TASK_ROWS: usize = 160;
/// Adding it changes no value at all, so the compiler leaves it out.
const NOTHING: Line = [-0.0; PANEL_WIDTH];

#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    Floats(&'a [f32]),
    /// A row that never comes with others, so that it may be added up in another order.
    Vector(&'a [f32]),
    /// Int8 inputs come with a span for each row, or with one for all.
    Bytes(&'a [u8], &'a [Span]),
}

/// What becomes of each result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Epilogue {
    Store,
    Gelu,
    Relu,
    /// The result is added to what the output holds.
    Add,
    AddThenRelu,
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

pub struct Product<'a> {
    layer: Panels<'a>,
    inputs: Inputs<'a>,
    rows: Rows,
    /// These are added to the bias, if there are any.
    offsets: &'a [f32],
    epilogue: Epilogue,
    output: Output<'a>,
    task_rows: usize,
}

impl<'a> Product<'a> {
    pub fn new(
        layer: Panels<'a>,
        inputs: Inputs<'a>,
        rows: Rows,
        offsets: &'a [f32],
        epilogue: Epilogue,
        y: &'a mut [f32],
    ) -> Self {
        assert_eq!(Some(y.len()), rows.count.checked_mul(layer.layout.outputs));
        let even_share = rows.count.div_ceil(rows.count.div_ceil(MAX_TASK_ROWS));
        let (output, task_rows) = (Output::new(y), even_share.next_multiple_of(LARGE_ROWS));
        Self { layer, inputs, rows, offsets, epilogue, output, task_rows }
    }

    pub(super) fn tasks<I: Instructions>(&self) -> usize {
        let panels = if I::HAS_LARGE_TILES { LARGE_PANELS } else { 1 };
        self.rows.count.div_ceil(self.task_rows) * self.layer.layout.panel_count().div_ceil(panels)
    }

    #[inline(always)]
    fn strip(&self, index: usize) -> Strip<'_> {
        let (panel, first_output) = (self.layer.panel(index), index * PANEL_WIDTH);
        let (mut bias, offsets) = (*panel.bias, self.offsets.get(first_output..));
        for (bias, offset) in bias.iter_mut().zip(offsets.unwrap_or_default()) {
            *bias += offset;
        }
        let columns = PANEL_WIDTH.min(self.layer.layout.outputs - first_output);
        Strip { panel, bias, first_output, columns }
    }

    #[inline(always)]
    fn deliver(&self, strip: &Strip, row: usize, line: &Line) {
        let from = row * self.layer.layout.outputs + strip.first_output;
        // SAFETY: these columns of this row belong to this task alone.
        let place = unsafe { self.output.part(from, strip.columns) };
        if let Ok(whole) = <&mut Line>::try_from(&mut *place) {
            return *whole = self.epilogue.join(*line, whole);
        }
        let mut whole = [0.0; PANEL_WIDTH];
        whole[..place.len()].copy_from_slice(place);
        place.copy_from_slice(&self.epilogue.join(*line, &whole)[..place.len()]);
    }
}

/// The columns of the result that one panel gives.
#[derive(Clone, Copy)]
struct Strip<'a> {
    panel: Panel<'a>,
    bias: Line,
    first_output: usize,
    columns: usize,
}

/// The state of one task as it goes down its rows.
struct Pass<'a, const PANELS: usize> {
    product: &'a Product<'a>,
    strips: [Strip<'a>; PANELS],
    /// Any strips after this many repeat the last real one, to fill the tile.
    real_strips: usize,
    row: usize,
    /// Where `row` starts, and how many rows its line of the grid has left.
    start: usize,
    left_across: usize,
    lookahead: Lookahead,
}

/// # Safety
///
/// See [`Operations::multiply`](super::Operations::multiply).
#[inline(always)]
pub(super) unsafe fn run<I: Instructions>(product: &Product, task: usize, instructions: I) {
    if I::HAS_LARGE_TILES {
        run_in_tiles::<LARGE_ROWS, LARGE_PANELS>(product, task, instructions);
    } else {
        run_in_tiles::<TILE_ROWS, 1>(product, task, instructions);
    }
}

#[inline(always)]
fn run_in_tiles<const ROWS: usize, const PANELS: usize>(
    product: &Product,
    task: usize,
    instructions: impl Instructions,
) {
    let (panel_count, rows) = (product.layer.layout.panel_count(), product.rows);
    let tasks_across = panel_count.div_ceil(PANELS);
    let (first, row) = (task % tasks_across * PANELS, task / tasks_across * product.task_rows);
    let strips = each(side_by_side::<PANELS>(first, panel_count), |index| product.strip(index));
    let end = rows.count.min(row + product.task_rows);
    // A lone tile has no time to spare, and leaves every other line to the CPU's own prefetcher.
    let step = size_of::<Line>().div_ceil((end - row).div_ceil(ROWS));
    let address = strips[PANELS - 1].panel.weights.as_ptr_range().end.cast();
    let mut pass = Pass {
        product,
        strips,
        real_strips: panel_count - first,
        row,
        start: row / rows.across * rows.step_down + row % rows.across * rows.step_across,
        left_across: rows.across - row % rows.across,
        lookahead: Lookahead { address, step },
    };
    while pass.row < end {
        match end - pass.row {
            1 => pass.tile::<1, _>(instructions),
            2 | 3 => pass.tile::<2, _>(instructions),
            4 => pass.tile::<4, _>(instructions),
            ..LARGE_ROWS if ROWS == LARGE_ROWS => pass.tile::<TILE_ROWS, _>(instructions),
            _ => pass.tile::<ROWS, _>(instructions),
        }
    }
}

impl<const PANELS: usize> Pass<'_, PANELS> {
    #[inline(always)]
    fn tile<const ROWS: usize, I: Instructions>(&mut self, instructions: I) {
        let (product, mut sums) = (self.product, self.sums::<ROWS>(instructions));
        for (strip, lines) in self.strips.iter().zip(&mut sums).take(self.real_strips) {
            let (Panel { scale: &scale, weight_sum: &weight_sum, .. }, bias) =
                (strip.panel, strip.bias);
            for (row, line) in lines.iter_mut().enumerate() {
                *line = if let Inputs::Bytes(_, spans) = product.inputs {
                    let span = spans[(self.row + row).min(spans.len() - 1)];
                    let floor =
                        instructions.mul_add_line([span.least; PANEL_WIDTH], weight_sum, bias);
                    let sums =
                        instructions.mul_add_line(*line, [span.step(); PANEL_WIDTH], NOTHING);
                    instructions.mul_add_line(sums, scale, floor)
                } else {
                    instructions.mul_add_line(*line, scale, bias)
                };
            }
            // GELU takes all the rows at once, since each value's GELU is one long chain.
            if product.epilogue == Epilogue::Gelu {
                gelu_in_place(lines.as_flattened_mut(), instructions);
            }
            for (row, line) in lines.iter().enumerate() {
                product.deliver(strip, self.row + row, line);
            }
        }
        self.row += ROWS;
        self.lookahead.pass(PANELS * self.strips[0].panel.weights.len());
    }

    #[inline(always)]
    fn sums<const ROWS: usize>(&mut self, instructions: impl Instructions) -> Sums<ROWS, PANELS> {
        let (starts, runs, mut lookahead) =
            (self.starts::<ROWS>(), self.product.rows.runs, self.lookahead);
        let panels = each(self.strips.each_ref(), |strip| strip.panel.weights);
        match (self.product.inputs, self.product.layer.layout.format) {
            (Inputs::Bytes(values, _), _) => instructions
                .sum_int8(&Tile { values, starts, runs, lookahead }, each(panels, cast_slice)),
            (Inputs::Floats(values) | Inputs::Vector(values), WeightFormat::F32) => {
                instructions.sum_f32(&Tile { values, starts, runs, lookahead }, panels)
            }
            (Inputs::Vector(values), _) if ROWS == 1 => each(panels, |weights| {
                let sums = instructions.sum_vector_f16(values, cast_slice(weights), lookahead);
                lookahead.pass(weights.len());
                [sums; ROWS]
            }),
            (Inputs::Floats(values) | Inputs::Vector(values), _) => instructions
                .sum_f16(&Tile { values, starts, runs, lookahead }, each(panels, cast_slice)),
        }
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
}

impl Epilogue {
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
