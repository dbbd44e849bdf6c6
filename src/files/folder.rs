//! Listing a folder, and finding the user's cache.

use std::path::{Path, PathBuf};
use std::{env, io};

use crate::{Error, Result};

/// In natural order, so 9 comes before 10. Hidden files, such as a Mac's `._` twins, are left out.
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

/// The folder that all programs share: `XDG_CACHE_HOME`, or `~/.cache`.
pub fn user_cache() -> Result<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let found = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    found.ok_or_else(|| Error::new("there is no home folder for a cache", "Set XDG_CACHE_HOME"))
}
