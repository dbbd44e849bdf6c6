//! These are the inner loops in plain Rust, for any CPU. A tile is five rows by one panel of 16
//! outputs, as with AVX2, so the same packed weights serve. The loops over a panel have a fixed
//! length, which lets the compiler vectorise them.
#![allow(unsafe_code)]

use super::tile::{Sums, Tile, each};
use super::{Instructions, implement_kernel};
use crate::packed::{ByteLine, HalfLine, Line, PANEL_WIDTH};
use crate::quantise::{GROUP_LINES, QUAD};

#[derive(Clone, Copy)]
pub struct Portable;

implement_kernel!(Portable, "portable");

impl Instructions for Portable {
    #[inline(always)]
    fn mul_add(a: f32, b: f32, c: f32) -> f32 {
        a * b + c
    }

    fn sum_f32<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[Line]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        each(panels, |weights| sum_floats(tile, weights, |line| *line))
    }

    fn sum_f16<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[HalfLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        each(panels, |weights| sum_floats(tile, weights, |line| line.map(widen)))
    }

    fn sum_int8<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<u8, ROWS>,
        panels: [&[ByteLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        each(panels, |weights| sum_bytes(tile, weights))
    }
}

fn sum_bytes<const ROWS: usize>(tile: &Tile<u8, ROWS>, weights: &[ByteLine]) -> [Line; ROWS] {
    let mut sums = [[0; PANEL_WIDTH]; ROWS];
    for run in 0..tile.runs.count {
        let (rows, weights) = tile.run(run, weights, QUAD);
        for (sums, row) in sums.iter_mut().zip(rows) {
            let groups = weights.as_chunks::<GROUP_LINES>().0.iter();
            for (lines, quads) in groups.zip(row.as_chunks::<QUAD>().0.as_chunks().0) {
                add_group(sums, lines, quads);
            }
        }
    }
    sums.map(|sums| sums.map(|sum| sum as f32))
}

#[inline(always)]
fn sum_floats<W, const ROWS: usize>(
    tile: &Tile<f32, ROWS>,
    weights: &[W],
    load: impl Fn(&W) -> Line,
) -> [Line; ROWS] {
    let mut sums = [[0.0; PANEL_WIDTH]; ROWS];
    for run in 0..tile.runs.count {
        let (rows, weights) = tile.run(run, weights, 1);
        for (input, line) in weights.iter().map(&load).enumerate() {
            for (sums, row) in sums.iter_mut().zip(rows) {
                for at in 0..PANEL_WIDTH {
                    sums[at] += row[input] * line[at];
                }
            }
        }
    }
    sums
}

#[inline(always)]
fn add_group(
    sums: &mut [i32; PANEL_WIDTH],
    lines: &[ByteLine; GROUP_LINES],
    quads: &[[u8; QUAD]; GROUP_LINES],
) {
    let mut narrow = [[0i16; QUAD]; PANEL_WIDTH];
    for (line, quad) in lines.iter().zip(quads) {
        for (narrow, weights) in narrow.iter_mut().zip(line) {
            for at in 0..QUAD {
                narrow[at] = narrow[at].wrapping_add(i16::from(weights[at]) * i16::from(quad[at]));
            }
        }
    }
    for (sum, narrow) in sums.iter_mut().zip(narrow) {
        *sum += narrow.map(i32::from).iter().sum::<i32>();
    }
}

/// Converts a finite f16 to f32, with no branch.
#[inline(always)]
fn widen(half: u16) -> f32 {
    const EXPONENT_GAP: f32 = (1u128 << (127 - 15)) as f32;
    let bits = u32::from(half);
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * EXPONENT_GAP
}
