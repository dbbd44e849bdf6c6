//! Lists a folder as a person would expect to see it. The order does not depend on the file system.

use std::io;
use std::path::{Path, PathBuf};

/// Lists `folder` in natural order, so 9 comes before 10. Hidden files, such as the `._` files that
/// a Mac adds, are left out.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut named = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        named.push((entry.file_name().to_string_lossy().into_owned(), entry.path()));
    }
    named.retain(|(name, _)| !name.starts_with('.'));
    named.sort_by(|a, b| natord::compare(&a.0, &b.0));
    Ok(named.into_iter().map(|(_, path)| path).collect())
}
