//! NumPy arrays of [frames, dim] floats, read one row at a time.

mod header;
mod mapped;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

use std::path::Path;

pub use self::header::NPY_MAGIC;
pub use self::mapped::MappedArray;
pub use self::reader::ArrayReader;
pub use self::writer::{ArrayWriter, write, write_flags};

const ZIP_MAGIC: &[u8] = b"PK";
const HOW_TO_SAVE: &str = "Save a [frames, dim] float array with numpy.save";

pub fn is_array(path: &Path) -> bool {
    has_extension(path) || super::starts_with(path, NPY_MAGIC)
}

pub fn has_extension(path: &Path) -> bool {
    super::has_extension(path, &["npy", "npz"])
}

/// Floats of 2, 4 or 8 bytes each.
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
