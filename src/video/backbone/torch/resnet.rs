//! ResNet of any depth, with the tensor names of `timm` and torchvision.

use tch::Tensor;

use super::tensors::{Convolution, Tensors, chain};
use super::{Module, average_pool};
use crate::Result;

pub struct ResNet {
    stem: Convolution,
    blocks: Vec<Block>,
}

struct Block {
    front: Vec<Convolution>,
    last: Convolution,
    shortcut: Option<Convolution>,
}

impl ResNet {
    pub fn new(tensors: &mut Tensors) -> Result<Self> {
        let stem = tensors.convolution("conv1", "bn1", 2)?;
        let mut blocks = Vec::new();
        for stage in 1..=4 {
            let stride = if stage == 1 { 1 } else { 2 };
            blocks.push(Block::new(tensors, &format!("layer{stage}.0"), stride)?);
            for name in (1..).map(|index| format!("layer{stage}.{index}")) {
                if !tensors.has(&format!("{name}.conv1.weight")) {
                    break;
                }
                blocks.push(Block::new(tensors, &name, 1)?);
            }
        }
        Ok(Self { stem, blocks })
    }
}

impl Block {
    fn new(tensors: &mut Tensors, name: &str, stride: i64) -> Result<Self> {
        // The first 3x3 convolution takes the stride: in a bottleneck, that is the second.
        let is_bottleneck = tensors.has(&format!("{name}.conv3.weight"));
        let (count, strided) = if is_bottleneck { (3, 2) } else { (2, 1) };
        let mut nth = |n| {
            let stride = if n == strided { stride } else { 1 };
            tensors.convolution(&format!("{name}.conv{n}"), &format!("{name}.bn{n}"), stride)
        };
        let (front, last) = ((1..count).map(&mut nth).collect::<Result<_>>()?, nth(count)?);
        let [conv, norm] = [0, 1].map(|part| format!("{name}.downsample.{part}"));
        let has_shortcut = stride > 1 || tensors.has(&format!("{conv}.weight"));
        let shortcut =
            has_shortcut.then(|| tensors.convolution(&conv, &norm, stride)).transpose()?;
        Ok(Self { front, last, shortcut })
    }

    fn apply(&self, maps: &Tensor) -> Result<Tensor> {
        let shortcut = self.shortcut.as_ref().map(|shortcut| shortcut.apply(maps)).transpose()?;
        let mut residual = self.last.apply(&chain(&self.front, maps)?)?;
        Ok(residual.f_add_(shortcut.as_ref().unwrap_or(maps))?.f_relu_()?)
    }
}

impl Module for ResNet {
    fn forward(&self, frames: &Tensor) -> Result<Tensor> {
        let maps =
            self.stem.with_relu(frames)?.f_max_pool2d([3; 2], [2; 2], [1; 2], [1; 2], false)?;
        average_pool(&self.blocks.iter().try_fold(maps, |maps, block| block.apply(&maps))?)
    }
}
