//! This module offers libtorch to the core as its `Accelerator`. Its tests are those that the core
//! runs on its own kernels.

use std::num::NonZeroU16;

use forelook_core::backbones::{BackboneWeights, Network};
use forelook_core::compute::{Accelerator, Target};
use forelook_core::encoder::Encoder;
use forelook_core::model::Weights;
use forelook_core::picture::Preprocessing;

use super::{backbone, device, encoder};
use crate::{Device, Precision, Result};

pub const ACCELERATOR: &dyn Accelerator = &Libtorch;

/// The version that was checked when this was built.
pub fn version() -> Result<&'static str> {
    Ok(env!("FORELOOK_LIBTORCH_VERSION"))
}

#[derive(Debug)]
struct Libtorch;

impl Accelerator for Libtorch {
    fn find(&self, device: Device) -> Result<Target> {
        device::find(device)
    }

    fn thread_count(&self, asked: Option<NonZeroU16>) -> usize {
        device::thread_count(asked)
    }

    fn encoder(
        &self,
        weights: &Weights,
        target: Target,
        precision: Precision,
        threads: usize,
    ) -> Result<Box<dyn Encoder>> {
        Ok(encoder::encoder(weights, target, precision, threads)?)
    }

    fn backbone(
        &self,
        weights: &BackboneWeights,
        steps: &Preprocessing,
        target: Target,
        precision: Precision,
        threads: usize,
    ) -> Result<Box<dyn Network>> {
        Ok(backbone::network(weights, steps, target, precision, threads)?)
    }
}

#[cfg(test)]
mod tests {
    use forelook_core::compute::{Compute, EncoderKind};
    use forelook_core::testing::backbones::{assert_matches_its_original, tiny};

    use super::*;

    /// Our own fastest kernel, and then libtorch on the CPU and on any GPU.
    fn computes() -> Vec<Compute> {
        let own =
            Compute { encoder: EncoderKind::Cpu, accelerator: ACCELERATOR, ..Compute::default() };
        let present = [Device::Cpu, Device::Cuda(0)]
            .into_iter()
            .filter(|device| device::find(*device).is_ok());
        let on_torch = present.map(|device| Compute {
            device,
            encoder: EncoderKind::Torch,
            threads: Some(NonZeroU16::MIN),
            ..own.clone()
        });
        [own.clone()].into_iter().chain(on_torch).collect()
    }

    forelook_core::back_end_tests!(computes());

    #[test]
    fn a_torchscript_backbone_matches_its_original() {
        assert_matches_its_original(&tiny("torchscript.weights"), &computes());
    }

    #[test]
    fn a_zip_that_is_not_torchscript_is_refused() {
        let (weights, steps) = (
            BackboneWeights::Scripted(b"PK\x03\x04 a checkpoint".into()),
            &Preprocessing::IMAGENET,
        );
        let error = computes()[0].backbone(&weights, steps).err().unwrap();
        assert!(error.to_string().contains("it is not TorchScript"), "{error}");
    }
}
