//! BN-Inception, the paper's TSN backbone, with the tensor names of `pretrainedmodels`.

use tch::Tensor;

use super::tensors::{Convolution, Tensors, chain};
use super::{Module, average_pool};
use crate::Result;

#[derive(Clone, Copy, PartialEq)]
enum Pool {
    Average,
    Max,
    /// Its block halves the size, and has no 1x1 branch.
    Halving,
}

const BLOCKS: [(&str, Pool); 10] = [
    ("3a", Pool::Average),
    ("3b", Pool::Average),
    ("3c", Pool::Halving),
    ("4a", Pool::Average),
    ("4b", Pool::Average),
    ("4c", Pool::Average),
    ("4d", Pool::Average),
    ("4e", Pool::Halving),
    ("5a", Pool::Average),
    ("5b", Pool::Max),
];

pub struct BnInception {
    stems: [Vec<Convolution>; 2],
    blocks: Vec<Block>,
}

struct Block {
    branches: Vec<Vec<Convolution>>,
    pool: Pool,
    after_pool: Vec<Convolution>,
}

/// The convolutions `prefix` + each of `parts`. The last takes the stride.
fn branch(
    tensors: &mut Tensors,
    prefix: &str,
    parts: &[&str],
    stride: i64,
) -> Result<Vec<Convolution>> {
    let convolution = |(index, part): (usize, &&str)| {
        let stride = if index + 1 == parts.len() { stride } else { 1 };
        tensors.convolution(&format!("{prefix}_{part}"), &format!("{prefix}_{part}_bn"), stride)
    };
    parts.iter().enumerate().map(convolution).collect()
}

impl BnInception {
    pub fn new(tensors: &mut Tensors) -> Result<Self> {
        let stems = [
            branch(tensors, "conv1", &["7x7_s2"], 2)?,
            branch(tensors, "conv2", &["3x3_reduce", "3x3"], 1)?,
        ];
        let blocks = BLOCKS.iter().map(|&(name, pool)| Block::new(tensors, name, pool));
        Ok(Self { stems, blocks: blocks.collect::<Result<_>>()? })
    }
}

impl Block {
    fn new(tensors: &mut Tensors, name: &str, pool: Pool) -> Result<Self> {
        let prefix = format!("inception_{name}");
        let stride = if pool == Pool::Halving { 2 } else { 1 };
        let mut branch = |parts| branch(tensors, &prefix, parts, stride);
        let mut branches = vec![
            branch(&["3x3_reduce", "3x3"])?,
            branch(&["double_3x3_reduce", "double_3x3_1", "double_3x3_2"])?,
        ];
        if pool == Pool::Halving {
            return Ok(Self { branches, pool, after_pool: Vec::new() });
        }
        branches.insert(0, branch(&["1x1"])?);
        Ok(Self { branches, pool, after_pool: branch(&["pool_proj"])? })
    }

    fn apply(&self, maps: &Tensor) -> Result<Tensor> {
        let branches = self.branches.iter().map(|branch| chain(branch, maps));
        let pooled = chain(&self.after_pool, &self.pool.apply(maps)?);
        Ok(Tensor::f_cat(&branches.chain([pooled]).collect::<Result<Vec<_>>>()?, 1)?)
    }
}

impl Pool {
    /// As in Caffe: sizes round up, and an average counts its padding.
    fn apply(self, maps: &Tensor) -> Result<Tensor> {
        Ok(match self {
            Self::Average => maps.f_avg_pool2d([3; 2], [1; 2], [1; 2], true, true, None)?,
            Self::Max => maps.f_max_pool2d([3; 2], [1; 2], [1; 2], [1; 2], true)?,
            Self::Halving => maps.f_max_pool2d([3; 2], [2; 2], [0; 2], [1; 2], true)?,
        })
    }
}

impl Module for BnInception {
    fn forward(&self, frames: &Tensor) -> Result<Tensor> {
        let stem = |maps: Tensor, stem: &Vec<_>| Pool::Halving.apply(&chain(stem, &maps)?);
        let maps = self.stems.iter().try_fold(frames.shallow_clone(), stem)?;
        average_pool(&self.blocks.iter().try_fold(maps, |maps, block| block.apply(&maps))?)
    }
}
