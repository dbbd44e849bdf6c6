//! NumPy arrays of [frames, dim] floats, read one row at a time.

mod header;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use npyz::WriterBuilder;

pub use self::header::NPY_MAGIC;
use self::header::{Layout, read_layout};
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
    /// With the header. Unknown for a pipe.
    total_bytes: Option<u64>,
    rows_read: usize,
    row_bytes: Vec<u8>,
}

impl ArrayReader {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_rows(path).map_err(|error| error.in_file(path))
    }

    fn open_rows(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(Error::unreadable)?);
        let facts = file.get_ref().metadata().map_err(Error::unreadable)?;
        let mut total_bytes = facts.is_file().then_some(facts.len());
        let mut bytes: Bytes = if file.fill_buf().map_err(Error::unreadable)?.starts_with(ZIP_MAGIC)
        {
            let entry = unzip_only_array(file)?;
            total_bytes = Some(entry.len() as u64);
            Box::new(Cursor::new(entry))
        } else {
            Box::new(file)
        };
        let layout = read_layout(&mut bytes)?;
        if layout.column_major {
            bytes = Box::new(Cursor::new(to_row_major(&hold(bytes)?, layout)?));
        }
        Ok(Self {
            path: path.to_owned(),
            layout,
            bytes,
            total_bytes,
            rows_read: 0,
            row_bytes: Vec::new(),
        })
    }

    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    pub fn columns(&self) -> usize {
        self.layout.columns
    }

    /// Refuses an array that is not `dim` wide. `owner` is what has that width, as in "the model".
    pub fn require_width(&self, dim: usize, owner: &str) -> Result<()> {
        let Layout { rows, columns, .. } = self.layout;
        if columns == dim {
            return Ok(());
        }
        let error = if rows == dim {
            let cause = format!(
                "it is [{rows}, {columns}], which looks transposed: {owner} has {dim} values a frame"
            );
            Error::new(cause, "Save it as [frames, dim], with array.T")
        } else {
            let cause = format!("it has {columns} values a frame, but {owner} has {dim}");
            Error::new(cause, "Use features from the same extractor, or train a model on these")
        };
        Err(error.in_file(&self.path))
    }

    pub fn next_row(&mut self) -> Result<Option<Vec<f32>>> {
        let Layout { rows, columns, value_bytes, big_endian, .. } = self.layout;
        if self.rows_read == rows {
            return Ok(None);
        }
        // Grown by what arrives, since a header may claim any size.
        self.row_bytes.clear();
        let wanted = columns * value_bytes;
        let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.row_bytes);
        if read.map_err(|error| Error::unreadable(error).in_file(&self.path))? < wanted {
            return Err(self.cut_short(self.rows_read));
        }
        self.rows_read += 1;
        if big_endian {
            self.row_bytes.chunks_exact_mut(value_bytes).for_each(<[u8]>::reverse);
        }
        Ok(Some(decode_little_endian(&self.row_bytes, value_bytes)))
    }

    /// Refuses, from its length alone, a file that ends before its last row.
    pub fn require_whole(&self) -> Result<()> {
        let Layout { rows, columns, value_bytes, header_bytes, .. } = self.layout;
        let rows_in =
            |total: u64| total.saturating_sub(header_bytes) as usize / (columns * value_bytes);
        match self.total_bytes.map(rows_in) {
            Some(present) if present < rows => Err(self.cut_short(present)),
            _ => Ok(()),
        }
    }

    fn cut_short(&self, whole_rows: usize) -> Error {
        let cause = format!("it is cut short after {whole_rows} of {} frames", self.layout.rows);
        Error::new(cause, "Copy or extract it again").in_file(&self.path)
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

pub fn write(path: &Path, values: &[f32], columns: usize) -> Result<()> {
    let shape = [(values.len() / columns) as u64, columns as u64];
    let mut bytes = Vec::new();
    let mut encode = || {
        let options = npyz::WriteOptions::new().default_dtype().shape(&shape);
        let mut writer = options.writer(&mut bytes).begin_nd()?;
        writer.extend(values.iter().copied())?;
        writer.finish()
    };
    encode().map_err(Error::bug)?;
    super::atomic::write(path, &bytes)
}

fn unzip_only_array(file: BufReader<File>) -> Result<Vec<u8>> {
    let damaged = |error| Error::new(format!("it is a damaged archive: {error}"), HOW_TO_SAVE);
    let mut archive = zip::ZipArchive::new(file).map_err(damaged)?;
    if let Ok(features) = archive.by_name("features.npy") {
        return hold(features);
    }
    if archive.len() != 1 {
        let cause = format!("it is an archive of {} entries, none named `features`", archive.len());
        return Err(Error::new(cause, "Save it with numpy.savez(path, features=array)"));
    }
    hold(archive.by_index(0).map_err(damaged)?)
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
    let Layout { rows, columns, value_bytes, .. } = layout;
    if bytes.len() < rows * columns * value_bytes {
        return Err(Error::new("it is cut short", "Copy or extract it again"));
    }
    let offsets = (0..rows).flat_map(|row| (0..columns).map(move |column| column * rows + row));
    Ok(offsets.flat_map(|at| &bytes[at * value_bytes..][..value_bytes]).copied().collect())
}
