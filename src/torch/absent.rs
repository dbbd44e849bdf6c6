//! This stands in for libtorch in a build without the `torch` feature. It finds only the CPU, and
//! refuses whatever needs more.

use forelook_core::compute::{Accelerator, NoAccelerator};

use crate::{Error, ErrorKind, Result};

pub const ACCELERATOR: &dyn Accelerator = &NoAccelerator(absent);

pub fn version() -> Result<&'static str> {
    Err(absent("training an encoder, a GPU or a TorchScript backbone"))
}

pub fn use_threads(_count: usize) {}

pub fn absent(wanted: &str) -> Error {
    let cause = format!("{wanted} needs libtorch, and this build has no `torch` feature");
    Error::new(cause, "Get the full build with `make install`")
        .of_kind(ErrorKind::DeviceUnavailable)
}

pub fn gpu_count() -> usize {
    0
}
