//! How fast one core multiplies when nothing else holds it back.

use std::time::{Duration, Instant};

use super::arena::Packer;
use super::kernel::{Finish, Inputs, LARGE_PANELS, Product, Rows};
use super::packed::PANEL_WIDTH;
use super::processor::Processor;
use super::quantise::Span;
use crate::Result;
use crate::encoder::Precision;
use crate::model::Affine;

/// Panels of this length stay in the cache, and dwarf the cost of starting and ending a tile.
const INPUTS: usize = 2048;
const OUTPUTS: usize = LARGE_PANELS * PANEL_WIDTH;
const ROWS: usize = 160;
const TRIES: usize = 100;

impl Processor {
    /// Of the kernel's inner loop on one thread: the best of many short tries.
    pub fn peak_multiply_adds_per_s(&self, precision: Precision) -> Result<f64> {
        let mut packer = Packer::default();
        let layer = packer.add(
            Affine { weight: vec![1.0; INPUTS * OUTPUTS], bias: vec![0.0; OUTPUTS] },
            precision,
        );
        let (floats, bytes, spans) =
            ([1.0; INPUTS], [1; INPUTS], [Span { least: 0.0, greatest: 1.0 }]);
        let inputs = if precision == Precision::Int8 {
            Inputs::Bytes(&bytes, &spans)
        } else {
            Inputs::Floats(&floats)
        };
        let (arena, mut y) = (packer.finish()?, vec![0.0; ROWS * OUTPUTS]);
        let same_row = Rows { step_across: 0, ..Rows::matrix(ROWS, INPUTS) };
        let product =
            Product::new(arena.panels(layer), inputs, same_row, &[], Finish::Store, &mut y);
        let time = |_| {
            let started = Instant::now();
            self.multiply(&product);
            started.elapsed()
        };
        let best = (0..TRIES).map(time).fold(Duration::MAX, Duration::min);
        Ok((ROWS * INPUTS * OUTPUTS) as f64 / best.as_secs_f64())
    }
}
