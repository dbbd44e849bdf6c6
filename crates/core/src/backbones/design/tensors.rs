//! This takes a backbone's layers out of a safetensors file. It tracks the tensors that were taken,
//! so that a file with any left over can be refused.

use std::collections::BTreeSet;

use forelook_kernels::{Affine, Filter};

use crate::file::tensors::TensorFile;
use crate::{Error, Result};

const REMEDY: &str =
    "Check that it is whole, and of a small MobileNetV4 or a plain ResNet, DINOv2 or BN-Inception";
const BATCH_NORM_EPSILON: f32 = 1e-5;
/// These tensors belong to classifiers, or are used only in training.
const UNNEEDED: [&str; 7] = [
    "fc.",
    "last_linear.",
    "conv_head.",
    "norm_head.",
    "classifier.",
    "num_batches_tracked",
    "mask_token",
];

pub struct Tensors<'a> {
    file: TensorFile<'a>,
    unused: BTreeSet<String>,
}

impl<'a> Tensors<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = TensorFile::parse(bytes, REMEDY)?;
        Ok(Self { unused: file.names().into_iter().map(str::to_owned).collect(), file })
    }

    pub fn has(&self, name: &str) -> bool {
        self.unused.contains(name)
    }

    pub fn fault(&self, name: &str, fault: &str) -> Error {
        self.file.fault(name, fault)
    }

    pub fn dims<const RANK: usize>(&self, name: &str) -> Result<[usize; RANK]> {
        let view = self.file.view(name)?;
        let dims = view.shape().try_into().ok().filter(|_| !view.shape().contains(&0));
        dims.ok_or_else(|| self.fault(name, &format!("has the shape {:?}", view.shape())))
    }

    pub fn take(&mut self, name: &str, dims: &[usize]) -> Result<Vec<f32>> {
        self.unused.remove(name);
        self.file.floats(name, dims)
    }

    /// Takes a weight of these `dims`, and a bias as long as the first of them.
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
            .map_or(Ok(()), |name| Err(self.fault(name, "is no part of it")))
    }

    /// Takes a filter, with no padding and a stride of 1.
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
        Ok(Filter {
            layer: Affine { weight, bias },
            side,
            stride: 1,
            padding: 0,
            is_depthwise: false,
        })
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
            .for_each(|(scale, variance)| *scale /= (variance + BATCH_NORM_EPSILON).sqrt());
        filter.layer.bias.iter_mut().zip(means).for_each(|(bias, mean)| *bias -= mean);
        scale_outputs(&mut filter.layer, &scales);
        filter.layer.bias.iter_mut().zip(shifts).for_each(|(bias, shift)| *bias += shift);
        Ok(Filter { stride, padding: filter.side / 2, ..filter })
    }

    /// This is like [`convolution`](Self::convolution), for a filter of each channel by itself.
    pub fn depthwise(
        &mut self,
        names: [&str; 2],
        stride: usize,
        channels: usize,
    ) -> Result<Filter> {
        let filter = Filter { is_depthwise: true, ..self.convolution(names, stride, &mut 1)? };
        if filter.outputs() != channels || !filter.can_be_packed() {
            let fault = format!("is not {channels} filters of 3x3 or 5x5");
            return Err(self.fault(&format!("{}.weight", names[0]), &fault));
        }
        Ok(filter)
    }
}

pub fn scale_outputs(layer: &mut Affine<Vec<f32>>, scales: &[f32]) {
    let inputs = layer.weight.len() / scales.len();
    for ((weights, bias), scale) in layer.weight.chunks_mut(inputs).zip(&mut layer.bias).zip(scales)
    {
        weights.iter_mut().chain([bias]).for_each(|value| *value *= scale);
    }
}

/// Transposes [channels, pixels] to [pixels, channels].
pub fn channels_last(pixels: usize) -> impl Fn(&[f32]) -> Vec<f32> {
    move |planes| (0..pixels).flat_map(|at| planes[at..].iter().step_by(pixels)).copied().collect()
}
