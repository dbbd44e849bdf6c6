//! Holds the file handling that the whole application shares. It replaces files safely, lists
//! folders, and recognises files by their extension.

pub mod atomic;
pub mod folder;

use std::path::Path;

/// Says whether `path` has one of the extensions `any_of`, in any letter case.
pub fn has_extension(path: &Path, any_of: &[&str]) -> bool {
    path.extension().is_some_and(|own| any_of.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
