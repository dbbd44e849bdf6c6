//! Stands in for `torch` in a build without libtorch, so that callers need no feature gates.

use std::num::NonZeroU16;

use super::{Device, Encoder, Precision, Target};
use crate::model::Weights;
use crate::{Error, Result};

pub fn find(device: Device) -> Result<Target> {
    match device {
        Device::Auto | Device::Cpu => Ok(Target::Cpu),
        Device::Cuda(_) | Device::Mps => Err(absent("a GPU")),
    }
}

pub fn version() -> Result<&'static str> {
    Err(absent("training, a GPU or a TorchScript backbone"))
}

pub fn thread_count(_asked: Option<NonZeroU16>) -> usize {
    1
}

pub fn use_threads(_count: usize) {}

pub fn encoder(
    _weights: &Weights,
    _target: Target,
    _precision: Precision,
    _threads: usize,
) -> Result<Box<dyn Encoder>> {
    Err(absent("the torch encoder"))
}

pub fn absent(wanted: &str) -> Error {
    let cause = format!("{wanted} needs libtorch, and this build has no `torch` feature");
    Error::new(cause, "Build with the default features: `make build`")
}
