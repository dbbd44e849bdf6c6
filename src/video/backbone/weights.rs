//! From a file of weights to a network on the back end that the user asked for.

use std::path::Path;

use super::design::{Design, WHAT_IS_TAKEN};
use super::{Network, cpu, torch};
use crate::Result;
use crate::encoder::{self, Compute, Description, Place, Precision, Target};
use crate::files::{self, tensors, whole};
use crate::video::FrameSize;
use crate::video::preprocess::Preprocessing;

/// Longer than a zip's own, which a safetensors header's length could begin with.
const SCRIPT_MAGIC: &[u8] = b"PK\x03\x04";

pub fn read(path: &Path) -> Result<Vec<u8>> {
    match files::starts_with(path, SCRIPT_MAGIC) {
        true => whole::read(path, tensors::MAX_FILE_BYTES),
        false => tensors::read(path, WHAT_IS_TAKEN),
    }
}

pub enum Weights {
    Known(Design),
    Scripted(#[cfg_attr(not(feature = "torch"), allow(dead_code))] Vec<u8>),
}

impl Weights {
    /// Also gives what its inputs usually go through.
    pub fn parse(bytes: Vec<u8>) -> Result<(Self, Preprocessing)> {
        if bytes.starts_with(SCRIPT_MAGIC) {
            return Ok((Self::Scripted(bytes), Preprocessing::IMAGENET));
        }
        Design::parse(&bytes).map(|(design, usual)| (Self::Known(design), usual))
    }

    pub fn network(
        &self,
        size: FrameSize,
        compute: &Compute,
    ) -> Result<(Box<dyn Network>, Description)> {
        let kernel = encoder::cpu::choose_kernel(compute.kernel.as_deref())?.name();
        let (place, mut precision) = (compute.place()?, compute.precision);
        let target = match (place, self) {
            (Place::OwnKernels, Self::Known(design)) => {
                let threads = compute.team_size();
                let network = cpu::network(design, size, compute.processor(threads)?, precision)?;
                return Ok((network, Description::new(place, kernel, precision, threads)));
            }
            (Place::OwnKernels, Self::Scripted(_)) => Target::Cpu,
            (Place::Torch(target), _) => target,
        };
        if matches!(self, Self::Scripted(_)) && precision != Precision::F32 {
            tracing::warn!(
                "a TorchScript backbone runs in f32, so {precision} is for the encoder alone"
            );
            precision = Precision::F32;
        }
        let threads = encoder::torch::thread_count(compute.threads);
        let network = torch::network(self, size, target, precision, threads)?;
        Ok((network, Description::new(Place::Torch(target), kernel, precision, threads)))
    }
}
