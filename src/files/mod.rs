//! One reader for each kind of file that users bring, and one safe writer.

pub mod array;
pub mod atomic;
pub mod folder;
pub mod progress;
pub mod settings;
pub mod sheet;
pub mod table;
pub mod tensors;
pub mod text;
pub mod versioned;
pub mod whole;

use std::io::Read;
use std::path::Path;

/// In any letter case.
pub fn has_extension(path: &Path, any_of: &[&str]) -> bool {
    path.extension().is_some_and(|own| any_of.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// Only a plain file is looked into: reading a pipe or a device would take its bytes.
pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == magic
}
