//! A `Processor` runs whole operations, such as a linear layer or attention. It checks that their
//! sizes fit, cuts them into tasks for a kernel, and spreads the tasks over its threads.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use crate::kernel::{
    Attention, Epilogue, Inputs, Kernel, LARGE_ROWS, Norm, Output, Pool, Product, ROTATED_ROWS,
    Rows, Sequences, Steps, Strided,
};
use crate::packed::{Line, PANEL_WIDTH, Panels};
use crate::team::Team;
use crate::workspace::{BAND_ROWS, Bands, Scratch, Workspace};
use crate::{Extent, Result, WeightFormat};

/// A kernel and the threads that run it. Clones share the threads.
#[derive(Clone)]
pub struct Processor {
    pub(super) kernel: Kernel,
    pub(super) team: Arc<Team>,
}

impl Processor {
    pub fn new(kernel: Kernel, threads: usize) -> Result<Self> {
        Ok(Self { kernel, team: Arc::new(Team::new(threads)?) })
    }

    /// The same kernel, on the caller's thread only.
    pub fn alone(&self) -> Self {
        Self { kernel: self.kernel, team: Arc::new(Team::alone()) }
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// Calls `work` on every item, on any of the threads.
    pub fn each<T>(&self, items: impl ExactSizeIterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        self.team.each(items, |item, _| work(item));
    }

    /// Computes `y = x Wᵀ + b`, for a layer in f32 or f16. One row may round otherwise than it
    /// would among others.
    pub fn float_linear(&self, layer: Panels, x: &[f32], y: &mut [f32]) {
        assert!(layer.layout.format != WeightFormat::Int8, "an int8 layer needs a workspace");
        let rows = Rows::matrix(count_rows(layer, x, y), layer.layout.channels);
        let inputs = if rows.count == 1 { Inputs::Vector(x) } else { Inputs::Floats(x) };
        self.multiply(layer, inputs, rows, y);
    }

    /// Gives `norm(x) Wᵀ + b` to `y` as `epilogue` says, for any number of rows.
    pub fn linear(
        &self,
        layer: Panels,
        norm: Option<&Norm>,
        x: &[f32],
        epilogue: Epilogue,
        y: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let (width, stored) = (layer.layout.channels, layer.layout.stored_channels());
        let count = count_rows(layer, x, y);
        assert!(norm.is_none_or(|norm| norm.width() == width), "the norm is not the layer's width");
        let (kernel, is_int8) = (self.kernel.0, layer.layout.format == WeightFormat::Int8);
        let bands = Bands::of_rows(count, BAND_ROWS);
        let (output, row_lines) =
            (Output::new(y, layer.layout.outputs, epilogue), stored / PANEL_WIDTH);

        let band_of_x = |rows: &Range<usize>| &x[rows.start * width..rows.end * width];
        let grow = |scratch: &mut Scratch| {
            scratch.floats.resized(norm.map_or(0, |_| bands.size * width));
            scratch.bytes.resized(if is_int8 { bands.size * stored } else { 0 });
            scratch.lines.resized(ROTATED_ROWS * row_lines);
            scratch.shifts.resized(row_lines);
            scratch.steps.resized(bands.size + LARGE_ROWS);
        };
        let prepare = |rows: Range<usize>, scratch: &mut Scratch| {
            let Scratch { floats, lines, shifts, bytes, steps, .. } = scratch;
            let mut x = band_of_x(&rows);
            if let Some(norm) = norm {
                kernel.layer_norm(norm, x, &mut floats[..x.len()]);
                x = floats;
            }
            if is_int8 {
                let (steps, shifts) = (&mut steps[..rows.len()], &mut shifts[..row_lines]);
                shifts.fill(Line::default());
                kernel.quantise(Strided::matrix(x, width), shifts, lines, bytes, steps);
            }
        };
        let multiply = |rows: Range<usize>, panels, scratch: &mut Scratch| {
            let inputs = match norm {
                _ if is_int8 => Inputs::Bytes(&scratch.bytes, Steps::OfEachRow(&scratch.steps)),
                Some(_) => Inputs::Floats(&scratch.floats),
                None => Inputs::Floats(band_of_x(&rows)),
            };
            let (first_row, rows) = (rows.start, Rows::matrix(rows.len(), stored));
            let product = Product { layer, inputs, rows, offsets: &[], output, first_row };
            // SAFETY: each task has other rows or other panels.
            unsafe { kernel.multiply(&product, panels) };
        };
        self.in_bands((bands, layer), workspace, grow, prepare, multiply);
    }

    /// `y` has the pool's [output](Pool::output).
    pub fn pool(&self, pool: Pool, (x, extent): (&[f32], Extent), y: &mut [f32]) {
        let output = pool.output(extent).filter(|output| output.values() == y.len());
        let Some(output) = output.filter(|_| x.len() == extent.values()) else {
            panic!("the input or the output does not fit {extent:?}")
        };
        let lines = y.chunks_mut(output.width * output.channels).enumerate();
        self.each(lines, |(row, line)| self.kernel.0.pool(pool, (x, extent), row, line));
    }

    /// Mixes `qkv` [sequences, tokens, 3 × width] into `mixed` [sequences, queries, width].
    pub fn attend(
        &self,
        sequences: Sequences,
        qkv: &[f32],
        mixed: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let attention = Attention::new(sequences, qkv, mixed);
        let thread_scratch =
            workspace.fit(self.team.threads(), |scratch| _ = scratch.attention.fit(sequences));
        self.team.run(attention.tasks(), |task, thread| {
            let scratch = &mut thread_scratch[thread].lock().attention;
            // SAFETY: the team hands out each task once, and no one else has `attention`.
            unsafe { self.kernel.0.attend(&attention, task, scratch) };
        });
    }

    /// Computes a product as one band, from inputs that need no preparing.
    pub(super) fn multiply(&self, layer: Panels, inputs: Inputs, rows: Rows, y: &mut [f32]) {
        let (product, pairs) = (&Product::of_all(layer, inputs, rows, y), Bands::of_panels(layer));
        // SAFETY: each task has other panels.
        let work = |task, _| unsafe { self.kernel.0.multiply(product, pairs.band(task)) };
        self.team.run(pairs.count(), work);
    }
}

/// The number of rows in `x`, which must be whole, and as many as `y` has room for.
fn count_rows(layer: Panels, x: &[f32], y: &[f32]) -> usize {
    let (count, layout) = (x.len() / layer.layout.channels, layer.layout);
    assert!(
        layout.taps == 1 && count > 0 && x.len() == count * layout.channels,
        "{} inputs are not rows of {}",
        x.len(),
        layout.channels
    );
    assert_eq!(
        Some(y.len()),
        count.checked_mul(layout.outputs),
        "the output is not one row for each input row"
    );
    count
}
