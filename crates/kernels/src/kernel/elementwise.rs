//! These are the operations between the products: layer norm, GELU and softmax. They are plain
//! loops that the compiler vectorises. Reductions keep a fixed number of partial results, since the
//! compiler may not reorder float additions.

use std::f32::consts::LOG2_E;

use super::Instructions;
use crate::Affine;
use crate::packed::{Line, PANEL_WIDTH};

/// A reduction keeps this many independent partial results.
const LANES: usize = 32;
/// Adding this leaves the nearest integer in a float's lowest bits.
pub const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

pub struct Norm {
    gain: Vec<f32>,
    shift: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn new(layer: &Affine<&[f32]>, epsilon: f32) -> Self {
        assert!(
            !layer.weight.is_empty() && layer.weight.len() == layer.bias.len(),
            "a norm needs a gain and a shift for each value"
        );
        Self { gain: layer.weight.to_vec(), shift: layer.bias.to_vec(), epsilon }
    }

    pub fn width(&self) -> usize {
        self.gain.len()
    }

    pub(crate) fn check_sizes(&self, x: &[f32], y: &[f32]) {
        assert!(
            x.len() == y.len() && x.len().is_multiple_of(self.width()),
            "{} inputs and {} outputs are not the same rows of {}",
            x.len(),
            y.len(),
            self.width()
        );
    }
}

#[inline(always)]
pub(super) fn layer_norm<I: Instructions>(norm: &Norm, x: &[f32], y: &mut [f32], _: I) {
    for (x, y) in x.chunks(norm.width()).zip(y.chunks_mut(norm.width())) {
        let (mean, variance) = moments::<I>(x);
        let scale = (variance + norm.epsilon).sqrt().recip();
        for ((y, x), (gain, shift)) in y.iter_mut().zip(x).zip(norm.gain.iter().zip(&norm.shift)) {
            *y = I::mul_add((x - mean) * scale, *gain, *shift);
        }
    }
}

#[inline(always)]
pub(super) fn variance<I: Instructions>(values: &[f32], _: I) -> f32 {
    moments::<I>(values).1
}

#[inline(always)]
fn moments<I: Instructions>(values: &[f32]) -> (f32, f32) {
    let count = values.len() as f32;
    let mean = reduce::<LANES>(values, 0.0, sum, sum) / count;
    let add_square = |sum, value: f32| I::mul_add(value - mean, value - mean, sum);
    (mean, reduce::<LANES>(values, 0.0, add_square, sum) / count)
}

#[inline(always)]
pub(super) fn column_means(matrix: &[f32], every: usize, means: &mut [f32], on: impl Instructions) {
    const LINES: usize = 2;
    let (width, rows) = (means.len(), (matrix.len() / means.len()).div_ceil(every));
    let share = (rows as f32).recip();
    let (whole, rest) = means.as_chunks_mut::<{ LINES * PANEL_WIDTH }>();
    for (index, means) in whole.iter_mut().enumerate() {
        let mut sums = [Line::default(); LINES];
        for row in 0..rows {
            let values = &matrix[row * every * width + index * means.len()..][..means.len()];
            for (sum, line) in sums.iter_mut().zip(values.as_chunks().0) {
                *sum = on.add_scaled(*sum, share, *line);
            }
        }
        means.copy_from_slice(sums.as_flattened());
    }
    for (column, mean) in (width - rest.len()..).zip(rest) {
        *mean = share * matrix[column..].iter().step_by(every * width).sum::<f32>();
    }
}

#[inline(always)]
pub(super) fn gelu_in_place<I: Instructions>(values: &mut [f32], _: I) {
    for value in values {
        *value = gelu::<I>(*value);
    }
}

/// Computes `max(x, 0) - |x| Q(|x|)`, where Q is the normal tail.
#[inline(always)]
fn gelu<I: Instructions>(x: f32) -> f32 {
    // This is a minimax fit of log2 Q from 0 to 6, which leaves GELU within 1e-7. Beyond, the tail
    // is less.
    const LOG_TAIL: [f32; 7] = [
        2.904_123_7e-5,
        -7.323_12e-4,
        7.953_748e-3,
        -0.053_205_05,
        -0.458_934_87,
        -1.151_145,
        -0.999_999_1,
    ];
    let size = lesser(x.abs(), 6.0);
    I::mul_add(-size, exp2::<I>(polynomial::<I, _>(LOG_TAIL, size)), greater(0.0, x))
}

/// Turns logits into shares, and gives what those must be multiplied by to sum to 1.
#[inline(always)]
pub(super) fn softmax<I: Instructions>(logits: &mut [Line]) -> f32 {
    let top = reduce::<PANEL_WIDTH>(logits.as_flattened(), f32::NEG_INFINITY, greater, greater);
    for logit in logits.as_flattened_mut() {
        let below = (*logit - top) * LOG2_E;
        // Smaller shares are lost in rounding, and their products would turn subnormal.
        *logit = if below < -60.0 { 0.0 } else { exp2::<I>(below) };
    }
    reduce::<PANEL_WIDTH>(logits.as_flattened(), 0.0, sum, sum).recip()
}

/// Computes `2^x` for x from -126 to 0, without the library call that would stop vectorisation.
#[inline(always)]
fn exp2<I: Instructions>(x: f32) -> f32 {
    // This is a minimax fit from -0.5 to 0.5, within 1e-7.
    const TERMS: [f32; 6] =
        [1.327_648_8e-3, 9.675_547e-3, 0.055_507_135, 0.240_221_2, 0.693_146_94, 1.000_000_1];
    let rounded = x + ROUNDER;
    let whole_power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    polynomial::<I, _>(TERMS, x - (rounded - ROUNDER)) * whole_power
}

/// `terms` run from the highest power down.
#[inline(always)]
fn polynomial<I: Instructions, const N: usize>(terms: [f32; N], x: f32) -> f32 {
    let mut sum = terms[0];
    for term in &terms[1..] {
        sum = I::mul_add(sum, x, *term);
    }
    sum
}

#[inline(always)]
fn reduce<const N: usize>(
    values: &[f32],
    start: f32,
    take: impl Fn(f32, f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let ((whole, rest), mut lanes) = (values.as_chunks::<N>(), [start; N]);
    for chunk in whole {
        for at in 0..N {
            lanes[at] = take(lanes[at], chunk[at]);
        }
    }
    let mut result = fold(lanes, join);
    for value in rest {
        result = take(result, *value);
    }
    result
}

/// Joins the two halves of `lanes`, and repeats that until one value is left.
#[inline(always)]
fn fold<const N: usize>(lanes: [f32; N], join: impl Fn(f32, f32) -> f32) -> f32 {
    // The lanes are hidden, or the compiler would shape the loop before it to suit these last few
    // steps.
    let (mut lanes, mut half) = (std::hint::black_box(lanes), N / 2);
    while half > 0 {
        for at in 0..half {
            lanes[at] = join(lanes[at], lanes[at + half]);
        }
        half /= 2;
    }
    lanes[0]
}

#[inline(always)]
fn sum(a: f32, b: f32) -> f32 {
    a + b
}

/// This is one instruction, unlike `f32::min`.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// Gives `b` if that is NaN.
#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
