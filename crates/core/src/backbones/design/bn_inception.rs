//! This reads the layers of BN-Inception, which is the paper's TSN backbone. Its tensors have the
//! names that `pretrainedmodels` gives them.

use forelook_kernels::Filter;

use super::tensors::Tensors;
use super::{Layer, Pool};
use crate::Result;

const AVERAGE: Pool = Pool { is_average: true, stride: 1, padding: 1, rounds_up: true };
const MAX: Pool = Pool { is_average: false, ..AVERAGE };
/// A block with this pool halves the size, and has no 1x1 branch.
const HALVING: Pool = Pool { stride: 2, padding: 0, ..MAX };

const BLOCKS: [(&str, Pool); 10] = [
    ("3a", AVERAGE),
    ("3b", AVERAGE),
    ("3c", HALVING),
    ("4a", AVERAGE),
    ("4b", AVERAGE),
    ("4c", AVERAGE),
    ("4d", AVERAGE),
    ("4e", HALVING),
    ("5a", AVERAGE),
    ("5b", MAX),
];

pub fn layers(tensors: &mut Tensors) -> Result<Vec<Layer<Filter>>> {
    let (mut layers, channels) = (Vec::new(), &mut 3);
    for (prefix, parts, stride) in
        [("conv1", &["7x7_s2"][..], 2), ("conv2", &["3x3_reduce", "3x3"], 1)]
    {
        layers.extend(chain(tensors, prefix, parts, stride, channels)?);
        layers.push(Layer::Pool(HALVING));
    }
    for (name, pool) in BLOCKS {
        layers.push(block(tensors, &format!("inception_{name}"), pool, channels)?);
    }
    Ok(layers)
}

fn block(
    tensors: &mut Tensors,
    prefix: &str,
    pool: Pool,
    channels: &mut usize,
) -> Result<Layer<Filter>> {
    let taken = std::mem::take(channels);
    let mut branch = |parts: &[&str]| -> Result<_> {
        let mut own = taken;
        let layers = chain(tensors, prefix, parts, pool.stride, &mut own)?;
        *channels += own;
        Ok(layers)
    };
    let is_halving = pool == HALVING;
    let mut branches = if is_halving { Vec::new() } else { vec![branch(&["1x1"])?] };
    branches.push(branch(&["3x3_reduce", "3x3"])?);
    branches.push(branch(&["double_3x3_reduce", "double_3x3_1", "double_3x3_2"])?);
    let after_pool = branch(if is_halving { &[] } else { &["pool_proj"] })?;
    branches.push([Layer::Pool(pool)].into_iter().chain(after_pool).collect());
    Ok(Layer::Branches(branches))
}

/// Reads one convolution for each of `parts`, whose names follow `prefix`. The last takes the
/// stride.
fn chain(
    tensors: &mut Tensors,
    prefix: &str,
    parts: &[&str],
    stride: usize,
    channels: &mut usize,
) -> Result<Vec<Layer<Filter>>> {
    let convolution = |(index, part): (usize, &&str)| {
        let (name, stride) =
            (format!("{prefix}_{part}"), if index + 1 == parts.len() { stride } else { 1 });
        tensors
            .convolution([&name, &format!("{name}_bn")], stride, channels)
            .map(Layer::Convolution)
    };
    parts.iter().enumerate().map(convolution).collect()
}
