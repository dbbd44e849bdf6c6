//! One reader for each kind of file that users bring, and one safe writer.

pub mod array;
pub mod atomic;
pub mod folder;
pub mod progress;
pub mod settings;
pub mod table;
pub mod text;

use std::io::Read;
use std::path::Path;

/// Only a plain file is looked into: reading a pipe or a device would take its bytes.
pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == magic
}
