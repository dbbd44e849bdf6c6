//! The first block's q, k and v, at the cost of one row a frame and not ten a step.
//!
//! A token is a frame's projection `f` plus its position's `p`. With the norm's gain and centring
//! folded into the weights `W`, its q, k and v are `(W f + W p) / σ + b`. Only σ, the token's
//! deviation, depends on both.

use super::arena::{Arena, Linear, Packer};
use super::kernel::Finish;
use super::processor::{Buffer, Processor, Workspace, room};
use crate::Result;
use crate::encoder::Precision;
use crate::model::{Affine, NORM_EPSILON, WINDOW, Weights};

pub struct Entry {
    processor: Processor,
    arena: Arena,
    layer: Linear,
    bias: Vec<f32>,
    /// `W p`, as [WINDOW, 3 × width].
    position_terms: Vec<f32>,
}

/// One stream's `W f`, for each frame of the last window that was completed.
#[derive(Default)]
pub struct EntryCache {
    /// A ring, whose first row is at `oldest`.
    frame_terms: Buffer<f32>,
    oldest: usize,
    /// How many of the window's newest frames came since.
    fresh: usize,
    workspace: Workspace,
}

impl EntryCache {
    pub fn note_frame(&mut self) {
        self.fresh = (self.fresh + 1).min(WINDOW);
    }
}

impl Entry {
    pub fn new(weights: &Weights, processor: Processor, precision: Precision) -> Result<Self> {
        let (layers, width) = (weights.layers(), weights.shape().width);
        let (norm, qkv) = (&layers.blocks[0].norm1, &layers.blocks[0].qkv);
        let (mut folded, mut bias) = (qkv.weight.to_vec(), qkv.bias.to_vec());
        for (row, bias) in folded.chunks_mut(width).zip(&mut bias) {
            *bias += dot(row, norm.bias);
            let mean = dot(row, norm.weight) / width as f32;
            row.iter_mut()
                .zip(norm.weight)
                .for_each(|(weight, gain)| *weight = *weight * gain - mean);
        }
        let terms = |position| folded.chunks(width).map(move |row| dot(row, position));
        let position_terms = layers.position.chunks(width).flat_map(terms).collect();
        let mut packer = Packer::default();
        let layer = packer.add(Affine { weight: folded, bias: vec![0.0; 3 * width] }, precision);
        Ok(Self { processor, arena: packer.finish()?, layer, bias, position_terms })
    }

    /// For a window of padding, and already as large as it will ever be.
    pub fn cache(&self) -> EntryCache {
        let mut cache = EntryCache { fresh: WINDOW, ..EntryCache::default() };
        self.catch_up(&mut cache, &vec![0.0; WINDOW * self.bias.len() / 3]);
        cache
    }

    /// Takes in the fresh ones among a window's `projections`, [WINDOW, width].
    pub fn catch_up(&self, cache: &mut EntryCache, projections: &[f32]) {
        let (row, layer) = (self.bias.len(), self.arena.panels(self.layer));
        let terms = room(&mut cache.frame_terms, WINDOW * row);
        if cache.fresh == WINDOW {
            cache.oldest = 0;
        }
        while cache.fresh > 0 {
            let count = cache.fresh.min(WINDOW - cache.oldest);
            let x = &projections[(WINDOW - cache.fresh) * row / 3..][..count * row / 3];
            let y = &mut terms[cache.oldest * row..][..count * row];
            self.processor.linear(layer, None, x, Finish::Store, y, &mut cache.workspace);
            (cache.oldest, cache.fresh) = ((cache.oldest + count) % WINDOW, cache.fresh - count);
        }
    }

    /// Fills `qkv` for the window that `cache` has caught up with, whose `tokens` these are.
    pub fn complete(&self, cache: &EntryCache, tokens: &[f32], qkv: &mut [f32]) {
        let row = self.bias.len();
        let rows = qkv.chunks_mut(row).zip(tokens.chunks(row / 3)).enumerate();
        self.processor.each(rows, |(at, (qkv, token))| {
            let frame = &cache.frame_terms[(cache.oldest + at) % WINDOW * row..];
            let terms = frame.iter().zip(&self.position_terms[at * row..]);
            let scale = (self.processor.kernel.variance(token) + NORM_EPSILON).sqrt().recip();
            for ((out, bias), (frame, position)) in qkv.iter_mut().zip(&self.bias).zip(terms) {
                *out = (frame + position) * scale + bias;
            }
        });
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>() as f32
}
