//! Linear layers are packed in the order in which the kernels read them.
//!
//! A layer is cut into panels of 16 outputs. A panel is a header, and then its weights for each
//! input in turn, so a whole step reads memory from start to end.

use half::f16;

use super::quantise::{self, HALF_BLOCK, QUAD, ZERO_INPUT};
use crate::{Affine, WeightFormat};

pub const PANEL_WIDTH: usize = 16;
/// A panel's header holds the biases, the scales, and what takes the zero of int8 out of a sum.
const HEADER_LINES: usize = 3;
/// An output's largest weight is scaled to this in f16, so that none overflows and few are
/// subnormal.
const LARGEST_HALF: f32 = 32_768.0;

/// A line has one value for each output of a panel, and fills a cache line. The last panel's spare
/// outputs are zero.
pub type Line = [f32; PANEL_WIDTH];
pub type HalfLine = [u16; PANEL_WIDTH];
pub type ByteLine = [[i8; QUAD]; PANEL_WIDTH];

/// The first line of `values`, with zeros for any that it lacks.
#[inline(always)]
pub fn padded(values: &[f32]) -> Line {
    #[cold]
    fn part(values: &[f32]) -> Line {
        std::array::from_fn(|at| values.get(at).copied().unwrap_or(0.0))
    }
    match values.first_chunk() {
        Some(whole) => *whole,
        None if values.is_empty() => Line::default(),
        None => part(values),
    }
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub format: WeightFormat,
    /// The inputs are `taps` pixels of `channels` each. A plain layer has one tap.
    pub taps: usize,
    pub channels: usize,
    pub outputs: usize,
}

impl Layout {
    /// The number of channels, counting the zeros that int8 adds to fill its last block.
    pub fn stored_channels(self) -> usize {
        match self.format {
            WeightFormat::Int8 => self.channels.next_multiple_of(HALF_BLOCK),
            _ => self.channels,
        }
    }

    pub fn panel_count(self) -> usize {
        self.outputs.div_ceil(PANEL_WIDTH)
    }

    pub fn line_count(self) -> usize {
        self.panel_count() * self.panel_lines()
    }

    fn panel_lines(self) -> usize {
        let inputs_a_line = match self.format {
            WeightFormat::F32 => 1,
            WeightFormat::F16 => 2,
            WeightFormat::Int8 => QUAD,
        };
        HEADER_LINES + (self.taps * self.stored_channels()).div_ceil(inputs_a_line)
    }

    /// Writes `layer` into `lines`, which are zero.
    pub fn pack(self, layer: &Affine<&[f32]>, lines: &mut [Line]) {
        let rows = layer.weight.chunks_exact(self.taps * self.channels).zip(layer.bias);
        for (output, (weights, &bias)) in rows.enumerate() {
            let panel = &mut lines[output / PANEL_WIDTH * self.panel_lines()..];
            let ((header, body), column) = (panel.split_at_mut(HEADER_LINES), output % PANEL_WIDTH);
            let (scale, zero) = match self.format {
                WeightFormat::F32 => {
                    body.iter_mut().zip(weights).for_each(|(line, weight)| line[column] = *weight);
                    (1.0, 0.0)
                }
                WeightFormat::F16 => (pack_halves(weights, column, body), 0.0),
                WeightFormat::Int8 => self.pack_bytes(weights, column, body),
            };
            header
                .iter_mut()
                .zip([bias, scale, zero])
                .for_each(|(line, value)| line[column] = value);
        }
    }

    /// Returns the output's scale, and the negative of its sum for inputs that are all zero.
    fn pack_bytes(self, weights: &[f32], column: usize, body: &mut [Line]) -> (f32, f32) {
        let (rounded, scale) = quantise::weights(weights, self.channels);
        let lines: &mut [ByteLine] = bytemuck::cast_slice_mut(body);
        lines.iter_mut().zip(rounded.as_chunks().0).for_each(|(line, quad)| line[column] = *quad);
        let sum: i32 = rounded.iter().map(|&weight| i32::from(weight)).sum();
        (scale, -ZERO_INPUT * sum as f32 * scale)
    }
}

/// Returns the output's scale.
fn pack_halves(weights: &[f32], column: usize, body: &mut [Line]) -> f32 {
    let scale = (quantise::largest(weights) / LARGEST_HALF).max(f32::MIN_POSITIVE);
    let lines: &mut [HalfLine] = bytemuck::cast_slice_mut(body);
    for (line, weight) in lines.iter_mut().zip(weights) {
        line[column] = f16::from_f32(weight / scale).to_bits();
    }
    scale
}

/// A packed layer, as a kernel takes it.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    pub(crate) layout: Layout,
    pub(crate) lines: &'a [Line],
}

#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub bias: &'a Line,
    pub scale: &'a Line,
    /// Only int8 uses this.
    pub zero: &'a Line,
    /// These are to be read as the layer's format says.
    pub weights: &'a [Line],
}

impl<'a> Panels<'a> {
    #[inline(always)]
    pub(crate) fn panel(self, index: usize) -> Panel<'a> {
        let count = self.layout.panel_lines();
        let (header, weights) = self.lines[index * count..][..count].split_at(HEADER_LINES);
        Panel { bias: &header[0], scale: &header[1], zero: &header[2], weights }
    }
}
