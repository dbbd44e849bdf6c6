//! The header of a `.npy` file.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{Bytes, HOW_TO_SAVE};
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

pub fn read_layout(bytes: &mut Bytes) -> Result<Layout> {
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

/// The header, and its length.
fn read_header(bytes: &mut Bytes) -> Result<(NpyHeader, u64)> {
    let mut header = Vec::new();
    // The magic, two version bytes, and the header's length in two or four bytes.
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
