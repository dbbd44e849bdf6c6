//! This turns a layer's inputs into int8: it centres each channel, rotates each block,
//! and rounds. `quantise.rs` describes the format.

use super::Instructions;
use super::elementwise::ROUNDER;
use crate::packed::{Line, PANEL_WIDTH};
use crate::quantise::{BLOCK, HALF_BLOCK, LARGEST_INPUT, SIGNS, ZERO_INPUT};

/// Rows are rotated this many at a time, so that none waits for its own largest value.
pub const ROTATED_ROWS: usize = 4;

/// Rows of `width` values, which start `stride` apart.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub values: &'a [f32],
    pub width: usize,
    pub stride: usize,
}

impl<'a> Strided<'a> {
    pub fn matrix(values: &'a [f32], width: usize) -> Self {
        Self { values, width, stride: width }
    }

    #[inline(always)]
    fn row(self, index: usize) -> &'a [f32] {
        &self.values[index * self.stride..][..self.width]
    }
}

#[inline(always)]
pub(super) fn rotate(
    rows: Strided,
    shifts: &[Line],
    rotated: &mut [Line],
    instructions: impl Instructions,
) -> f32 {
    let mut peaks = Line::default();
    for (index, lines) in rotated.chunks_exact_mut(shifts.len()).enumerate() {
        let own = rotate_row(rows.row(index), shifts, lines, instructions);
        peaks = instructions.max_line(peaks, own);
    }
    step(instructions.greatest(peaks))
}

#[inline(always)]
pub(super) fn round(lines: &[Line], step: f32, bytes: &mut [u8], instructions: impl Instructions) {
    let (scale, zero) = (step.recip(), [ROUNDER + ZERO_INPUT; PANEL_WIDTH]);
    for (bytes, line) in bytes.as_chunks_mut().0.iter_mut().zip(lines) {
        *bytes = instructions.low_bytes(instructions.add_scaled(zero, scale, *line));
    }
}

#[inline(always)]
pub(super) fn quantise(
    rows: Strided,
    shifts: &[Line],
    rotated: &mut [Line],
    bytes: &mut [u8],
    steps: &mut [f32],
    instructions: impl Instructions,
) {
    let (lines, stored) = (shifts.len(), shifts.len() * PANEL_WIDTH);
    for (group, steps) in steps.chunks_mut(ROTATED_ROWS).enumerate() {
        let first = group * ROTATED_ROWS;
        for (at, own) in steps.iter_mut().enumerate() {
            let rotated = &mut rotated[at * lines..][..lines];
            let peaks = rotate_row(rows.row(first + at), shifts, rotated, instructions);
            *own = step(instructions.greatest(peaks));
        }
        for (at, step) in steps.iter().enumerate() {
            let bytes = &mut bytes[(first + at) * stored..][..stored];
            round(&rotated[at * lines..][..lines], *step, bytes, instructions);
        }
    }
}

/// The floor keeps a step's reciprocal finite for a row of zeros.
#[inline(always)]
fn step(peak: f32) -> f32 {
    peak * LARGEST_INPUT.recip() + 1e-30
}

/// Gives the largest size in each lane.
#[inline(always)]
fn rotate_row(row: &[f32], shifts: &[Line], rotated: &mut [Line], on: impl Instructions) -> Line {
    const LINES: usize = BLOCK / PANEL_WIDTH;
    const HALF_LINES: usize = HALF_BLOCK / PANEL_WIDTH;
    let (count, mut peaks) = (rotated.len(), Line::default());
    let (shifts, whole) = (&shifts[..count], row.as_chunks().0);
    let is_whole = whole.len() == count;
    if !is_whole {
        pad(row, rotated);
    }
    let mut at = 0;
    while at < count {
        let lines = if is_whole { &whole[at..] } else { &rotated[at..] };
        if count - at >= LINES {
            let block = rotate_block::<LINES>(lines, &shifts[at..], &mut peaks, on);
            rotated[at..][..LINES].copy_from_slice(&block);
        } else {
            let block = rotate_block::<HALF_LINES>(lines, &shifts[at..], &mut peaks, on);
            rotated[at..][..HALF_LINES].copy_from_slice(&block);
        }
        at += LINES;
    }
    peaks
}

#[cold]
fn pad(row: &[f32], lines: &mut [Line]) {
    let (values, zeros) = lines.as_flattened_mut().split_at_mut(row.len());
    values.copy_from_slice(row);
    zeros.fill(0.0);
}

#[inline(always)]
fn rotate_block<const LINES: usize>(
    lines: &[Line],
    shifts: &[Line],
    peaks: &mut Line,
    instructions: impl Instructions,
) -> [Line; LINES] {
    let (lines, signs, shifts) = (&lines[..LINES], SIGNS.as_chunks().0, &shifts[..LINES]);
    let mut block = [Line::default(); LINES];
    for at in 0..LINES {
        block[at] =
            instructions.hadamard(instructions.mul_add_line(lines[at], signs[at], shifts[at]));
    }
    for gap in [1, 2] {
        for at in 0..LINES {
            if at & gap == 0 && gap < LINES {
                let (a, b) = (block[at], block[at + gap]);
                block[at] = instructions.add_line(a, b);
                block[at + gap] = instructions.add_scaled(a, -1.0, b);
            }
        }
    }
    for line in &block {
        *peaks = instructions.max_size(*peaks, *line);
    }
    block
}
