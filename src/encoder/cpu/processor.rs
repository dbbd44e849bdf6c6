//! Whole operations, cut into tasks for a kernel and spread over the threads.

use std::sync::Arc;

use aligned_vec::{AVec, ConstAlign};
use parking_lot::Mutex;

use super::kernel::{
    Attention, AttentionScratch, Finish, Inputs, Kernel, Norm, Product, Rows, Sequences, TILE_ROWS,
};
use super::packed::Panels;
use super::quantise::Span;
use super::team::Team;
use crate::Result;
use crate::encoder::Precision;

/// Starts on a cache line, so that no vector straddles two.
pub struct Buffer<T>(AVec<T, ConstAlign<64>>);

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self(AVec::new(64))
    }
}

impl<T> std::ops::Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// The first `len` values of `buffer`, which grows to hold them and never shrinks.
pub fn room<T: Copy + Default>(buffer: &mut Buffer<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.0.resize(len, T::default());
    }
    &mut buffer.0[..len]
}

/// Scratch memory for one caller. Once it has seen an operation, that allocates nothing.
#[derive(Default)]
pub struct Workspace {
    pub(super) floats: Buffer<f32>,
    pub(super) bytes: Buffer<u8>,
    pub(super) spans: Buffer<Span>,
    pub(super) means: Buffer<f32>,
    pub(super) offsets: Buffer<f32>,
    pub(super) desks: Desks,
}

/// What each thread needs for itself.
#[derive(Default)]
pub(super) struct Desks(Vec<Mutex<Desk>>);

#[derive(Default)]
#[repr(align(128))]
pub(super) struct Desk {
    pub row: Buffer<f32>,
    attention: AttentionScratch,
}

impl Desks {
    pub fn furnish(&mut self, threads: usize, furnish: impl Fn(&mut Desk)) -> &[Mutex<Desk>] {
        self.0.resize_with(threads, Mutex::default);
        self.0.iter_mut().for_each(|desk| furnish(desk.get_mut()));
        &self.0
    }
}

/// Its clones share the threads.
#[derive(Clone)]
pub struct Processor {
    pub(super) kernel: &'static dyn Kernel,
    pub(super) team: Arc<Team>,
}

impl Processor {
    pub fn new(kernel: &'static dyn Kernel, threads: usize) -> Result<Self> {
        Ok(Self { kernel, team: Arc::new(Team::new(threads)?) })
    }

    pub fn kernel(&self) -> &'static dyn Kernel {
        self.kernel
    }

    /// Calls `work` on every item, on any of the threads.
    pub fn each<T>(&self, items: impl ExactSizeIterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        self.team.each(items, |item, _| work(item));
    }

    /// `y = x Wᵀ + b`, for a layer in f32 or f16. One row may round otherwise than it would among others.
    pub fn float_linear(&self, layer: Panels, x: &[f32], y: &mut [f32]) {
        let rows = Rows::matrix(x.len() / layer.layout.channels, layer.layout.channels);
        let inputs = if rows.count == 1 { Inputs::Vector(x) } else { Inputs::Floats(x) };
        self.multiply(&Product::new(layer, inputs, rows, &[], Finish::Store, y));
    }

    /// Gives `norm(x) Wᵀ + b` to `y` as `finish` says, for any number of rows.
    pub fn linear(
        &self,
        layer: Panels,
        norm: Option<&Norm>,
        x: &[f32],
        finish: Finish,
        y: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let (width, stored) = (layer.layout.channels, layer.layout.stored_channels());
        let count = x.len() / width;
        let inputs = match (layer.layout.precision, norm) {
            (Precision::Int8, _) => {
                let fill = |row: usize, values: &mut [f32]| match (&x[row * width..][..width], norm)
                {
                    (x, Some(norm)) => self.kernel.layer_norm(norm, x, values),
                    (x, None) => values.copy_from_slice(x),
                };
                let Workspace { bytes, spans, desks, .. } = workspace;
                let (bytes, spans) = (room(bytes, count * stored), room(spans, count));
                self.quantise_rows(width, fill, bytes, spans, desks);
                Inputs::Bytes(bytes, spans)
            }
            (_, Some(norm)) => {
                let normed = room(&mut workspace.floats, x.len());
                self.layer_norm(norm, x, normed);
                Inputs::Floats(normed)
            }
            (_, None) => Inputs::Floats(x),
        };
        self.multiply(&Product::new(layer, inputs, Rows::matrix(count, stored), &[], finish, y));
    }

    pub fn layer_norm(&self, norm: &Norm, x: &[f32], y: &mut [f32]) {
        let chunk = rows_a_task(norm.width()) * norm.width();
        self.each(x.chunks(chunk).zip(y.chunks_mut(chunk)), |(x, y)| {
            self.kernel.layer_norm(norm, x, y)
        });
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
        let desks =
            workspace.desks.furnish(self.team.threads(), |desk| _ = desk.attention.fit(sequences));
        self.team.run(attention.tasks(), |task, thread| {
            self.kernel.attend(&attention, task, &mut desks[thread].lock().attention);
        });
    }

    pub(super) fn multiply(&self, product: &Product) {
        self.team.run(self.kernel.tasks(product), |task, _| self.kernel.multiply(product, task));
    }

    /// Rounds each row over its own span. `fill` writes the `width` values of the row that it is told.
    pub(super) fn quantise_rows(
        &self,
        width: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
        bytes: &mut [u8],
        spans: &mut [Span],
        desks: &mut Desks,
    ) {
        let (stored, rows) = (bytes.len() / spans.len(), rows_a_task(width));
        let desks = desks.furnish(self.team.threads(), |desk| _ = room(&mut desk.row, stored));
        let chunks = bytes.chunks_mut(rows * stored).zip(spans.chunks_mut(rows)).enumerate();
        self.team.each(chunks, |(chunk, (bytes, spans)), thread| {
            let mut desk = desks[thread].lock();
            let values = room(&mut desk.row, stored);
            for (row, (bytes, span)) in bytes.chunks_exact_mut(stored).zip(spans).enumerate() {
                fill(chunk * rows + row, &mut values[..width]);
                values[width..].fill(0.0);
                *span = self.kernel.rotate(values);
                self.kernel.round(values, *span, bytes);
            }
        });
    }
}

/// Enough to be worth a hand-over, and few enough that two threads share one window.
fn rows_a_task(width: usize) -> usize {
    TILE_ROWS * (512 / width).max(1)
}
