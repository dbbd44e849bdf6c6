//! A draft holds one of a video's arrays while it is extracted. It keeps two hidden files beside
//! `NAME.npy`. `.NAME.source` says which video the features are of, and `.NAME.rows` holds raw
//! float32 rows that a killed run leaves for the next.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use forelook_core::file::{decode_little_endian, encode_little_endian};

use crate::{Error, Result, array};

pub struct Draft {
    path: PathBuf,
    /// This file is locked, so that two jobs never work on one video.
    source: File,
    file: File,
    rows: u64,
    dim: usize,
}

fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_file_name(format!(".{}.{extension}", path.file_stem().unwrap_or_default().display()))
}

fn open_for_update(path: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(path)
}

impl Draft {
    pub fn is_done(path: &Path, stamp: &str) -> bool {
        path.exists()
            && fs::read(beside(path, "source")).is_ok_and(|stamped| stamped == stamp.as_bytes())
    }

    /// Returns `None` if another job has finished the video meanwhile.
    pub fn open(path: &Path, stamp: &str, dim: usize) -> Result<Option<Self>> {
        let open = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut source = open_for_update(&beside(path, "source"))?;
            // Some network file systems have no locks, and shards need none.
            if let Err(fs::TryLockError::WouldBlock) = source.try_lock() {
                tracing::info!("Waiting for another run, which is writing {}", path.display());
                source.lock()?;
            }
            if Self::is_done(path, stamp) {
                return Ok(None);
            }
            let file = open_for_update(&beside(path, "rows"))?;
            let mut stamped = Vec::new();
            source.read_to_end(&mut stamped)?;
            if stamped != stamp.as_bytes() {
                if path.exists() {
                    fs::remove_file(path)?;
                }
                file.set_len(0)?;
                source.set_len(0)?;
                source.write_all(stamp.as_bytes())?;
            }
            let row_bytes = (dim * size_of::<f32>()) as u64;
            let rows = file.metadata()?.len() / row_bytes;
            file.set_len(rows * row_bytes)?;
            Ok(Some(Self { path: path.to_owned(), source, file, rows, dim }))
        };
        open().map_err(|error| Error::io("write it", &error).in_file(path))
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn append(&mut self, row: &[f32]) -> Result<()> {
        self.file.write_all(&encode_little_endian(row)).map_err(|error| self.failed(&error))?;
        self.rows += 1;
        Ok(())
    }

    /// Records that the rows are of the video that has this `stamp`.
    pub fn restamp(&mut self, stamp: &str) -> Result<()> {
        let written = self.source.set_len(0).and_then(|()| self.source.write_all(stamp.as_bytes()));
        written.map_err(|error| self.failed(&error))
    }

    pub fn finish(mut self) -> Result<()> {
        let mut bytes = Vec::new();
        let read = self.file.rewind().and_then(|()| self.file.read_to_end(&mut bytes));
        read.map_err(|error| self.failed(&error))?;
        array::write(&self.path, &decode_little_endian(&bytes, size_of::<f32>()), self.dim)?;
        fs::remove_file(beside(&self.path, "rows")).map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &io::Error) -> Error {
        Error::io("write its features", error).in_file(&self.path)
    }
}
