//! Many parsers read a file or a folder, and a fuzzer gives only bytes. This module writes those
//! bytes into a temporary folder, where the parser will find them.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Error, Result};

/// The folder is removed when this is dropped. A failure to write in it is the harness's own, and
/// so counts as a bug.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        tempfile::tempdir().map(Self).map_err(Error::bug)
    }

    /// Writes out a bundle of several files, each of which follows a line `=== NAME`.
    pub fn unpack(bundle: &[u8]) -> Result<Self> {
        let (scratch, mut files) = (Self::new()?, Vec::new());
        for line in bundle.split_inclusive(|&byte| byte == b'\n') {
            match (file_name(line), files.last_mut()) {
                (Some(name), _) => files.push((name, Vec::new())),
                (None, Some((_, bytes))) => bytes.extend(line),
                (None, None) => {}
            }
        }
        files.iter().try_for_each(|(name, bytes)| scratch.write(name, bytes).map(drop))?;
        Ok(scratch)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.folder().join(name);
        fs::write(&path, bytes).map(|()| path).map_err(Error::bug)
    }

    pub fn read_or_empty(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder().join(name)).unwrap_or_default()
    }
}

/// Accepts only a plain name, which cannot lead out of the folder.
fn file_name(line: &[u8]) -> Option<&str> {
    let name = str::from_utf8(line.strip_prefix(b"=== ")?).ok()?.trim_end();
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
    (is_plain && (1..100).contains(&name.len()) && !name.starts_with('.')).then_some(name)
}

/// Finds a file of the first release, for parsers that need a model or a dataset beside their
/// input.
pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/formats/1", name].iter().collect()
}
