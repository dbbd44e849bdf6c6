//! This runs convolutional backbones, such as MobileNetV4 and ResNet, on libtorch. It follows the
//! same list of layers as our own kernels do.

use forelook_core::backbones::Grid;
use forelook_core::backbones::design::{Layer, Pool};
use forelook_kernels::Filter;
use tch::Tensor;

use super::{Module, Uploader, average_pool};
use crate::torch::Result;

pub struct Convolution {
    weight: Tensor,
    bias: Tensor,
    stride: i64,
    padding: i64,
    groups: i64,
}

impl Convolution {
    pub fn new(filter: &Filter, uploader: Uploader) -> Result<Self> {
        let [outputs, side] = [filter.outputs(), filter.side].map(|size| size as i64);
        // The weight is left in the input's memory order, or it would be copied for every frame.
        let weight = uploader.tensor(&filter.layer.weight, &[outputs, side, side, -1])?;
        Ok(Self {
            weight: weight.f_permute([0, 3, 1, 2])?,
            bias: uploader.tensor(&filter.layer.bias, &[-1])?,
            stride: filter.stride as i64,
            padding: filter.padding as i64,
            groups: if filter.is_depthwise { outputs } else { 1 },
        })
    }

    pub fn apply(&self, maps: &Tensor) -> Result<Tensor> {
        let Self { weight, bias, stride, padding, groups } = self;
        Ok(maps.f_conv2d(weight, Some(bias), [*stride; 2], [*padding; 2], [1; 2], *groups)?)
    }

    fn with_relu(&self, maps: &Tensor) -> Result<Tensor> {
        Ok(self.apply(maps)?.f_relu_()?)
    }
}

pub struct ConvNet {
    pub layers: Vec<Layer<Convolution>>,
    pub grid: Grid,
}

impl Module for ConvNet {
    fn forward(&self, frames: &Tensor) -> Result<Tensor> {
        average_pool(&chain(&self.layers, frames)?, self.grid)
    }
}

fn chain(layers: &[Layer<Convolution>], maps: &Tensor) -> Result<Tensor> {
    layers.iter().try_fold(maps.shallow_clone(), |maps, layer| match layer {
        Layer::Convolution(convolution) => convolution.with_relu(&maps),
        Layer::WithoutRelu(convolution) => convolution.apply(&maps),
        Layer::Pool(pool) => pooled(*pool, &maps),
        Layer::Residual { front, shortcut, last, has_relu } => {
            let shortcut = shortcut.as_ref().map(|shortcut| shortcut.apply(&maps)).transpose()?;
            let mut sum = last.apply(&chain(front, &maps)?)?.f_add_(&shortcut.unwrap_or(maps))?;
            Ok(if *has_relu { sum.f_relu_()? } else { sum })
        }
        Layer::Branches(branches) => {
            let parts = branches.iter().map(|branch| chain(branch, &maps));
            Ok(Tensor::f_cat(&parts.collect::<Result<Vec<_>>>()?, 1)?)
        }
    })
}

fn pooled(pool: Pool, maps: &Tensor) -> Result<Tensor> {
    let [side, stride, padding] =
        [Pool::SIDE, pool.stride, pool.padding].map(|size| [size as i64; 2]);
    Ok(match pool.is_average {
        true => maps.f_avg_pool2d(side, stride, padding, pool.rounds_up, true, None)?,
        false => maps.f_max_pool2d(side, stride, padding, [1; 2], pool.rounds_up)?,
    })
}
