//! The Transformer encoder and its heads: a scored window in, verb and noun logits out.
//!
//! Encoders keep nothing from one window to the next, so one can serve any number of streams.

mod backend;
mod compute;
pub mod cpu;
#[cfg(test)]
mod tests;
#[cfg_attr(not(feature = "torch"), path = "torch_absent.rs")]
pub mod torch;

pub use backend::{Backend, Description};
pub use compute::{Compute, Device, EncoderKind, Place, Precision, Target, cores};

use crate::Result;
use crate::model::{Shape, WINDOW};

pub trait Encoder: Send {
    /// Fills one `logits` for each of `windows`, none of which is wholly padded.
    fn encode(&mut self, windows: &[&Window], logits: &mut [Logits]) -> Result<()>;

    /// The most windows that gain by going together, while each one's result stays its own.
    fn batch_size(&self) -> usize;
}

/// The frames of one prediction, oldest first, already projected and scored.
#[derive(Clone, Debug)]
pub struct Window {
    /// `W_in f + p`, as [WINDOW, width].
    pub tokens: Vec<f32>,
    /// The first block's, as [WINDOW, 3 × width]. Empty for an encoder that computes them.
    pub qkv: Vec<f32>,
    /// TRS's `s`: near 1 for a corrupted frame, and exactly 1 where padded.
    pub suppression: [f32; WINDOW],
    pub padded: [bool; WINDOW],
}

impl Window {
    pub fn new(shape: Shape, has_qkv: bool) -> Self {
        Self {
            tokens: vec![0.0; WINDOW * shape.width],
            qkv: vec![0.0; if has_qkv { WINDOW * 3 * shape.width } else { 0 }],
            suppression: [1.0; WINDOW],
            padded: [true; WINDOW],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Logits {
    pub verbs: Vec<f32>,
    pub nouns: Vec<f32>,
}

impl Logits {
    pub fn new(shape: Shape) -> Self {
        Self { verbs: vec![0.0; shape.verbs], nouns: vec![0.0; shape.nouns] }
    }
}
