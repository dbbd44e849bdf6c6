//! Taking a backbone's layers out of a safetensors file, each exactly once.

use std::collections::BTreeSet;

use safetensors::{Dtype, SafeTensors};
use tch::{Kind, Tensor};

use super::WHAT_IS_TAKEN;
use crate::{Error, Result};

const BATCH_NORM_EPSILON: f64 = 1e-5;
/// Classifiers, and what only training uses.
const UNNEEDED: [&str; 4] = ["fc.", "last_linear.", "num_batches_tracked", "mask_token"];
const DAMAGED: &str = "Check that it is whole, and of a plain ResNet, DINOv2 or BN-Inception";

pub struct Tensors<'a> {
    file: SafeTensors<'a>,
    unused: BTreeSet<String>,
    device: tch::Device,
}

impl<'a> Tensors<'a> {
    pub fn parse(bytes: &'a [u8], device: tch::Device) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(|error| {
            Error::new(format!("it is not a whole safetensors file ({error})"), WHAT_IS_TAKEN)
        })?;
        Ok(Self { unused: file.names().into_iter().map(str::to_owned).collect(), file, device })
    }

    pub fn has(&self, name: &str) -> bool {
        self.unused.contains(name)
    }

    pub fn take(&mut self, name: &str) -> Result<Tensor> {
        let wrong = |fault: &str| Error::new(format!("tensor `{name}` {fault}"), DAMAGED);
        let view = self.file.tensor(name).map_err(|_| wrong("is missing"))?;
        let kind = match view.dtype() {
            Dtype::F32 => Kind::Float,
            Dtype::F16 => Kind::Half,
            Dtype::BF16 => Kind::BFloat16,
            _ => return Err(wrong("is not of floats")),
        };
        let dims: Vec<i64> = view.shape().iter().map(|&size| size as i64).collect();
        let tensor = Tensor::f_from_data_size(view.data(), &dims, kind)?.f_to_kind(Kind::Float)?;
        if tensor.f_isfinite()?.f_all()?.f_int64_value(&[])? == 0 {
            return Err(wrong("holds NaN or infinity"));
        }
        self.unused.remove(name);
        Ok(tensor.f_to_device(self.device)?)
    }

    /// A tensor left over means a variant that we would run wrongly.
    pub fn require_all_used(&self) -> Result<()> {
        let is_needed = |name: &&String| {
            !UNNEEDED.iter().any(|part| name.starts_with(part) || name.ends_with(part))
        };
        match self.unused.iter().find(is_needed) {
            Some(name) => Err(Error::new(format!("tensor `{name}` is no part of it"), DAMAGED)),
            None => Ok(()),
        }
    }

    /// The convolution `conv` with the batch norm `norm` folded into it.
    pub fn convolution(&mut self, conv: &str, norm: &str, stride: i64) -> Result<Convolution> {
        let weight = self.take(&format!("{conv}.weight"))?;
        let mut part = |part| self.take(&format!("{norm}.{part}"));
        let deviation = part("running_var")?.f_add_scalar(BATCH_NORM_EPSILON)?.f_sqrt()?;
        let scale = part("weight")?.f_div(&deviation)?;
        let mut bias = part("bias")?.f_sub(&part("running_mean")?.f_mul(&scale)?)?;
        if self.has(&format!("{conv}.bias")) {
            bias = bias.f_add(&self.take(&format!("{conv}.bias"))?.f_mul(&scale)?)?;
        }
        let weight = weight.f_mul(&scale.f_view([-1, 1, 1, 1])?)?;
        // In the input's memory order, or it would be copied for every frame.
        let weight = weight.f_permute([0, 2, 3, 1])?.f_contiguous()?.f_permute([0, 3, 1, 2])?;
        Ok(Convolution { padding: weight.size()[3] / 2, weight, bias, stride })
    }
}

pub struct Convolution {
    weight: Tensor,
    bias: Tensor,
    stride: i64,
    padding: i64,
}

impl Convolution {
    pub fn apply(&self, maps: &Tensor) -> Result<Tensor> {
        let Self { weight, bias, stride, padding } = self;
        Ok(maps.f_conv2d(weight, Some(bias), [*stride; 2], [*padding; 2], [1; 2], 1)?)
    }

    pub fn with_relu(&self, maps: &Tensor) -> Result<Tensor> {
        Ok(self.apply(maps)?.f_relu_()?)
    }
}

/// Each convolution in turn, with a ReLU after each.
pub fn chain(convolutions: &[Convolution], maps: &Tensor) -> Result<Tensor> {
    convolutions.iter().try_fold(maps.shallow_clone(), |maps, next| next.with_relu(&maps))
}
