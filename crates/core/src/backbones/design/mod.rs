//! A design is the network that a file of weights holds, as plain data. The names of the file's
//! tensors say which network it is.

mod bn_inception;
mod convnet;
mod dinov2;
mod mobilenet;
mod resnet;
mod tensors;

pub use convnet::{Layer, Pool};
pub use dinov2::{DinoV2, HEAD_WIDTH, NORM_EPSILON};
use forelook_kernels::Filter;
pub use tensors::Tensors;

use crate::picture::Preprocessing;
use crate::{Error, Result};

pub const WHAT_IS_TAKEN: &str = "Give safetensors of a MobileNetV4, ResNet, DINOv2 or \
    BN-Inception, or a TorchScript file. scripts/convert_tsn.py converts RULSTM's checkpoints";

pub enum Design {
    ConvNet(Vec<Layer<Filter>>),
    DinoV2(Box<DinoV2>),
}

impl Design {
    /// Also gives the preprocessing that such a backbone usually has.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Preprocessing)> {
        let mut tensors = Tensors::parse(bytes)?;
        let found = if tensors.has("layer1.0.conv1.weight") {
            (Self::ConvNet(resnet::layers(&mut tensors)?), Preprocessing::IMAGENET)
        } else if tensors.has("embeddings.cls_token") {
            (Self::DinoV2(Box::new(DinoV2::new(&mut tensors)?)), Preprocessing::DINOV2)
        } else if tensors.has("conv_stem.weight") {
            (Self::ConvNet(mobilenet::layers(&mut tensors)?), Preprocessing::MOBILENET)
        } else if tensors.has("conv1_7x7_s2.weight") {
            (Self::ConvNet(bn_inception::layers(&mut tensors)?), Preprocessing::TSN)
        } else {
            return Err(Error::new("its tensors are those of no known backbone", WHAT_IS_TAKEN));
        };
        tensors.require_all_used().map(|()| found)
    }
}
