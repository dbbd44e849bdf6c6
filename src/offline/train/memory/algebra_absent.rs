//! Stands in for `algebra` in a build without libtorch.

use crate::Result;
use crate::encoder::torch::absent;
use crate::model::Affine;

pub enum Products {}

impl Products {
    pub fn new(_width: usize, _classes: usize) -> Result<Self> {
        Err(absent("training"))
    }

    pub fn add(&mut self, _rows: &[f32], _classes: &[usize]) -> Result<()> {
        match *self {}
    }

    pub fn principal_components(&self, _count: usize, _whitening: f64) -> Result<Affine<Vec<f32>>> {
        match *self {}
    }

    pub fn total_variance(&self) -> Result<f64> {
        match *self {}
    }

    pub fn ridge(&self, _penalty: f64) -> Result<Affine<Vec<f32>>> {
        match *self {}
    }
}
