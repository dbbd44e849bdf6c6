//! The encoder is the Transformer and its heads. It takes a window of scored frames, and gives verb
//! and noun logits.
//!
//! Encoders keep nothing from one window to the next, so one can serve any number of streams.

mod cpu;
mod first_qkv;

pub use cpu::CpuEncoder;
pub use first_qkv::{FirstQkv, FirstQkvCache};

use crate::model::Shape;
use crate::{Result, WINDOW};

pub trait Encoder: Send {
    /// Fills one `logits` for each of `windows`, none of which is wholly padded.
    fn encode(&mut self, windows: &[&Window], logits: &mut [Logits]) -> Result<()>;

    /// The most windows that gain by going together, while each one's result stays its own.
    fn batch_size(&self) -> usize;
}

/// The frames of one prediction, oldest first, already projected and scored.
#[derive(Clone, Debug)]
pub struct Window {
    /// These are `W_in f + p`, as [WINDOW, width].
    pub tokens: Vec<f32>,
    /// These are the first block's q, k and v, as [WINDOW, 3 × width]. They are empty for an
    /// encoder that computes them itself.
    pub qkv: Vec<f32>,
    /// This is TRS's `s`, which is near 1 for a corrupted frame, and exactly 1 where padded.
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
