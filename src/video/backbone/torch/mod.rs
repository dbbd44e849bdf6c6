//! The backbones that run on libtorch. A file's tensors say which one it is.

mod bn_inception;
mod dinov2;
mod download;
mod resnet;
mod tensors;
#[cfg(test)]
mod tests;

use std::path::Path;

use tch::{CModule, Kind, Tensor};

pub use download::download;

use self::tensors::Tensors;
use super::{Loaded, Network};
use crate::encoder::Target;
use crate::encoder::torch::{tch_device, to_values, use_threads};
use crate::video::FrameSize;
use crate::video::preprocess::Preprocessing;
use crate::{Error, Result};

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const WHAT_IS_TAKEN: &str = "Give safetensors of a ResNet, DINOv2 or BN-Inception, or a TorchScript \
    file. scripts/convert_tsn.py converts RULSTM's checkpoints";

trait Module: Send {
    /// From [frames, 3, height, width] to [frames, dim].
    fn forward(&self, frames: &Tensor) -> Result<Tensor>;
}

struct OnTorch {
    module: Box<dyn Module>,
    device: tch::Device,
    threads: usize,
}

pub fn check_available() -> Result<()> {
    Ok(())
}

pub fn load(path: &Path, target: Target, threads: usize) -> Result<Loaded> {
    let bytes = std::fs::read(path).map_err(Error::unreadable)?;
    let device = tch_device(target);
    use_threads(threads);
    let (module, preprocessing) = if bytes.starts_with(ZIP_MAGIC) {
        (scripted(&bytes, device)?, Preprocessing::IMAGENET)
    } else {
        recognised(Tensors::parse(&bytes, device)?)?
    };
    let network = Box::new(OnTorch { module, device, threads });
    Ok(Loaded { network, preprocessing, weights_crc32: Some(crc32fast::hash(&bytes)) })
}

fn recognised(mut tensors: Tensors) -> Result<(Box<dyn Module>, Preprocessing)> {
    let found: (Box<dyn Module>, _) = if tensors.has("layer1.0.conv1.weight") {
        (Box::new(resnet::ResNet::new(&mut tensors)?), Preprocessing::IMAGENET)
    } else if tensors.has("embeddings.cls_token") {
        (Box::new(dinov2::DinoV2::new(&mut tensors)?), Preprocessing::DINOV2)
    } else if tensors.has("conv1_7x7_s2.weight") {
        (Box::new(bn_inception::BnInception::new(&mut tensors)?), Preprocessing::TSN)
    } else {
        return Err(Error::new("its tensors are those of no known backbone", WHAT_IS_TAKEN));
    };
    tensors.require_all_used().map(|()| found)
}

fn scripted(mut bytes: &[u8], device: tch::Device) -> Result<Box<dyn Module>> {
    let mut module = CModule::load_data_on_device(&mut bytes, device).map_err(|error| {
        let reason = Error::from(error);
        Error::new(format!("it is not TorchScript ({})", reason.cause()), WHAT_IS_TAKEN)
    })?;
    module.f_set_eval()?;
    Ok(Box::new(module))
}

impl Module for CModule {
    fn forward(&self, frames: &Tensor) -> Result<Tensor> {
        // A module's `view` calls assume the usual memory order.
        let output = self.forward_ts(&[frames.f_contiguous()?])?;
        match output.size()[..] {
            [rows, _] if rows == frames.size()[0] => Ok(output),
            [rows, _, _, _] if rows == frames.size()[0] => average_pool(&output),
            ref dims => Err(Error::new(
                format!("it returns {dims:?} for {:?}", frames.size()),
                "Have it return [frames, dim]",
            )),
        }
    }
}

impl Network for OnTorch {
    fn forward(&self, inputs: &[f32], FrameSize { width, height }: FrameSize) -> Result<Vec<f32>> {
        use_threads(self.threads);
        let _no_gradients = tch::no_grad_guard();
        let frames = Tensor::f_from_slice(inputs)?.f_view([-1, height.into(), width.into(), 3])?;
        // The channels stay last in memory, where convolutions are fastest.
        let frames = frames.f_to_device(self.device)?.f_permute([0, 3, 1, 2])?;
        to_values(&self.module.forward(&frames)?.f_to_kind(Kind::Float)?)
    }
}

fn average_pool(maps: &Tensor) -> Result<Tensor> {
    Ok(maps.f_mean_dim(&[2i64, 3][..], false, Kind::Float)?)
}
