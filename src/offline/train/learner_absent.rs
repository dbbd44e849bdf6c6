//! Stands in for `learner` in a build without libtorch.

use super::batch::Batch;
use super::checkpoint::Moments;
use crate::Result;
use crate::encoder::Target;
use crate::encoder::torch::absent;
use crate::model::Weights;
use crate::offline::Recipe;
use crate::random::Generator;

pub enum Learner {}

impl Learner {
    pub fn check_available() -> Result<()> {
        Err(absent("training"))
    }

    pub fn new(
        _weights: &Weights,
        _moments: Option<&Moments>,
        _recipe: &Recipe,
        _target: Target,
        _threads: usize,
    ) -> Result<Self> {
        Err(absent("training"))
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
