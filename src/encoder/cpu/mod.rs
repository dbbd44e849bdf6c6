//! Our own encoder: packed weights and SIMD kernels, with no allocation in a step.

mod kernel;
mod packed;

pub use kernel::{Kernel, choose_kernel, instruction_sets, kernels};
pub use packed::{Arena, Linear, Packer};

use super::{Encoder, Logits, Window};
use crate::Result;
use crate::model::{Affine, Block, POOL_EPSILON, Shape, WINDOW, Weights};

pub struct CpuEncoder {
    network: Network,
    scratch: Scratch,
}

struct Network {
    shape: Shape,
    kernel: &'static dyn Kernel,
    arena: Arena,
    blocks: Vec<PackedBlock>,
    norm: Affine<Vec<f32>>,
    verb: Linear,
    noun: Linear,
}

struct PackedBlock {
    norm1: Affine<Vec<f32>>,
    qkv: Linear,
    out: Linear,
    norm2: Affine<Vec<f32>>,
    ff1: Linear,
    ff2: Linear,
    /// `softplus(beta)`: what a wholly suppressed key loses from its attention logit.
    key_penalty: f32,
}

/// Activations, each [WINDOW, its width] but for `pooled`.
struct Scratch {
    residual: Vec<f32>,
    normed: Vec<f32>,
    qkv: Vec<f32>,
    mixed: Vec<f32>,
    hidden: Vec<f32>,
    update: Vec<f32>,
    pooled: Vec<f32>,
}

impl CpuEncoder {
    pub fn new(weights: &Weights, kernel: &'static dyn Kernel) -> Result<Self> {
        let (shape, layers) = (weights.shape(), weights.layers());
        // Packed in the order of use, so that prefetching runs on from one layer into the next.
        let mut packer = Packer::default();
        let blocks =
            layers.blocks.iter().map(|block| PackedBlock::new(block, &mut packer)).collect();
        let (verb, noun) = (packer.add(&layers.verb), packer.add(&layers.noun));
        let (arena, norm) = (packer.finish()?, owned(&layers.norm));
        let rows = |width| vec![0.0; WINDOW * width];
        let scratch = Scratch {
            residual: rows(shape.width),
            normed: rows(shape.width),
            qkv: rows(3 * shape.width),
            mixed: rows(shape.width),
            hidden: rows(shape.feed_forward),
            update: rows(shape.width),
            pooled: vec![0.0; shape.width],
        };
        Ok(Self { network: Network { shape, kernel, arena, blocks, norm, verb, noun }, scratch })
    }
}

impl Encoder for CpuEncoder {
    fn encode(&mut self, windows: &[Window], logits: &mut [Logits]) -> Result<()> {
        let Self { network, scratch } = self;
        for (window, logits) in windows.iter().zip(logits) {
            scratch.residual.copy_from_slice(&window.tokens);
            for block in &network.blocks {
                network.attend(block, window, scratch);
                network.feed_forward(block, scratch);
            }
            network.pool(window, scratch);
            network.linear(network.verb, &scratch.pooled, &mut logits.verbs);
            network.linear(network.noun, &scratch.pooled, &mut logits.nouns);
        }
        Ok(())
    }
}

impl Network {
    fn attend(&self, block: &PackedBlock, window: &Window, scratch: &mut Scratch) {
        let key_bias = std::array::from_fn(|key| match window.padded[key] {
            true => f32::NEG_INFINITY,
            false => -block.key_penalty * window.suppression[key],
        });
        self.kernel.layer_norm(&block.norm1, &scratch.residual, &mut scratch.normed);
        self.linear(block.qkv, &scratch.normed, &mut scratch.qkv);
        self.kernel.attention(&scratch.qkv, &key_bias, self.shape.heads, &mut scratch.mixed);
        self.linear(block.out, &scratch.mixed, &mut scratch.update);
        add(&mut scratch.residual, &scratch.update);
    }

    fn feed_forward(&self, block: &PackedBlock, scratch: &mut Scratch) {
        self.kernel.layer_norm(&block.norm2, &scratch.residual, &mut scratch.normed);
        self.linear(block.ff1, &scratch.normed, &mut scratch.hidden);
        self.kernel.gelu(&mut scratch.hidden);
        self.linear(block.ff2, &scratch.hidden, &mut scratch.update);
        add(&mut scratch.residual, &scratch.update);
    }

    fn pool(&self, window: &Window, scratch: &mut Scratch) {
        self.kernel.layer_norm(&self.norm, &scratch.residual, &mut scratch.normed);
        let reliability = window.suppression.map(|suppression| 1.0 - suppression);
        let total = reliability.iter().sum::<f32>() + POOL_EPSILON;
        scratch.pooled.fill(0.0);
        for (token, reliability) in scratch.normed.chunks(self.shape.width).zip(reliability) {
            let share = reliability / total;
            scratch.pooled.iter_mut().zip(token).for_each(|(sum, value)| *sum += share * value);
        }
    }

    fn linear(&self, layer: Linear, x: &[f32], y: &mut [f32]) {
        self.kernel.linear(self.arena.panels(layer), x, y);
    }
}

impl PackedBlock {
    fn new<'a>(block: &Block<&'a [f32]>, packer: &mut Packer<'a>) -> Self {
        let beta = block.beta[0];
        Self {
            norm1: owned(&block.norm1),
            qkv: packer.add(&block.qkv),
            out: packer.add(&block.out),
            norm2: owned(&block.norm2),
            ff1: packer.add(&block.ff1),
            ff2: packer.add(&block.ff2),
            key_penalty: beta.max(0.0) + (-beta.abs()).exp().ln_1p(),
        }
    }
}

fn owned(norm: &Affine<&[f32]>) -> Affine<Vec<f32>> {
    Affine { weight: norm.weight.to_vec(), bias: norm.bias.to_vec() }
}

pub fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
