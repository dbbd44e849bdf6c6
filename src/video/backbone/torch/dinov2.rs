//! DINOv2, with the tensor names of `transformers`. Its features are the class token.

use std::cell::RefCell;

use tch::Tensor;

use super::Module;
use super::tensors::Tensors;
use crate::Result;
use crate::encoder::torch::linear;
use crate::model::Affine;

/// The same in every size of the family.
const HEAD_WIDTH: i64 = 64;
const NORM_EPSILON: f64 = 1e-6;

type Layer = Affine<Tensor>;

pub struct DinoV2 {
    patches: Layer,
    class_token: Tensor,
    /// For the class token, and then a square grid of patches.
    trained_positions: Tensor,
    /// Those positions resampled for the last grid that was seen.
    positions: RefCell<Option<([i64; 2], Tensor)>>,
    blocks: Vec<Block>,
    norm: Layer,
}

struct Block {
    norm1: Layer,
    qkv: Layer,
    out: Layer,
    norm2: Layer,
    fc1: Layer,
    fc2: Layer,
}

fn layer(tensors: &mut Tensors, name: &str) -> Result<Layer> {
    let mut part = |part| tensors.take(&format!("{name}.{part}"));
    Ok(Affine { weight: part("weight")?, bias: part("bias")? })
}

impl DinoV2 {
    pub fn new(tensors: &mut Tensors) -> Result<Self> {
        let mut blocks = Vec::new();
        while blocks.is_empty()
            || tensors.has(&format!("encoder.layer.{}.norm1.weight", blocks.len()))
        {
            blocks.push(Block::new(tensors, &format!("encoder.layer.{}", blocks.len()))?);
        }
        Ok(Self {
            patches: layer(tensors, "embeddings.patch_embeddings.projection")?,
            class_token: tensors.take("embeddings.cls_token")?,
            trained_positions: tensors.take("embeddings.position_embeddings")?,
            positions: RefCell::default(),
            blocks,
            norm: layer(tensors, "layernorm")?,
        })
    }

    fn positions(&self, grid: [i64; 2]) -> Result<Tensor> {
        if let Some((_, known)) = self.positions.borrow().as_ref().filter(|it| it.0 == grid) {
            return Ok(known.shallow_clone());
        }
        let (_, count, width) = self.trained_positions.size3()?;
        let side = (count - 1).isqrt();
        let square = self.trained_positions.f_narrow(1, 1, count - 1)?;
        let square = square.f_reshape([1, side, side, width])?.f_permute([0, 3, 1, 2])?;
        let resampled = as_tokens(&square.f_upsample_bicubic2d(grid, false, None, None)?)?;
        let all = Tensor::f_cat(&[self.trained_positions.f_narrow(1, 0, 1)?, resampled], 1)?;
        self.positions.replace(Some((grid, all.shallow_clone())));
        Ok(all)
    }
}

impl Block {
    fn new(tensors: &mut Tensors, name: &str) -> Result<Self> {
        let [q, k, v] = ["query", "key", "value"]
            .map(|part| layer(tensors, &format!("{name}.attention.attention.{part}")));
        let (q, k, v) = (q?, k?, v?);
        let qkv = Affine {
            weight: Tensor::f_cat(&[q.weight, k.weight, v.weight], 0)?,
            bias: Tensor::f_cat(&[q.bias, k.bias, v.bias], 0)?,
        };
        // Each LayerScale is folded into the layer before it.
        let mut scaled = |part: &str, index: u8| -> Result<Layer> {
            let Affine { weight, bias } = layer(tensors, &format!("{name}.{part}"))?;
            let scale = tensors.take(&format!("{name}.layer_scale{index}.lambda1"))?;
            Ok(Affine { weight: weight.f_mul(&scale.f_unsqueeze(1)?)?, bias: bias.f_mul(&scale)? })
        };
        Ok(Self {
            qkv,
            out: scaled("attention.output.dense", 1)?,
            fc2: scaled("mlp.fc2", 2)?,
            fc1: layer(tensors, &format!("{name}.mlp.fc1"))?,
            norm1: layer(tensors, &format!("{name}.norm1"))?,
            norm2: layer(tensors, &format!("{name}.norm2"))?,
        })
    }

    fn apply(&self, tokens: &Tensor) -> Result<Tensor> {
        let (frames, count, width) = tokens.size3()?;
        let qkv = linear(&normalise(tokens, &self.norm1)?, &self.qkv)?;
        let qkv = qkv.f_view([frames, count, 3, -1, HEAD_WIDTH])?.f_permute([2, 0, 3, 1, 4])?;
        let (q, k, v) = (qkv.f_get(0)?, qkv.f_get(1)?, qkv.f_get(2)?);
        let mixed = Tensor::f_scaled_dot_product_attention(
            &q,
            &k,
            &v,
            None::<Tensor>,
            0.0,
            false,
            None,
            false,
        )?;
        let mixed = mixed.f_transpose(1, 2)?.f_reshape([frames, count, width])?;
        let tokens = linear(&mixed, &self.out)?.f_add_(tokens)?;
        let hidden = linear(&normalise(&tokens, &self.norm2)?, &self.fc1)?.f_gelu("none")?;
        Ok(linear(&hidden, &self.fc2)?.f_add_(&tokens)?)
    }
}

impl Module for DinoV2 {
    fn forward(&self, frames: &Tensor) -> Result<Tensor> {
        let Affine { weight, bias } = &self.patches;
        let (.., patch_side) = weight.size4()?;
        let maps = frames.f_conv2d(weight, Some(bias), [patch_side; 2], [0; 2], [1; 2], 1)?;
        let (count, _, rows, columns) = maps.size4()?;
        let class_token = self.class_token.f_expand([count, -1, -1], false)?;
        let tokens = Tensor::f_cat(&[class_token, as_tokens(&maps)?], 1)?;
        let tokens = tokens.f_add(&self.positions([rows, columns])?)?;
        let tokens = self.blocks.iter().try_fold(tokens, |tokens, block| block.apply(&tokens))?;
        normalise(&tokens.f_select(1, 0)?, &self.norm)
    }
}

/// From [frames, width, rows, columns] to [frames, rows × columns, width].
fn as_tokens(maps: &Tensor) -> Result<Tensor> {
    Ok(maps.f_flatten(2, 3)?.f_transpose(1, 2)?)
}

fn normalise(tokens: &Tensor, Affine { weight, bias }: &Layer) -> Result<Tensor> {
    Ok(tokens.f_layer_norm(weight.size(), Some(weight), Some(bias), NORM_EPSILON, false)?)
}
