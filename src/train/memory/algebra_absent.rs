//! This stands in for `algebra` in a build without libtorch.
//! No sums can be started, and the error says which build can train.

use forelook_kernels::Affine;

use super::Pooling;
use crate::torch::{Result, absent};

pub enum Products {}

impl Products {
    pub fn new(_width: usize, _classes: usize) -> Result<Self> {
        Err(absent("training").into())
    }

    pub fn add(&mut self, _rows: &[f32], _classes: &[usize]) -> Result<()> {
        match *self {}
    }

    pub fn principal_components(&self, _count: usize, _whitening: f64) -> Result<Affine<Vec<f32>>> {
        match *self {}
    }

    pub fn sum_like<'a>(&self, _parts: impl Iterator<Item = &'a Self>) -> Result<Self> {
        match *self {}
    }

    pub fn discriminants(&self, _pooling: Pooling, _spread: f64) -> Result<Affine<Vec<f32>>> {
        match *self {}
    }

    pub fn ridge(&self, _penalty: f64) -> Result<Affine<Vec<f32>>> {
        match *self {}
    }
}

pub fn solve<const N: usize>(_matrix: &[[f64; N]; N], _sums: &[f64; N]) -> Result<[f64; N]> {
    Err(absent("training").into())
}
