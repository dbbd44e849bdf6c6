//! NumPy arrays of [frames, dim] floats, read one row at a time.

mod header;
mod mapped;
#[cfg(test)]
mod tests;
mod writer;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

pub use self::header::NPY_MAGIC;
use self::header::{Layout, read_layout};
pub use self::mapped::MappedArray;
pub use self::writer::{ArrayWriter, write, write_flags};
use crate::{Error, Result};

const ZIP_MAGIC: &[u8] = b"PK";
/// Arrays that cannot be streamed, in Fortran order or an archive, are held whole.
const MAX_HELD_BYTES: u64 = 4 << 30;
const HOW_TO_SAVE: &str = "Save a [frames, dim] float array with numpy.save";

type Bytes = Box<dyn BufRead + Send>;

/// An open `.npy` file, or `.npz` archive with one array.
pub struct ArrayReader {
    path: PathBuf,
    layout: Layout,
    bytes: Bytes,
    rows_read: usize,
    row_bytes: Vec<u8>,
}

impl ArrayReader {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_rows(path).map_err(|error| error.in_file(path))
    }

    fn open_rows(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(Error::unreadable)?);
        let is_archive = file.fill_buf().map_err(Error::unreadable)?.starts_with(ZIP_MAGIC);
        let mut bytes: Bytes = if is_archive {
            let (mut archive, entry) = open_archive(file)?;
            Box::new(Cursor::new(hold(archive.by_index(entry).map_err(damaged_archive)?)?))
        } else {
            Box::new(file)
        };
        let layout = read_layout(&mut bytes)?;
        if layout.column_major {
            bytes = Box::new(Cursor::new(to_row_major(&hold(bytes)?, layout)?));
        }
        Ok(Self { path: path.to_owned(), layout, bytes, rows_read: 0, row_bytes: Vec::new() })
    }

    /// Refuses an array that is not `dim` wide. `owner` is what has that width, as in "the model".
    pub fn require_width(&self, dim: usize, owner: &str) -> Result<()> {
        self.layout.require_width(dim, owner).map_err(|error| error.in_file(&self.path))
    }

    pub fn next_row(&mut self) -> Result<Option<Vec<f32>>> {
        if self.rows_read == self.layout.rows {
            return Ok(None);
        }
        // Grown by what arrives, since a header may claim any size.
        self.row_bytes.clear();
        let wanted = self.layout.row_bytes();
        let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.row_bytes);
        if read.map_err(|error| Error::unreadable(error).in_file(&self.path))? < wanted {
            return Err(self.layout.cut_short(self.rows_read).in_file(&self.path));
        }
        self.rows_read += 1;
        Ok(Some(self.layout.decode(&self.row_bytes)))
    }
}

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

/// The archive, and the index of the entry that holds the features.
fn open_archive(file: BufReader<File>) -> Result<(ZipArchive<BufReader<File>>, usize)> {
    let archive = ZipArchive::new(file).map_err(damaged_archive)?;
    match archive.index_for_name("features.npy").or((archive.len() == 1).then_some(0)) {
        Some(entry) => Ok((archive, entry)),
        None => Err(Error::new(
            format!("it is an archive of {} entries, none named `features`", archive.len()),
            "Save it with numpy.savez(path, features=array)",
        )),
    }
}

fn damaged_archive(error: zip::result::ZipError) -> Error {
    Error::new(format!("it is a damaged archive: {error}"), HOW_TO_SAVE)
}

fn hold(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_HELD_BYTES + 1).read_to_end(&mut bytes).map_err(Error::unreadable)?;
    if bytes.len() as u64 > MAX_HELD_BYTES {
        let cause = format!("it is over {} GB and cannot be streamed", MAX_HELD_BYTES >> 30);
        return Err(Error::new(cause, "Save numpy.ascontiguousarray(array) with numpy.save"));
    }
    Ok(bytes)
}

fn to_row_major(bytes: &[u8], layout: Layout) -> Result<Vec<u8>> {
    if bytes.len() < layout.rows * layout.row_bytes() {
        return Err(Error::new("it is cut short", "Copy or extract it again"));
    }
    Ok((0..layout.rows).flat_map(|row| layout.gather_row(bytes, row)).collect())
}
