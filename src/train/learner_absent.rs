//! This stands in for `learner` in a build without libtorch.
//! No learner can be made, and the error says which build can train.

use forelook_core::compute::Target;
use forelook_core::model::Weights;
use forelook_core::random::Generator;

use super::batch::Batch;
use super::checkpoint::Moments;
use crate::recipe::OptimiserSettings;
use crate::torch::{Result, absent};
use crate::{Error, ErrorKind};

pub enum Learner {}

impl Learner {
    pub fn check_available() -> Result<()> {
        let cause = "training an encoder needs libtorch, and this build has no `torch` feature";
        let remedy = "Get the full build with `make install`. \
                      `train` and `teach` can also take --config fit, which has no encoder";
        Err(Error::new(cause, remedy).of_kind(ErrorKind::DeviceUnavailable).into())
    }

    pub fn new(
        _weights: &Weights,
        _moments: Option<&Moments>,
        _dropout: f64,
        _settings: &OptimiserSettings,
        _target: Target,
        _threads: usize,
    ) -> Result<Self> {
        Err(absent("training").into())
    }

    pub fn seed_dropout(&mut self, _draws: Generator) {
        match *self {}
    }

    pub fn step(&mut self, _batch: &Batch) -> Result<f64> {
        match *self {}
    }

    pub fn predict(&self, _batch: &Batch) -> Result<Vec<(usize, usize)>> {
        match *self {}
    }

    pub fn moments(&self) -> Result<Moments> {
        match *self {}
    }

    pub fn weights(&self) -> Result<Weights> {
        match *self {}
    }
}
