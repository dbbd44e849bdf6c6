//! Taking a backbone's layers out of a safetensors file, each exactly once.

use std::collections::BTreeSet;

use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::WHAT_IS_TAKEN;
use crate::encoder::cpu::Filter;
use crate::model::Affine;
use crate::{Error, Result};

const BATCH_NORM_EPSILON: f32 = 1e-5;
/// Classifiers, and what only training uses.
const UNNEEDED: [&str; 4] = ["fc.", "last_linear.", "num_batches_tracked", "mask_token"];

pub struct Tensors<'a> {
    file: SafeTensors<'a>,
    unused: BTreeSet<String>,
}

pub fn damaged(name: &str, fault: &str) -> Error {
    let remedy = "Check that it is whole, and of a plain ResNet, DINOv2 or BN-Inception";
    Error::new(format!("tensor `{name}` {fault}"), remedy)
}

impl<'a> Tensors<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(|error| {
            Error::new(format!("it is not a whole safetensors file ({error})"), WHAT_IS_TAKEN)
        })?;
        Ok(Self { unused: file.names().into_iter().map(str::to_owned).collect(), file })
    }

    pub fn has(&self, name: &str) -> bool {
        self.unused.contains(name)
    }

    fn view(&self, name: &str) -> Result<TensorView<'a>> {
        self.file.tensor(name).map_err(|_| damaged(name, "is missing"))
    }

    pub fn dims<const RANK: usize>(&self, name: &str) -> Result<[usize; RANK]> {
        let view = self.view(name)?;
        let dims = view.shape().try_into().ok().filter(|_| !view.shape().contains(&0));
        dims.ok_or_else(|| damaged(name, &format!("has the shape {:?}", view.shape())))
    }

    pub fn take(&mut self, name: &str, dims: &[usize]) -> Result<Vec<f32>> {
        let view = self.view(name)?;
        if view.shape() != dims {
            return Err(damaged(name, &format!("is {:?}, not {dims:?}", view.shape())));
        }
        let pairs = view.data().as_chunks().0.iter().copied();
        let values: Vec<f32> = match view.dtype() {
            Dtype::F32 => {
                view.data().as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)).collect()
            }
            Dtype::F16 => pairs.map(|it| f16::from_le_bytes(it).to_f32()).collect(),
            Dtype::BF16 => pairs.map(|it| bf16::from_le_bytes(it).to_f32()).collect(),
            _ => return Err(damaged(name, "is not of floats")),
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err(damaged(name, "holds NaN or infinity"));
        }
        self.unused.remove(name);
        Ok(values)
    }

    /// A weight of these `dims`, and a bias for the first.
    pub fn layer(&mut self, name: &str, dims: &[usize]) -> Result<Affine<Vec<f32>>> {
        let weight = self.take(&format!("{name}.weight"), dims)?;
        Ok(Affine { weight, bias: self.take(&format!("{name}.bias"), &dims[..1])? })
    }

    /// A tensor left over means a variant that we would run wrongly.
    pub fn require_all_used(&self) -> Result<()> {
        let is_needed = |name: &&String| {
            !UNNEEDED.iter().any(|part| name.starts_with(part) || name.ends_with(part))
        };
        self.unused
            .iter()
            .find(is_needed)
            .map_or(Ok(()), |name| Err(damaged(name, "is no part of it")))
    }

    /// With no padding, and a stride of 1.
    pub fn filter(&mut self, name: &str, channels: usize) -> Result<Filter> {
        let [weight_name, bias_name] = ["weight", "bias"].map(|part| format!("{name}.{part}"));
        let [outputs, _, side, _] = self.dims(&weight_name)?;
        let stored = self.take(&weight_name, &[outputs, channels, side, side])?;
        let weight =
            stored.chunks(channels * side * side).flat_map(channels_last(side * side)).collect();
        let bias = if self.has(&bias_name) {
            self.take(&bias_name, &[outputs])?
        } else {
            vec![0.0; outputs]
        };
        Ok(Filter { layer: Affine { weight, bias }, side, stride: 1, padding: 0 })
    }

    /// The convolution `conv` with the batch norm `norm` folded into it. It takes `channels`, and
    /// leaves there how many it gives.
    pub fn convolution(
        &mut self,
        [conv, norm]: [&str; 2],
        stride: usize,
        channels: &mut usize,
    ) -> Result<Filter> {
        let mut filter = self.filter(conv, *channels)?;
        *channels = filter.outputs();
        let Affine { weight: mut scales, bias: shifts } = self.layer(norm, &[*channels])?;
        let mut running = |part| self.take(&format!("{norm}.running_{part}"), &[*channels]);
        let (means, variances) = (running("mean")?, running("var")?);
        scales
            .iter_mut()
            .zip(variances)
            .for_each(|(scale, it)| *scale /= (it + BATCH_NORM_EPSILON).sqrt());
        filter.layer.bias.iter_mut().zip(means).for_each(|(bias, mean)| *bias -= mean);
        scale_outputs(&mut filter.layer, &scales);
        filter.layer.bias.iter_mut().zip(shifts).for_each(|(bias, shift)| *bias += shift);
        Ok(Filter { stride, padding: filter.side / 2, ..filter })
    }
}

pub fn scale_outputs(layer: &mut Affine<Vec<f32>>, scales: &[f32]) {
    let inputs = layer.weight.len() / scales.len();
    for ((weights, bias), scale) in layer.weight.chunks_mut(inputs).zip(&mut layer.bias).zip(scales)
    {
        weights.iter_mut().chain([bias]).for_each(|value| *value *= scale);
    }
}

/// From [channels, pixels] to [pixels, channels].
pub fn channels_last(pixels: usize) -> impl Fn(&[f32]) -> Vec<f32> {
    move |planes| (0..pixels).flat_map(|at| planes[at..].iter().step_by(pixels)).copied().collect()
}
