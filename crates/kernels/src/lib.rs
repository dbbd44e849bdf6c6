//! These are the CPU kernels of Forelook: packed weights, matrix products, attention and
//! convolution, shared between worker threads. This crate knows nothing of models or actions.
//!
//! A [`Packer`] lays a network's layers out in an [`Arena`], and a [`Processor`] applies them. No
//! result depends on the number of threads, or on the other rows that are computed with it.
//!
//! Every function here is safe to call with any arguments. One that is given sizes which do not fit
//! together panics before it writes anything.
//!
//! The crate serves `forelook-core`, which pins its version, so its API may change in any release.
#![allow(missing_docs)]

mod affine;
mod arena;
mod block;
mod buffer;
mod convolution;
#[cfg(test)]
mod convolution_tests;
mod error;
mod filter;
mod format;
mod kernel;
mod maps;
mod packed;
mod peak;
mod processor;
mod quantise;
mod team;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod winograd;
mod workspace;

pub use affine::Affine;
pub use arena::{Arena, Linear, Packer};
pub use block::{Activations, BlockWeights, PackedBlock};
pub use buffer::Buffer;
pub use error::{Error, Result};
pub use filter::{Filter, PackedFilter};
pub use format::WeightFormat;
pub use kernel::{Epilogue, Kernel, Norm, Pool, Sequences, instruction_sets, kernels};
pub use maps::Extent;
pub use packed::Panels;
pub use processor::Processor;
pub use workspace::Workspace;

/// Adds each of `terms` to the sum at its place, as far as both go.
#[inline]
pub fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
