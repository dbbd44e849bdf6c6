//! This is `forelook._native`, the compiled part of the Python package. It only carries values and
//! errors across, and lets go of the GIL while Forelook works.

mod engine;
mod errors;
mod fitting;
mod frames;
mod prediction;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::engine::Engine;
    #[pymodule_export]
    use crate::fitting::{Extractor, call, copy_labels, main};
    #[pymodule_export]
    use crate::prediction::{Action, Prediction, Wait};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
