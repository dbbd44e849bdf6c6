//! Parses the header of a `.npy` file, which gives the array's shape and how its values are stored.
//! Anything but a matrix of floats is refused.

use std::io::Read;

use forelook_core::file::decode_little_endian;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::HOW_TO_SAVE;
use crate::{Error, Result};

pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: u64 = 10_000;

#[derive(Clone, Copy)]
pub struct Layout {
    pub rows: usize,
    pub columns: usize,
    pub value_bytes: usize,
    pub big_endian: bool,
    pub column_major: bool,
    pub header_bytes: u64,
}

impl Layout {
    /// `owner` is what has the width `dim`, as in "the model".
    pub fn require_width(self, dim: usize, owner: &str) -> Result<()> {
        let Self { rows, columns, .. } = self;
        if columns == dim {
            return Ok(());
        }
        Err(if rows == dim {
            let cause = format!(
                "it is [{rows}, {columns}], which looks transposed: {owner} has {dim} values a frame"
            );
            Error::new(cause, "Save it as [frames, dim], with array.T")
        } else {
            let cause = format!("it has {columns} values a frame, but {owner} has {dim}");
            Error::new(cause, "Use features from the same extractor, or train a model on these")
        })
    }

    /// Refuses a file that ends before its last row. `total_bytes` includes the header.
    pub fn require_whole(self, total_bytes: u64) -> Result<()> {
        let present = total_bytes.saturating_sub(self.header_bytes) as usize / self.row_bytes();
        if present < self.rows { Err(self.cut_short(present)) } else { Ok(()) }
    }

    pub fn cut_short(self, whole_rows: usize) -> Error {
        let cause = format!("it is cut short after {whole_rows} of {} frames", self.rows);
        Error::new(cause, "Copy or extract it again")
    }

    pub fn row_bytes(self) -> usize {
        self.columns * self.value_bytes
    }

    /// Picks one row's bytes out of the `values` of an array in Fortran order.
    pub fn gather_row(self, values: &[u8], row: usize) -> impl Iterator<Item = u8> {
        let Self { rows, columns, value_bytes, .. } = self;
        let starts = (0..columns).map(move |column| (column * rows + row) * value_bytes);
        starts.flat_map(move |start| &values[start..][..value_bytes]).copied()
    }

    pub fn decode(self, row: &[u8]) -> Vec<f32> {
        if !self.big_endian {
            return decode_little_endian(row, self.value_bytes);
        }
        let swapped = row.chunks(self.value_bytes).flat_map(|value| value.iter().rev()).copied();
        decode_little_endian(&swapped.collect::<Vec<_>>(), self.value_bytes)
    }
}

pub fn read_layout(bytes: &mut dyn Read) -> Result<Layout> {
    let (header, header_bytes) = read_header(bytes)?;
    let element = match header.dtype() {
        DType::Plain(element)
            if element.type_char() == TypeChar::Float
                && [2, 4, 8].contains(&element.size_field()) =>
        {
            element
        }
        other => {
            let cause = format!("it holds {}, not float16, float32 or float64", other.descr());
            return Err(Error::new(cause, "Save it again with array.astype('float32')"));
        }
    };
    let &[rows, columns @ 1..=u64::MAX] = header.shape() else {
        let cause = format!("its shape is {:?}, not [frames, dim]", header.shape());
        return Err(Error::new(cause, HOW_TO_SAVE));
    };
    Ok(Layout {
        rows: rows as usize,
        columns: columns as usize,
        value_bytes: element.size_field() as usize,
        big_endian: element.endianness() == Endianness::Big,
        column_major: header.order() == Order::Fortran,
        header_bytes,
    })
}

/// Reads the header, and gives it with its length in bytes.
fn read_header(bytes: &mut dyn Read) -> Result<(NpyHeader, u64)> {
    let mut header = Vec::new();
    // A file starts with the magic, two version bytes, and the header's length in two or four
    // bytes.
    bytes.take(12).read_to_end(&mut header).map_err(Error::unreadable)?;
    let total_bytes = match header.strip_prefix(NPY_MAGIC) {
        Some(&[1, _, a, b, _, _]) => 10 + u64::from(u16::from_le_bytes([a, b])),
        Some(&[_, _, a, b, c, d]) => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
        _ => return Err(Error::new("it is not a NumPy .npy or .npz file", HOW_TO_SAVE)),
    };
    let damaged = || Error::new("its header is damaged, or is not a plain array's", HOW_TO_SAVE);
    if !(12..=MAX_HEADER_BYTES).contains(&total_bytes) {
        return Err(damaged());
    }
    bytes.take(total_bytes - 12).read_to_end(&mut header).map_err(Error::unreadable)?;
    if !is_safe_to_parse(&header[10..]) {
        return Err(damaged());
    }
    Ok((NpyHeader::from_reader(header.as_slice()).map_err(|_| damaged())?, total_bytes))
}

/// `npyz` takes exponential time on nested brackets, and overflows on a huge shape.
fn is_safe_to_parse(header: &[u8]) -> bool {
    let brackets = header.iter().filter(|byte| b"([{".contains(byte)).count();
    let numbers = header.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let numbers = numbers.filter(|word| word.first().is_some_and(u8::is_ascii_digit));
    let digits: usize = numbers.map(<[u8]>::len).sum();
    brackets <= 6 && digits <= 15
}
