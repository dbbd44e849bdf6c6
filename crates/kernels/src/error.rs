//! The kernels can fail in only a few ways. Each happens while they are set up, and none while they
//! compute.

use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot allocate the weights: {0}")]
    Allocation(io::Error),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}
