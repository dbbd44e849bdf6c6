//! This runs the encoder on our own kernels. It takes a batch of windows through the Transformer
//! blocks together, and then pools each window and applies the verb and noun heads.

use forelook_kernels::{
    Activations, Arena, BlockWeights, Buffer, Linear, Norm, PackedBlock, Packer, Processor,
    Sequences, WeightFormat,
};

use crate::encoder::{Encoder, Logits, Window};
use crate::model::{Block, NORM_EPSILON, POOL_EPSILON, Shape, Weights};
use crate::{Result, WINDOW};

/// This many windows share one pass over the weights. More would only push each other out of the
/// cache.
const BATCH: usize = 8;

pub struct CpuEncoder {
    shape: Shape,
    processor: Processor,
    arena: Arena,
    /// Each block comes with `softplus(beta)`, which is what a wholly suppressed key loses from its
    /// attention logit.
    blocks: Vec<(PackedBlock, f32)>,
    norm: Norm,
    verb: Linear,
    noun: Linear,
    tokens: Buffer<f32>,
    gathered_qkv: Vec<f32>,
    activations: Activations,
    normed: Vec<f32>,
    pooled: Vec<f32>,
}

impl CpuEncoder {
    /// Its windows must hold the first block's q, k and v, from a [`FirstQkv`](super::FirstQkv).
    pub fn new(weights: &Weights, processor: Processor, format: WeightFormat) -> Result<Self> {
        let (shape, layers, mut packer) = (weights.shape(), weights.layers(), Packer::default());
        let mut blocks = Vec::new();
        for Block { norm1, qkv, out, norm2, ff1, ff2, beta } in layers.blocks {
            let norm_and_qkv = (!blocks.is_empty()).then_some([norm1, qkv]);
            let weights =
                BlockWeights { norm_and_qkv, out, norm2, ff1, ff2, norm_epsilon: NORM_EPSILON };
            let key_penalty = beta[0].max(0.0) + (-beta[0].abs()).exp().ln_1p();
            blocks.push((PackedBlock::new(weights, format, &mut packer), key_penalty));
        }
        let [verb, noun] =
            [layers.verb, layers.noun].map(|head| packer.add(head, format.of_floats()));
        Ok(Self {
            shape,
            processor,
            arena: packer.finish()?,
            blocks,
            norm: Norm::new(&layers.norm, NORM_EPSILON),
            verb,
            noun,
            tokens: Buffer::default(),
            gathered_qkv: Vec::new(),
            activations: Activations::default(),
            normed: vec![0.0; WINDOW * shape.width],
            pooled: vec![0.0; shape.width],
        })
    }

    fn transform(&mut self, windows: &[&Window]) {
        let (Shape { width, heads, .. }, count) = (self.shape, windows.len());
        let tokens = self.tokens.resized(count * WINDOW * width);
        for (window, tokens) in windows.iter().zip(tokens.chunks_mut(WINDOW * width)) {
            tokens.copy_from_slice(&window.tokens);
        }
        let qkv = if let [alone] = windows {
            &alone.qkv
        } else {
            self.gathered_qkv.clear();
            windows.iter().for_each(|window| self.gathered_qkv.extend(&window.qkv));
            &self.gathered_qkv
        };
        let mut key_bias = [[0.0; WINDOW]; BATCH];
        for (block, key_penalty) in &self.blocks {
            for (bias, window) in key_bias.iter_mut().zip(windows) {
                *bias = std::array::from_fn(|key| match window.padded[key] {
                    true => f32::NEG_INFINITY,
                    false => -key_penalty * window.suppression[key],
                });
            }
            let key_bias = Some(key_bias[..count].as_flattened());
            let sequences =
                Sequences { count, tokens: WINDOW, queries: WINDOW, width, heads, key_bias };
            block.apply(
                (&self.processor, &self.arena),
                sequences,
                tokens,
                qkv,
                &mut self.activations,
            );
        }
    }

    /// Pools the batch's window at `index` by reliability, and applies the heads.
    fn read_out(&mut self, index: usize, window: &Window, logits: &mut Logits) {
        let tokens = &self.tokens[index * self.normed.len()..][..self.normed.len()];
        self.processor.kernel().layer_norm(&self.norm, tokens, &mut self.normed);
        let reliability = window.suppression.map(|suppression| 1.0 - suppression);
        let total = reliability.iter().sum::<f32>() + POOL_EPSILON;
        self.pooled.fill(0.0);
        for (token, reliability) in self.normed.chunks(self.shape.width).zip(reliability) {
            let share = reliability / total;
            self.pooled.iter_mut().zip(token).for_each(|(sum, value)| *sum += share * value);
        }
        self.processor.float_linear(self.arena.panels(self.verb), &self.pooled, &mut logits.verbs);
        self.processor.float_linear(self.arena.panels(self.noun), &self.pooled, &mut logits.nouns);
    }
}

impl Encoder for CpuEncoder {
    fn encode(&mut self, windows: &[&Window], logits: &mut [Logits]) -> Result<()> {
        for (windows, logits) in windows.chunks(BATCH).zip(logits.chunks_mut(BATCH)) {
            self.transform(windows);
            for (index, (window, logits)) in windows.iter().zip(logits).enumerate() {
                self.read_out(index, window, logits);
            }
        }
        Ok(())
    }

    fn batch_size(&self) -> usize {
        BATCH
    }
}
