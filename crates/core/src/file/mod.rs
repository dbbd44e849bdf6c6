//! This module reads the files that the core needs: models and the weights of backbones. Every read
//! has a limit, and a damaged file is refused with its cause.

pub mod tensors;
pub mod versioned;
pub mod whole;

use std::io::Read;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::{Error, Result};

/// The folder that all programs share: `XDG_CACHE_HOME`, or `~/.cache`.
///
/// A Mac gets the same, since the Hugging Face libraries keep their downloads there too.
pub fn user_cache() -> Result<PathBuf> {
    let folders =
        Xdg::new().map_err(|_| Error::new("there is no home folder for a cache", "Set HOME"))?;
    Ok(folders.cache_dir())
}

/// Where Forelook keeps downloaded backbones and extracted features.
pub fn cache_folder() -> Result<PathBuf> {
    Ok(user_cache()?.join("forelook"))
}

/// Only a plain file is looked into, since reading a pipe or a device would take its bytes.
pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == magic
}

/// Reads floats of 2, 4 or 8 bytes each.
pub fn decode_little_endian(bytes: &[u8], value_bytes: usize) -> Vec<f32> {
    match value_bytes {
        2 => bytes.as_chunks().0.iter().map(|&b| half::f16::from_le_bytes(b).to_f32()).collect(),
        4 => bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect(),
        _ => bytes.as_chunks().0.iter().map(|&b| f64::from_le_bytes(b) as f32).collect(),
    }
}

pub fn encode_little_endian(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
