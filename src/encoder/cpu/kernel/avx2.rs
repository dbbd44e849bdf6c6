//! AVX2 with FMA.
//!
//! A window's ten rows cross each panel as two tiles of 5 × 16: ten registers of sums, two of
//! weights and one for an input. The paper's weights outgrow the caches, so while one panel is
//! multiplied the next is fetched, half by each tile.

#![allow(unsafe_code)]

use std::arch::x86_64::{__m256, _MM_HINT_T1, _mm_prefetch, _mm256_fmadd_ps, _mm256_set1_ps};

use super::{Kernel, portable};
use crate::encoder::cpu::packed::{Line, Panel, Panels};
use crate::model::{Affine, WINDOW};

const TILE_ROWS: usize = WINDOW / 2;

/// Private, so the only way to its methods is through [`detect`].
struct Avx2;

pub fn detect() -> Option<&'static dyn Kernel> {
    (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(&Avx2)
}

impl Kernel for Avx2 {
    fn name(&self) -> &'static str {
        "avx2"
    }

    fn linear(&self, layer: Panels, x: &[f32], y: &mut [f32]) {
        // SAFETY: `detect` found AVX2 and FMA.
        unsafe { linear(layer, x, y) }
    }

    fn layer_norm(&self, norm: &Affine<Vec<f32>>, x: &[f32], y: &mut [f32]) {
        // SAFETY: `detect` found AVX2 and FMA.
        unsafe { layer_norm(norm, x, y) }
    }

    fn gelu(&self, values: &mut [f32]) {
        // SAFETY: `detect` found AVX2 and FMA.
        unsafe { gelu(values) }
    }

    fn attention(&self, qkv: &[f32], key_bias: &[f32; WINDOW], heads: usize, mixed: &mut [f32]) {
        // SAFETY: `detect` found AVX2 and FMA.
        unsafe { attention(qkv, key_bias, heads, mixed) }
    }
}

#[target_feature(enable = "avx2,fma")]
fn linear(layer: Panels, x: &[f32], y: &mut [f32]) {
    let Panels { inputs, outputs, .. } = layer;
    for panel in layer.iter() {
        let next_panel = panel.weights.as_ptr_range().end;
        let tiles = x.chunks(TILE_ROWS * inputs).zip(y.chunks_mut(TILE_ROWS * outputs));
        for (index, (x, y)) in tiles.enumerate() {
            if x.len() == TILE_ROWS * inputs {
                tile::<TILE_ROWS>(&panel, x, y, next_panel.wrapping_add(index % 2 * inputs / 2));
            } else {
                for (x, y) in x.chunks(inputs).zip(y.chunks_mut(outputs)) {
                    tile::<1>(&panel, x, y, next_panel);
                }
            }
        }
    }
}

/// Also prefetches half a panel's length from `upcoming`, which may point anywhere.
#[target_feature(enable = "avx2,fma")]
fn tile<const ROWS: usize>(panel: &Panel, x: &[f32], y: &mut [f32], upcoming: *const Line) {
    let inputs = panel.weights.len();
    assert_eq!(x.len(), ROWS * inputs);
    let mut sums = [registers(panel.bias); ROWS];
    let mut accumulate = |input: usize, line: &Line| {
        let [low, high] = registers(line);
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: `row < ROWS` and `input < inputs`, and `x` was checked to hold their product.
            let value = _mm256_set1_ps(unsafe { *x.get_unchecked(row * inputs + input) });
            *sums = [_mm256_fmadd_ps(value, low, sums[0]), _mm256_fmadd_ps(value, high, sums[1])];
        }
    };
    let (pairs, odd) = panel.weights.as_chunks();
    for (pair, [first, second]) in pairs.iter().enumerate() {
        _mm_prefetch::<_MM_HINT_T1>(upcoming.wrapping_add(pair).cast());
        accumulate(2 * pair, first);
        accumulate(2 * pair + 1, second);
    }
    if let [last] = odd {
        accumulate(inputs - 1, last);
    }
    portable::store(&sums.map(bytemuck::cast), panel, y);
}

#[inline(always)]
fn registers(line: &Line) -> [__m256; 2] {
    bytemuck::cast(*line)
}

#[target_feature(enable = "avx2,fma")]
fn layer_norm(norm: &Affine<Vec<f32>>, x: &[f32], y: &mut [f32]) {
    portable::layer_norm(norm, x, y);
}

#[target_feature(enable = "avx2,fma")]
fn gelu(values: &mut [f32]) {
    portable::gelu(values);
}

#[target_feature(enable = "avx2,fma")]
fn attention(qkv: &[f32], key_bias: &[f32; WINDOW], heads: usize, mixed: &mut [f32]) {
    portable::attention(qkv, key_bias, heads, mixed);
}
