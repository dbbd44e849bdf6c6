//! Tests the array readers on files that are built byte by byte. Every file goes through both the
//! streamed and the mapped reader.

use std::io::{Cursor, Write};

use super::*;
use crate::Result;

const ROWS: [[f32; 3]; 2] = [[1.0, -2.5, 0.125], [4.0, 0.0, 96.0]];

fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [NPY_MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat()
}

fn npz(entries: &[(&str, &[u8])]) -> Vec<u8> {
    archive(entries, zip::CompressionMethod::Deflated)
}

fn archive(entries: &[(&str, &[u8])], method: zip::CompressionMethod) -> Vec<u8> {
    let options = zip::write::SimpleFileOptions::default().compression_method(method);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(*name, options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn encode<const N: usize>(values: &[f32], each: impl Fn(f32) -> [u8; N]) -> Vec<u8> {
    values.iter().copied().flat_map(each).collect()
}

fn plain() -> Vec<u8> {
    npy("<f4", false, "(2, 3)", &encode(ROWS.as_flattened(), f32::to_le_bytes))
}

/// Reads `bytes` with both readers, which must agree.
fn read(bytes: &[u8]) -> Result<Vec<Vec<f32>>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let streamed: Result<Vec<_>> = ArrayReader::open(file.path())
        .and_then(|mut reader| std::iter::from_fn(|| reader.next_row().transpose()).collect());
    let mapped: Result<Vec<_>> = MappedArray::open(file.path())
        .and_then(|array| (0..array.rows()).map(|row| array.row(row)).collect());
    assert_eq!(format!("{:?}", mapped.as_ref().ok()), format!("{:?}", streamed.ok()));
    mapped
}

#[test]
fn every_float_layout_gives_the_same_rows() {
    let flat = ROWS.as_flattened();
    let by_column = [1.0, 4.0, -2.5, 0.0, 0.125, 96.0];
    for bytes in [
        plain(),
        npy(">f4", false, "(2, 3)", &encode(flat, f32::to_be_bytes)),
        npy("<f2", false, "(2, 3)", &encode(flat, |x| half::f16::from_f32(x).to_le_bytes())),
        npy("<f8", false, "(2, 3)", &encode(flat, |x| f64::from(x).to_le_bytes())),
        npy(">f8", true, "(2, 3)", &encode(&by_column, |x| f64::from(x).to_be_bytes())),
        npz(&[("arr_0.npy", &plain())]),
        archive(&[("a.npy", b"odd"), ("features.npy", &plain())], zip::CompressionMethod::Stored),
        npz(&[("times.npy", b"other"), ("features.npy", &plain())]),
    ] {
        assert_eq!(read(&bytes).unwrap(), ROWS);
    }
}

#[test]
fn what_is_not_a_feature_matrix_is_named() {
    let nested = format!("{}1{}", "(".repeat(200), ")".repeat(200));
    for (bytes, cause) in [
        (b"video,start_s\n".to_vec(), "not a NumPy"),
        (Vec::new(), "not a NumPy"),
        (npy("<i4", false, "(2, 3)", &[0; 24]), "<i4"),
        (npy("<f4", false, "(6,)", &[0; 24]), "shape is [6]"),
        (npy("<f4", false, "(6, 0)", &[]), "shape is [6, 0]"),
        (npy("<f4", false, "(2, 3)", &[0; 20]), "cut short after 1 of 2 frames"),
        (npy("<f4", true, "(2, 3)", &[0; 20]), "cut short"),
        (npy("<f4", false, "(9999999, 9999999)", &[0; 20]), "cut short"),
        (npy("<f4", false, "(99999999999, 99999999999)", &[]), "header is damaged"),
        (npy("<f4", false, &nested, &[]), "header is damaged"),
        (npz(&[("a.npy", &plain()), ("b.npy", &plain())]), "none named `features`"),
    ] {
        let message = read(&bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
