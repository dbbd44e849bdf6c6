//! Stands in for `learner` in a build without libtorch.

use super::Recipe;
use super::examples::Batch;
use crate::Result;
use crate::encoder::Target;
use crate::encoder::torch::absent;
use crate::model::Weights;

pub enum Learner {}

impl Learner {
    pub fn check_available() -> Result<()> {
        Err(absent("training"))
    }

    pub fn new(
        _weights: &Weights,
        _recipe: &Recipe,
        _target: Target,
        _threads: usize,
    ) -> Result<Self> {
        Err(absent("training"))
    }

    pub fn seed_dropout(&mut self, _seed: i64) {
        match *self {}
    }

    pub fn step(&mut self, _batch: &Batch) -> Result<f64> {
        match *self {}
    }

    pub fn predict(&self, _batch: &Batch) -> Result<Vec<(usize, usize)>> {
        match *self {}
    }

    pub fn weights(&self) -> Result<Weights> {
        match *self {}
    }
}
