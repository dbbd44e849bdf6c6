//! Kernels in plain Rust, written so that the compiler vectorises them.
//!
//! The free functions are always inlined, so each instruction set compiles its own copy.

use super::Kernel;
use crate::encoder::cpu::packed::{Line, PANEL_WIDTH, Panel, Panels};
use crate::model::{Affine, NORM_EPSILON, WINDOW};

/// Independent sums in a reduction: floats are not reordered for us.
const LANES: usize = 16;

pub struct Portable;

impl Kernel for Portable {
    fn name(&self) -> &'static str {
        "portable"
    }

    fn linear(&self, layer: Panels, x: &[f32], y: &mut [f32]) {
        // Two rows of sums fill half of sixteen 128-bit registers.
        for panel in layer.iter() {
            for (x, y) in x.chunks(2 * layer.inputs).zip(y.chunks_mut(2 * layer.outputs)) {
                match x.len() / layer.inputs {
                    2 => store(&tile::<2>(&panel, x), &panel, y),
                    _ => store(&tile::<1>(&panel, x), &panel, y),
                }
            }
        }
    }

    fn layer_norm(&self, norm: &Affine<Vec<f32>>, x: &[f32], y: &mut [f32]) {
        layer_norm(norm, x, y);
    }

    fn gelu(&self, values: &mut [f32]) {
        gelu(values);
    }

    fn attention(&self, qkv: &[f32], key_bias: &[f32; WINDOW], heads: usize, mixed: &mut [f32]) {
        attention(qkv, key_bias, heads, mixed);
    }
}

fn tile<const ROWS: usize>(panel: &Panel, x: &[f32]) -> [Line; ROWS] {
    let inputs = panel.weights.len();
    let rows: [&[f32]; ROWS] = std::array::from_fn(|row| &x[row * inputs..][..inputs]);
    let mut sums = [*panel.bias; ROWS];
    for (input, weights) in panel.weights.iter().enumerate() {
        for row in 0..ROWS {
            for column in 0..PANEL_WIDTH {
                sums[row][column] += rows[row][input] * weights[column];
            }
        }
    }
    sums
}

/// Copies a tile's `sums` into its panel's columns of the same rows of `y`.
#[inline(always)]
pub fn store<const ROWS: usize>(sums: &[Line; ROWS], panel: &Panel, y: &mut [f32]) {
    for (sums, row) in sums.iter().zip(y.chunks_exact_mut(y.len() / ROWS)) {
        let columns = &mut row[panel.first_output..];
        match columns.first_chunk_mut() {
            Some(whole) => *whole = *sums,
            None => columns.copy_from_slice(&sums[..columns.len()]),
        }
    }
}

#[inline(always)]
pub fn layer_norm(norm: &Affine<Vec<f32>>, x: &[f32], y: &mut [f32]) {
    let width = norm.weight.len();
    for (x, y) in x.chunks_exact(width).zip(y.chunks_exact_mut(width)) {
        let mean = sum_pairs(x, x, |value, _| value) / width as f32;
        let variance = sum_pairs(x, x, |value, _| (value - mean) * (value - mean)) / width as f32;
        let scale = (variance + NORM_EPSILON).sqrt().recip();
        for ((y, x), (gain, shift)) in y.iter_mut().zip(x).zip(norm.weight.iter().zip(&norm.bias)) {
            *y = (x - mean) * scale * gain + shift;
        }
    }
}

#[inline(always)]
pub fn gelu(values: &mut [f32]) {
    for value in values {
        // The normal tail from erfc, by Abramowitz and Stegun 7.1.26: within 1.5e-7.
        const TERMS: [f32; 5] = [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6];
        // Beyond 6 the tail is lost in rounding, and its products would turn denormal.
        let z = (value.abs() * std::f32::consts::FRAC_1_SQRT_2).min(6.0);
        let t = 1.0 / (1.0 + 0.327_591_1 * z);
        let tail = 0.5 * t * polynomial(TERMS, t) * exp(-z * z);
        *value *= if *value < 0.0 { tail } else { 1.0 - tail };
    }
}

#[inline(always)]
pub fn attention(qkv: &[f32], key_bias: &[f32; WINDOW], heads: usize, mixed: &mut [f32]) {
    let width = mixed.len() / WINDOW;
    let head_width = width / heads;
    let scale = (head_width as f32).sqrt().recip();
    for (query, mixed) in mixed.chunks_exact_mut(width).enumerate() {
        for (head, mixed) in mixed.chunks_exact_mut(head_width).enumerate() {
            let part = |token, third| {
                &qkv[(3 * token + third) * width + head * head_width..][..head_width]
            };
            let mut shares = *key_bias;
            for (key, logit) in shares.iter_mut().enumerate() {
                *logit += scale * sum_pairs(part(query, 0), part(key, 1), |q, k| q * k);
            }
            softmax(&mut shares);
            mixed.fill(0.0);
            for (key, share) in shares.into_iter().enumerate() {
                for (sum, value) in mixed.iter_mut().zip(part(key, 2)) {
                    *sum += share * value;
                }
            }
        }
    }
}

#[inline(always)]
fn softmax(logits: &mut [f32; WINDOW]) {
    let largest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    for logit in logits.iter_mut() {
        let below = *logit - largest;
        *logit = if below < -60.0 { 0.0 } else { exp(below) };
    }
    let total: f32 = logits.iter().sum();
    for share in logits {
        *share /= total;
    }
}

/// `e^x` for x from -87 to 0, without the library call that would stop vectorisation.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer in a float's lowest bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    // ln 2 in two parts, the first short enough to be multiplied exactly.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    const TAYLOR: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let two_to_the_power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    polynomial(TAYLOR, x - power * LN_2_HIGH - power * LN_2_LOW) * two_to_the_power
}

/// `terms` run from the highest power down.
#[inline(always)]
fn polynomial<const N: usize>(terms: [f32; N], x: f32) -> f32 {
    terms[1..].iter().fold(terms[0], |sum, term| sum * x + term)
}

#[inline(always)]
fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    sums.iter().sum::<f32>() + rest
}
