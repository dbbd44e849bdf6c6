//! This reads DINOv2, whose tensors have the names that `transformers` gives them. Each block
//! is six layers, as the kernels' Transformer block takes them.

use forelook_kernels::{Affine, Filter, add};

use super::tensors::{Tensors, scale_outputs};
use crate::error::Setting;
use crate::picture::FrameSize;
use crate::{Error, Result};

/// This is the same in every size of the family.
pub const HEAD_WIDTH: usize = 64;
pub const NORM_EPSILON: f32 = 1e-6;

const POSITIONS: &str = "embeddings.position_embeddings";

pub struct DinoV2 {
    pub patches: Filter,
    class_token: Vec<f32>,
    /// The first position is the class token's, and the rest are for a square grid of patches.
    trained_positions: Vec<f32>,
    /// Each block is `[norm1, qkv, out, norm2, ff1, ff2]`.
    pub blocks: Vec<[Affine<Vec<f32>>; 6]>,
    pub norm: Affine<Vec<f32>>,
}

impl DinoV2 {
    pub fn new(tensors: &mut Tensors) -> Result<Self> {
        let patches = tensors.filter("embeddings.patch_embeddings.projection", 3)?;
        let (width, [_, count, _]) = (patches.outputs(), tensors.dims(POSITIONS)?);
        if count < 2 || (count - 1).isqrt().pow(2) != count - 1 || !width.is_multiple_of(HEAD_WIDTH)
        {
            return Err(
                tensors.fault(POSITIONS, &format!("is for {count} tokens of width {width}"))
            );
        }
        let (mut blocks, name) = (Vec::new(), |index| format!("encoder.layer.{index}"));
        while blocks.is_empty() || tensors.has(&format!("{}.norm1.weight", name(blocks.len()))) {
            blocks.push(block(tensors, &name(blocks.len()), width)?);
        }
        Ok(Self {
            patches: Filter { stride: patches.side, ..patches },
            class_token: tensors.take("embeddings.cls_token", &[1, 1, width])?,
            trained_positions: tensors.take(POSITIONS, &[1, count, width])?,
            blocks,
            norm: tensors.layer("layernorm", &[width])?,
        })
    }

    pub fn width(&self) -> usize {
        self.class_token.len()
    }

    /// The tokens before any patch is added: the class token, and the positions resampled to `size`.
    pub fn blank_tokens(&self, size: FrameSize) -> Result<Vec<f32>> {
        let [rows, columns] =
            [size.height, size.width].map(|side| side as usize / self.patches.side);
        if rows * columns == 0 {
            let cause = format!("a patch is {} pixels a side", self.patches.side);
            return Err(Error::new(cause, "Give a larger size").mended_by(Setting::FrameSize));
        }
        let width = self.width();
        let (of_class, square) = self.trained_positions.split_at(width);
        let (side, mut tokens) = ((square.len() / width).isqrt(), self.class_token.clone());
        add(&mut tokens, of_class);
        tokens.resize((1 + rows * columns) * width, 0.0);
        for (at, token) in tokens[width..].chunks_mut(width).enumerate() {
            for (y, of_row) in bicubic(at / columns, rows, side) {
                for (x, of_column) in bicubic(at % columns, columns, side) {
                    let trained = &square[(y * side + x) * width..];
                    token
                        .iter_mut()
                        .zip(trained)
                        .for_each(|(sum, value)| *sum += of_row * of_column * value);
                }
            }
        }
        Ok(tokens)
    }
}

fn block(tensors: &mut Tensors, name: &str, width: usize) -> Result<[Affine<Vec<f32>>; 6]> {
    let mut qkv = Affine { weight: Vec::new(), bias: Vec::new() };
    for part in ["query", "key", "value"] {
        let layer =
            tensors.layer(&format!("{name}.attention.attention.{part}"), &[width, width])?;
        qkv.weight.extend(layer.weight);
        qkv.bias.extend(layer.bias);
    }
    let [hidden, _] = tensors.dims(&format!("{name}.mlp.fc1.weight"))?;
    // Each LayerScale is folded into the layer before it.
    let mut scaled = |part: &str, inputs: usize, index: u8| -> Result<_> {
        let mut layer = tensors.layer(&format!("{name}.{part}"), &[width, inputs])?;
        scale_outputs(
            &mut layer,
            &tensors.take(&format!("{name}.layer_scale{index}.lambda1"), &[width])?,
        );
        Ok(layer)
    };
    let (out, ff2) = (scaled("attention.output.dense", width, 1)?, scaled("mlp.fc2", hidden, 2)?);
    let mut plain = |part: &str, dims: &[usize]| tensors.layer(&format!("{name}.{part}"), dims);
    let (norm1, norm2) = (plain("norm1", &[width])?, plain("norm2", &[width])?);
    Ok([norm1, qkv, out, norm2, plain("mlp.fc1", &[hidden, width])?, ff2])
}

/// The four of `from` samples that make sample `at` of `to`, with their shares, as PyTorch has it.
fn bicubic(at: usize, to: usize, from: usize) -> [(usize, f32); 4] {
    const A: f32 = -0.75;
    let centre = (at as f32 + 0.5) * from as f32 / to as f32 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let place = centre.floor() + offset;
        let share = match (place - centre).abs() {
            near if near <= 1.0 => ((A + 2.0) * near - (A + 3.0)) * near * near + 1.0,
            far => A * (((far - 5.0) * far + 8.0) * far - 4.0),
        };
        ((place.max(0.0) as usize).min(from - 1), share)
    })
}
