//! A `Processor` runs whole operations, such as a linear layer or attention. It checks that their
//! sizes fit, cuts them into tasks for a kernel, and spreads the tasks over its threads.

use std::sync::Arc;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::kernel::{
    Attention, AttentionScratch, Epilogue, Inputs, Kernel, Norm, Product, Rows, Sequences,
    TILE_ROWS,
};
use super::packed::Panels;
use super::quantise::Span;
use super::team::Team;
use crate::{Buffer, Result, WeightFormat};

/// Scratch memory for one caller. An operation that has run with it once allocates nothing the next
/// time.
#[derive(Default)]
pub struct Workspace {
    pub(super) floats: Buffer<f32>,
    pub(super) bytes: Buffer<u8>,
    pub(super) spans: Buffer<Span>,
    pub(super) means: Buffer<f32>,
    pub(super) offsets: Buffer<f32>,
    pub(super) thread_scratch: ThreadScratch,
}

/// Scratch memory for each thread, on cache lines of its own.
#[derive(Default)]
pub(super) struct ThreadScratch(Vec<CachePadded<Mutex<Scratch>>>);

#[derive(Default)]
pub(super) struct Scratch {
    pub row: Buffer<f32>,
    attention: AttentionScratch,
}

impl ThreadScratch {
    /// Gives each of `threads` its scratch memory, which `grow` makes large enough.
    fn prepare(
        &mut self,
        threads: usize,
        grow: impl Fn(&mut Scratch),
    ) -> &[CachePadded<Mutex<Scratch>>] {
        self.0.resize_with(threads, CachePadded::default);
        self.0.iter_mut().for_each(|scratch| grow(scratch.get_mut()));
        &self.0
    }
}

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
        self.multiply(&mut Product::new(layer, inputs, rows, &[], Epilogue::Store, y));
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
        let inputs = match (layer.layout.format, norm) {
            (WeightFormat::Int8, _) => {
                let fill = |row: usize, values: &mut [f32]| match (&x[row * width..][..width], norm)
                {
                    (x, Some(norm)) => self.kernel.layer_norm(norm, x, values),
                    (x, None) => values.copy_from_slice(x),
                };
                let Workspace { bytes, spans, thread_scratch, .. } = workspace;
                let (bytes, spans) = (bytes.resized(count * stored), spans.resized(count));
                self.quantise_rows(width, fill, bytes, spans, thread_scratch);
                Inputs::Bytes(bytes, spans)
            }
            (_, Some(norm)) => {
                let normed = workspace.floats.resized(x.len());
                self.layer_norm(norm, x, normed);
                Inputs::Floats(normed)
            }
            (_, None) => Inputs::Floats(x),
        };
        self.multiply(&mut Product::new(
            layer,
            inputs,
            Rows::matrix(count, stored),
            &[],
            epilogue,
            y,
        ));
    }

    pub fn layer_norm(&self, norm: &Norm, x: &[f32], y: &mut [f32]) {
        norm.check_sizes(x, y);
        let chunk = rows_a_task(norm.width()) * norm.width();
        self.each(x.chunks(chunk).zip(y.chunks_mut(chunk)), |(x, y)| {
            self.kernel.layer_norm(norm, x, y)
        });
    }

    /// Mixes `qkv` [sequences, tokens, 3 × width] into `mixed` [sequences, queries, width].
    #[allow(unsafe_code)]
    pub fn attend(
        &self,
        sequences: Sequences,
        qkv: &[f32],
        mixed: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let attention = Attention::new(sequences, qkv, mixed);
        let thread_scratch = workspace
            .thread_scratch
            .prepare(self.team.threads(), |scratch| _ = scratch.attention.fit(sequences));
        self.team.run(attention.tasks(), |task, thread| {
            let scratch = &mut thread_scratch[thread].lock().attention;
            // SAFETY: the team hands out each task once, and no one else has `attention`.
            unsafe { self.kernel.0.attend(&attention, task, scratch) };
        });
    }

    #[allow(unsafe_code)]
    pub(super) fn multiply(&self, product: &mut Product) {
        let (kernel, product) = (self.kernel.0, &*product);
        // SAFETY: the team hands out each task once, all to one kernel, and the caller's exclusive
        // borrow keeps any other thread from the product.
        self.team.run(kernel.tasks(product), |task, _| unsafe { kernel.multiply(product, task) });
    }

    /// Rounds each row over its own span. `fill` writes the `width` values of the row that it is told.
    pub(super) fn quantise_rows(
        &self,
        width: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
        bytes: &mut [u8],
        spans: &mut [Span],
        thread_scratch: &mut ThreadScratch,
    ) {
        let (stored, rows) = (bytes.len() / spans.len(), rows_a_task(width));
        let thread_scratch =
            thread_scratch.prepare(self.team.threads(), |scratch| _ = scratch.row.resized(stored));
        let chunks = bytes.chunks_mut(rows * stored).zip(spans.chunks_mut(rows)).enumerate();
        self.team.each(chunks, |(chunk, (bytes, spans)), thread| {
            let mut scratch = thread_scratch[thread].lock();
            let values = scratch.row.resized(stored);
            for (row, (bytes, span)) in bytes.chunks_exact_mut(stored).zip(spans).enumerate() {
                fill(chunk * rows + row, &mut values[..width]);
                values[width..].fill(0.0);
                *span = self.kernel.0.rotate(values);
                self.kernel.0.round(values, *span, bytes);
            }
        });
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

/// A task has enough rows to be worth a hand-over, and few enough that two threads share one
/// window.
fn rows_a_task(width: usize) -> usize {
    TILE_ROWS * (512 / width).max(1)
}
