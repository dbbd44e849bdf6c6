//! Our own back end: packed weights, SIMD kernels and a team of threads.
//!
//! The encoder and the backbones are both built from the operations of a [`Processor`]. No result
//! depends on the number of threads, or on the rows that are computed with it.

mod arena;
mod block;
mod convolution;
mod entry;
mod kernel;
mod network;
mod packed;
mod peak;
mod processor;
mod quantise;
mod team;
#[cfg(test)]
mod tests;

pub use arena::{Arena, Linear, Packer};
pub use block::{Activations, BlockWeights, PackedBlock};
pub use convolution::{Extent, Filter, PackedFilter};
pub use entry::{Entry, EntryCache};
pub use kernel::{Finish, Norm, Sequences, choose_kernel, instruction_sets, kernels};
pub use network::CpuEncoder;
pub use processor::{Buffer, Processor, Workspace, room};

pub fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
