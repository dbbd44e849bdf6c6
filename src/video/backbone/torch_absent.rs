//! Stands in for `torch` in a build without libtorch, so that callers need no feature gates.

use std::path::Path;

use super::Loaded;
use crate::encoder::Target;
use crate::{Error, Result};

pub fn check_available() -> Result<()> {
    Err(absent())
}

pub fn download(_url: &str) -> Result<Vec<u8>> {
    Err(absent())
}

pub fn load(_path: &Path, _target: Target, _threads: usize) -> Result<Loaded> {
    Err(absent())
}

fn absent() -> Error {
    crate::encoder::torch::absent("any backbone but `thumbnail`")
}
