//! This computes the first block's q, k and v. It costs one row for each new frame, where the plain
//! way costs ten rows at each step.
//!
//! A token is a frame's projection `f` plus its position's `p`. With the norm's gain and centring
//! folded into the weights `W`, its q, k and v are `(W f + W p) / σ + b`. Only σ, the token's
//! deviation, depends on both.

use forelook_kernels::{
    Affine, Arena, Buffer, Epilogue, Linear, Packer, Processor, WeightFormat, Workspace,
};

use crate::model::{NORM_EPSILON, Weights};
use crate::{Result, WINDOW};

pub struct FirstQkv {
    processor: Processor,
    arena: Arena,
    layer: Linear,
    bias: Vec<f32>,
    /// This is `W p`, as [WINDOW, 3 × width].
    position_terms: Vec<f32>,
}

/// One stream's `W f`, for each frame of the last window that was completed.
#[derive(Default)]
pub struct FirstQkvCache {
    /// This is a ring, whose first row is at `oldest`.
    frame_terms: Buffer<f32>,
    oldest: usize,
    /// How many of the window's newest frames have come since the ring was last brought up to date.
    fresh: usize,
    workspace: Workspace,
}

impl FirstQkvCache {
    pub fn note_frame(&mut self) {
        self.fresh = (self.fresh + 1).min(WINDOW);
    }
}

impl FirstQkv {
    pub fn new(weights: &Weights, processor: Processor, format: WeightFormat) -> Result<Self> {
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
        let layer = packer.add(Affine { weight: folded, bias: vec![0.0; 3 * width] }, format);
        Ok(Self { processor, arena: packer.finish()?, layer, bias, position_terms })
    }

    /// Makes the cache for a window of padding. It is already as large as it will ever be.
    pub fn cache(&self) -> FirstQkvCache {
        let mut cache = FirstQkvCache { fresh: WINDOW, ..FirstQkvCache::default() };
        self.catch_up(&mut cache, &vec![0.0; WINDOW * self.bias.len() / 3]);
        cache
    }

    /// Takes in the fresh ones among a window's `projections`, [WINDOW, width].
    pub fn catch_up(&self, cache: &mut FirstQkvCache, projections: &[f32]) {
        let (row, layer) = (self.bias.len(), self.arena.panels(self.layer));
        let terms = cache.frame_terms.resized(WINDOW * row);
        if cache.fresh == WINDOW {
            cache.oldest = 0;
        }
        while cache.fresh > 0 {
            let count = cache.fresh.min(WINDOW - cache.oldest);
            let x = &projections[(WINDOW - cache.fresh) * row / 3..][..count * row / 3];
            let y = &mut terms[cache.oldest * row..][..count * row];
            self.processor.linear(layer, None, x, Epilogue::Store, y, &mut cache.workspace);
            (cache.oldest, cache.fresh) = ((cache.oldest + count) % WINDOW, cache.fresh - count);
        }
    }

    /// Fills `qkv` for the window that `cache` has caught up with, whose `tokens` these are.
    pub fn complete(&self, cache: &FirstQkvCache, tokens: &[f32], qkv: &mut [f32]) {
        let row = self.bias.len();
        let rows = qkv.chunks_mut(row).zip(tokens.chunks(row / 3)).enumerate();
        self.processor.each(rows, |(at, (qkv, token))| {
            let frame = &cache.frame_terms[(cache.oldest + at) % WINDOW * row..];
            let terms = frame.iter().zip(&self.position_terms[at * row..]);
            let scale = (self.processor.kernel().variance(token) + NORM_EPSILON).sqrt().recip();
            for ((out, bias), (frame, position)) in qkv.iter_mut().zip(&self.bias).zip(terms) {
                *out = (frame + position) * scale + bias;
            }
        });
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>() as f32
}
