//! Backbones are the networks that turn a prepared picture into features. This module reads their
//! designs from files of weights, and runs them on our own kernels.

pub mod cpu;
pub mod design;
mod readout;
pub mod thumbnail;
mod weights;

pub use readout::{Grid, Readout};
pub use weights::BackboneWeights;

use crate::Result;

/// A backbone that was built for frames of one size.
pub trait Network: Send {
    /// Maps [frames, height, width, 3] to [frames, dim].
    fn forward(&mut self, inputs: &[f32]) -> Result<Vec<f32>>;

    /// A copy that shares the weights and runs on its caller's thread only, if there can be one.
    fn on_one_thread(&self) -> Option<Box<dyn Network>> {
        None
    }
}
