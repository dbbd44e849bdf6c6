//! This runs DINOv2 on libtorch. A frame's features are its class token after the last norm, or its
//! patches pooled on a grid.

use forelook_core::backbones::Grid;
use forelook_core::backbones::design::{self, HEAD_WIDTH, NORM_EPSILON};
use forelook_core::picture::Preprocessing;
use forelook_kernels::Affine;
use tch::Tensor;

use super::convnet::Convolution;
use super::{Module, Uploader, average_pool};
use crate::torch::Result;
use crate::torch::network::linear;

type Layer = Affine<Tensor>;

pub struct DinoV2 {
    patches: Convolution,
    blank_tokens: Tensor,
    /// Each block has six layers, in the design's order.
    blocks: Vec<Layer>,
    norm: Layer,
    grid: Option<Grid>,
}

impl DinoV2 {
    pub fn new(design: &design::DinoV2, steps: &Preprocessing, uploader: Uploader) -> Result<Self> {
        let layer = |Affine { weight, bias }: &Affine<Vec<f32>>| -> Result<Layer> {
            // A norm's gain loses its second dimension.
            let weight = uploader.tensor(weight, &[bias.len() as i64, -1])?.f_squeeze_dim(1)?;
            Ok(Affine { weight, bias: uploader.tensor(bias, &[-1])? })
        };
        Ok(Self {
            patches: Convolution::new(&design.patches, uploader)?,
            blank_tokens: uploader
                .tensor(&design.blank_tokens(steps.size)?, &[-1, design.width() as i64])?,
            blocks: design.blocks.iter().flatten().map(layer).collect::<Result<_>>()?,
            norm: layer(&design.norm)?,
            grid: steps.readout.grid,
        })
    }
}

impl Module for DinoV2 {
    fn forward(&self, frames: &Tensor) -> Result<Tensor> {
        let maps = self.patches.apply(frames)?;
        let patches = maps.f_flatten(2, 3)?.f_transpose(1, 2)?;
        let tokens = patches.f_constant_pad_nd([0, 0, 1, 0])?.f_add(&self.blank_tokens)?;
        let tokens = self.blocks.as_chunks().0.iter().try_fold(tokens, block)?;
        let Some(grid) = self.grid else { return normalise(&tokens.f_select(1, 0)?, &self.norm) };
        let patches = normalise(&tokens.f_slice(1, 1, None, 1)?, &self.norm)?;
        average_pool(&patches.f_transpose(1, 2)?.f_reshape(maps.size())?, grid)
    }
}

fn block(tokens: Tensor, [norm1, qkv, out, norm2, ff1, ff2]: &[Layer; 6]) -> Result<Tensor> {
    let (frames, count, width) = tokens.size3()?;
    let qkv = linear(&normalise(&tokens, norm1)?, qkv)?;
    let qkv = qkv.f_view([frames, count, 3, -1, HEAD_WIDTH as i64])?.f_permute([2, 0, 3, 1, 4])?;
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
    let tokens = linear(&mixed, out)?.f_add_(&tokens)?;
    let hidden = linear(&normalise(&tokens, norm2)?, ff1)?.f_gelu("none")?;
    Ok(linear(&hidden, ff2)?.f_add_(&tokens)?)
}

fn normalise(tokens: &Tensor, Affine { weight, bias }: &Layer) -> Result<Tensor> {
    Ok(tokens.f_layer_norm(weight.size(), Some(weight), Some(bias), NORM_EPSILON.into(), false)?)
}
