//! An accelerator is a library that runs networks where our own kernels cannot, as on a GPU. The
//! core links no such library: the `forelook` crate implements the trait with libtorch.

use std::fmt::Debug;
use std::num::NonZeroU16;

use super::{Device, Precision, Target};
use crate::backbones::{BackboneWeights, Network};
use crate::encoder::Encoder;
use crate::model::Weights;
use crate::picture::Preprocessing;
use crate::{Error, Result};

pub trait Accelerator: Debug + Sync {
    /// Resolves `device`. One that was asked for by name and is absent is an error.
    fn find(&self, device: Device) -> Result<Target>;

    /// The CPU threads that it will compute with.
    fn thread_count(&self, asked: Option<NonZeroU16>) -> usize;

    fn encoder(
        &self,
        weights: &Weights,
        target: Target,
        precision: Precision,
        threads: usize,
    ) -> Result<Box<dyn Encoder>>;

    fn backbone(
        &self,
        weights: &BackboneWeights,
        steps: &Preprocessing,
        target: Target,
        precision: Precision,
        threads: usize,
    ) -> Result<Box<dyn Network>>;
}

/// Finds only the CPU, and runs nothing. Its function words the refusal of whatever was wanted.
#[derive(Debug)]
pub struct NoAccelerator(pub fn(&str) -> Error);

impl Accelerator for NoAccelerator {
    fn find(&self, device: Device) -> Result<Target> {
        match device {
            Device::Auto | Device::Cpu => Ok(Target::Cpu),
            Device::Cuda(_) | Device::Mps => Err(self.0("a GPU")),
        }
    }

    fn thread_count(&self, _: Option<NonZeroU16>) -> usize {
        1
    }

    fn encoder(&self, _: &Weights, _: Target, _: Precision, _: usize) -> Result<Box<dyn Encoder>> {
        Err(self.0("the torch encoder"))
    }

    fn backbone(
        &self,
        _: &BackboneWeights,
        _: &Preprocessing,
        _: Target,
        _: Precision,
        _: usize,
    ) -> Result<Box<dyn Network>> {
        Err(self.0("a TorchScript backbone, or the torch encoder,"))
    }
}
