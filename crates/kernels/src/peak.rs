//! This measures how fast one core multiplies when nothing else holds it back. It repeats one row
//! over two panels that stay in the cache, so that memory plays no part.

use std::time::{Duration, Instant};

use super::arena::Packer;
use super::kernel::{Inputs, LARGE_PANELS, Rows, Steps};
use super::packed::PANEL_WIDTH;
use super::processor::Processor;
use crate::{Affine, Result, WeightFormat};

/// Panels of this length stay in the cache, and dwarf the cost of starting and ending a tile.
const INPUTS: usize = 2048;
const OUTPUTS: usize = LARGE_PANELS * PANEL_WIDTH;
const ROWS: usize = 160;
const TRIES: usize = 100;

impl Processor {
    /// Measures the rate of the kernel's inner loop on one thread, as the best of many short tries.
    pub fn peak_multiply_adds_per_s(&self, format: impl Into<WeightFormat>) -> Result<f64> {
        let (format, mut packer) = (format.into(), Packer::default());
        let layer = packer
            .add(Affine { weight: vec![1.0; INPUTS * OUTPUTS], bias: vec![0.0; OUTPUTS] }, format);
        let (floats, bytes) = ([1.0; INPUTS], [1; INPUTS]);
        let inputs = if format == WeightFormat::Int8 {
            Inputs::Bytes(&bytes, Steps::Shared(1.0))
        } else {
            Inputs::Floats(&floats)
        };
        let (arena, mut y) = (packer.finish()?, vec![0.0; ROWS * OUTPUTS]);
        let same_row = Rows { step_across: 0, ..Rows::matrix(ROWS, INPUTS) };
        let time = |_| {
            let started = Instant::now();
            self.multiply(arena.panels(layer), inputs, same_row, &mut y);
            started.elapsed()
        };
        let best = (0..TRIES).map(time).fold(Duration::MAX, Duration::min);
        Ok((ROWS * INPUTS * OUTPUTS) as f64 / best.as_secs_f64())
    }
}
