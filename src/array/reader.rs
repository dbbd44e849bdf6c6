//! Reads the rows of a NumPy array in order. The array may come from a file or through a pipe.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::header::{Layout, read_layout};
use super::{MappedArray, ZIP_MAGIC};
use crate::{Error, Result};

/// Reads a `.npy` file, or a `.npz` archive with one array.
pub struct ArrayReader {
    path: PathBuf,
    layout: Layout,
    rows: Rows,
    rows_read: usize,
}

enum Rows {
    /// A file that is cut short gives the rows that it has.
    Streamed(BufReader<File>),
    /// An array is mapped if it is in Fortran order or in an archive.
    Mapped(MappedArray),
}

impl ArrayReader {
    pub fn open(path: &Path) -> Result<Self> {
        let (layout, rows) = match streamed(path).map_err(|error| error.in_file(path))? {
            Some((layout, file)) => (layout, Rows::Streamed(file)),
            None => MappedArray::open(path).map(|array| (array.layout, Rows::Mapped(array)))?,
        };
        Ok(Self { path: path.to_owned(), layout, rows, rows_read: 0 })
    }

    /// Refuses an array that is not `dim` wide. `owner` is what has that width, as in "the model".
    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    pub fn require_width(&self, dim: usize, owner: &str) -> Result<()> {
        self.layout.require_width(dim, owner).map_err(|error| error.in_file(&self.path))
    }

    pub fn next_row(&mut self) -> Result<Option<Vec<f32>>> {
        if self.rows_read == self.layout.rows {
            return Ok(None);
        }
        let row = match &mut self.rows {
            Rows::Mapped(array) => array.row(self.rows_read)?,
            Rows::Streamed(file) => {
                // The buffer grows by what arrives, since a header may claim any size.
                let (mut bytes, wanted) = (Vec::new(), self.layout.row_bytes());
                let read = file.take(wanted as u64).read_to_end(&mut bytes);
                if read.map_err(|error| Error::unreadable(error).in_file(&self.path))? < wanted {
                    return Err(self.layout.cut_short(self.rows_read).in_file(&self.path));
                }
                self.layout.decode(&bytes)
            }
        };
        self.rows_read += 1;
        Ok(Some(row))
    }
}

/// Opens the file at its first row, if its rows lie one after another.
fn streamed(path: &Path) -> Result<Option<(Layout, BufReader<File>)>> {
    let mut file = BufReader::new(File::open(path).map_err(Error::unreadable)?);
    let is_archive = file.fill_buf().map_err(Error::unreadable)?.starts_with(ZIP_MAGIC);
    match (!is_archive).then(|| read_layout(&mut file)).transpose()? {
        Some(layout) if !layout.column_major => Ok(Some((layout, file))),
        _ if path.is_file() => Ok(None),
        _ => Err(Error::new(
            "an archive, or an array in Fortran order, cannot come through a pipe",
            "Give the file itself",
        )),
    }
}
