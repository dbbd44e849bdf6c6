//! Stands in for `torch` in a build without libtorch, so that callers need no feature gates.

use super::{Network, Weights};
use crate::Result;
use crate::encoder::{Precision, Target};
use crate::video::FrameSize;

pub fn network(
    _weights: &Weights,
    _size: FrameSize,
    _target: Target,
    _precision: Precision,
    _threads: usize,
) -> Result<Box<dyn Network>> {
    Err(crate::encoder::torch::absent("a TorchScript backbone, or --encoder torch,"))
}
