//! These are the inner loops for AVX2, with FMA and F16C.
//!
//! A tile is five rows by one panel of 16 outputs. Its sums take ten of the 16 registers, a line of
//! weights takes two and an input takes one, so each line is loaded once for five rows.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::tile::{Lookahead, Sums, Tile, each};
use super::{Instructions, Kernel, implement_kernel};
use crate::packed::{ByteLine, HalfLine, Line, PANEL_WIDTH};
use crate::quantise::{GROUP_LINES, QUAD};

/// The type is private, so the only way to get one is through [`detect`].
#[derive(Clone, Copy)]
struct Avx2;

pub fn detect() -> Option<Kernel> {
    let has_all = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c");
    has_all.then_some(Kernel(&Avx2))
}

implement_kernel!(Avx2, "avx2", "avx2,fma,f16c");

impl Instructions for Avx2 {
    #[inline(always)]
    fn mul_add(a: f32, b: f32, c: f32) -> f32 {
        a.mul_add(b, c)
    }

    /// This is spelt out, since the compiler leaves the plain loop scalar in some of its callers.
    #[inline(always)]
    fn mul_add_line(self, a: Line, b: Line, c: Line) -> Line {
        let [a, b, c]: [[__m256; 2]; 3] = [cast(a), cast(b), cast(c)];
        // SAFETY: `self` proves that the CPU has the features.
        cast(unsafe { [_mm256_fmadd_ps(a[0], b[0], c[0]), _mm256_fmadd_ps(a[1], b[1], c[1])] })
    }

    #[inline(always)]
    fn max_line(self, a: Line, b: Line) -> Line {
        let [a, b]: [[__m256; 2]; 2] = [cast(a), cast(b)];
        // SAFETY: `self` proves that the CPU has the features.
        cast(unsafe { [_mm256_max_ps(a[0], b[0]), _mm256_max_ps(a[1], b[1])] })
    }

    #[inline(always)]
    fn max_size(self, peaks: Line, line: Line) -> Line {
        let ([low, high], sign): ([__m256; 2], _) = (cast(line), cast([-0f32; 8]));
        // SAFETY: `self` proves that the CPU has the features.
        let sizes = unsafe { [_mm256_andnot_ps(sign, low), _mm256_andnot_ps(sign, high)] };
        self.max_line(peaks, cast(sizes))
    }

    #[inline(always)]
    fn greatest(self, line: Line) -> f32 {
        let [a, b, c, d]: [__m128; 4] = cast(line);
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            let four = _mm_max_ps(_mm_max_ps(a, c), _mm_max_ps(b, d));
            let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
        }
    }

    #[inline(always)]
    fn low_bytes(self, line: Line) -> [u8; PANEL_WIDTH] {
        let ([low, high], mask): ([__m256i; 2], _) = (cast(line), cast([0xff; 8]));
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            let words =
                _mm256_packs_epi32(_mm256_and_si256(low, mask), _mm256_and_si256(high, mask));
            let [first, second]: [__m128i; 2] = cast(words);
            // Packing takes each half of a vector by itself, which leaves the quads out of order.
            cast(_mm_shuffle_epi32::<0b11_01_10_00>(_mm_packus_epi16(first, second)))
        }
    }

    /// A lane is added to its partner if it is the first of the two, or taken from it.
    #[inline(always)]
    fn hadamard(self, line: Line) -> Line {
        let mut halves: [__m256; 2] = cast(line);
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            for v in &mut halves {
                let partners = _mm256_permute_ps::<0b10_11_00_01>(*v);
                *v = _mm256_fmadd_ps(*v, cast(const { signs::<8>(1) }), partners);
                let partners = _mm256_permute_ps::<0b01_00_11_10>(*v);
                *v = _mm256_fmadd_ps(*v, cast(const { signs::<8>(2) }), partners);
                let partners = _mm256_permute2f128_ps::<1>(*v, *v);
                *v = _mm256_fmadd_ps(*v, cast(const { signs::<8>(4) }), partners);
            }
            cast([_mm256_add_ps(halves[0], halves[1]), _mm256_sub_ps(halves[0], halves[1])])
        }
    }

    #[inline(always)]
    fn sum_f32<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[Line]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: `self` proves that the CPU has the features.
        each(panels, |weights| unsafe { sum_floats(tile, weights, |line| cast(*line)) })
    }

    #[inline(always)]
    fn sum_f16<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[HalfLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: `self` proves that the CPU has the features.
        each(panels, |weights| unsafe { sum_halves(tile, weights) })
    }

    #[inline(always)]
    fn sum_vector_f16(self, values: &[f32], weights: &[HalfLine], lookahead: Lookahead) -> Line {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { sum_vector(values, weights, lookahead) }
    }

    #[inline(always)]
    fn sum_int8<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<u8, ROWS>,
        panels: [&[ByteLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: `self` proves that the CPU has the features.
        each(panels, |weights| unsafe { sum_bytes(tile, weights) })
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn sum_halves<const ROWS: usize>(tile: &Tile<f32, ROWS>, weights: &[HalfLine]) -> [Line; ROWS] {
    sum_floats(tile, weights, |line| widen(line))
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn widen(line: &HalfLine) -> [__m256; 2] {
    let [low, high]: [__m128i; 2] = cast(*line);
    [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)]
}

#[target_feature(enable = "avx2,fma,f16c")]
pub fn sum_vector(values: &[f32], weights: &[HalfLine], mut lookahead: Lookahead) -> Line {
    let mut chains = [[_mm256_setzero_ps(); 2]; 4];
    let accumulate = |sums: &mut [__m256; 2], value: f32, line: &HalfLine| {
        let (value, [low, high]) = (_mm256_set1_ps(value), widen(line));
        *sums = [_mm256_fmadd_ps(value, low, sums[0]), _mm256_fmadd_ps(value, high, sums[1])];
    };
    let (fours, rest) = values.as_chunks::<4>();
    for (values, lines) in fours.iter().zip(weights.as_chunks::<4>().0) {
        for at in 0..4 {
            if at % 2 == 0 {
                _mm_prefetch::<_MM_HINT_T1>(lookahead.pass(1).cast());
            }
            accumulate(&mut chains[at], values[at], &lines[at]);
        }
    }
    for (value, line) in rest.iter().zip(&weights[4 * fours.len()..]) {
        accumulate(&mut chains[0], *value, line);
    }
    let [a, b, c, d] = chains;
    let total = |half: usize| {
        _mm256_add_ps(_mm256_add_ps(a[half], b[half]), _mm256_add_ps(c[half], d[half]))
    };
    cast([total(0), total(1)])
}

#[target_feature(enable = "avx2,fma,f16c")]
fn sum_floats<W, const ROWS: usize>(
    tile: &Tile<f32, ROWS>,
    weights: &[W],
    load: impl Fn(&W) -> [__m256; 2],
) -> [Line; ROWS] {
    let (mut sums, mut lookahead) = ([[_mm256_setzero_ps(); 2]; ROWS], tile.lookahead);
    for run in 0..tile.runs.count {
        let (rows, weights) = tile.run(run, weights, 1);
        let mut accumulate = |input: usize, line: &W| {
            let [low, high] = load(line);
            for (sums, row) in sums.iter_mut().zip(&rows) {
                // SAFETY: a run has as many inputs in each row as it has weights.
                let value = _mm256_set1_ps(unsafe { *row.get_unchecked(input) });
                *sums =
                    [_mm256_fmadd_ps(value, low, sums[0]), _mm256_fmadd_ps(value, high, sums[1])];
            }
        };
        let (pairs, odd) = weights.as_chunks();
        for (pair, [first, second]) in pairs.iter().enumerate() {
            _mm_prefetch::<_MM_HINT_T1>(
                lookahead.pass(2 * size_of::<W>() / size_of::<Line>()).cast(),
            );
            accumulate(2 * pair, first);
            accumulate(2 * pair + 1, second);
        }
        if let [last] = odd {
            accumulate(weights.len() - 1, last);
        }
    }
    sums.map(cast)
}

/// The 16-bit sums fill the registers, and the 32-bit ones wait in memory.
#[target_feature(enable = "avx2,fma,f16c")]
fn sum_bytes<const ROWS: usize>(tile: &Tile<u8, ROWS>, weights: &[ByteLine]) -> [Line; ROWS] {
    let (zeros, ones) = ([[_mm256_setzero_si256(); 2]; ROWS], _mm256_set1_epi16(1));
    let (mut wide, mut lookahead) = (zeros, tile.lookahead);
    for run in 0..tile.runs.count {
        let (rows, weights) = tile.run(run, weights, QUAD);
        for (group, lines) in weights.as_chunks::<GROUP_LINES>().0.iter().enumerate() {
            let mut narrow = zeros;
            for (at, line) in lines.iter().enumerate() {
                if at % 2 == 0 {
                    _mm_prefetch::<_MM_HINT_T1>(lookahead.pass(2).cast());
                }
                let halves: [__m256i; 2] = cast(*line);
                for (narrow, row) in narrow.iter_mut().zip(&rows) {
                    // SAFETY: a run has a quad of inputs in each row for each of its lines.
                    let quad = unsafe {
                        row.as_ptr().cast::<i32>().add(group * GROUP_LINES + at).read_unaligned()
                    };
                    for (sum, half) in narrow.iter_mut().zip(halves) {
                        let products = _mm256_maddubs_epi16(_mm256_set1_epi32(quad), half);
                        *sum = pinned(_mm256_add_epi16(*sum, products));
                    }
                }
            }
            for (wide, narrow) in wide.as_flattened_mut().iter_mut().zip(narrow.as_flattened()) {
                let widened = _mm256_madd_epi16(*narrow, ones);
                // SAFETY: `wide` is a reference. Reading and writing it as volatile keeps it in memory,
                // where a plain read would make the compiler carry a second copy in some builds.
                unsafe {
                    std::ptr::write_volatile(
                        wide,
                        _mm256_add_epi32(std::ptr::read_volatile(wide), widened),
                    )
                };
            }
        }
    }
    let mut sums = [[0.0; PANEL_WIDTH]; ROWS];
    for (sums, [low, high]) in sums.iter_mut().zip(wide) {
        *sums = cast([_mm256_cvtepi32_ps(low), _mm256_cvtepi32_ps(high)]);
    }
    sums
}

/// Stops the compiler from regrouping integer sums, which would spill them.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn pinned(mut value: __m256i) -> __m256i {
    // SAFETY: it is no instruction at all.
    unsafe {
        std::arch::asm!("/* {0} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags))
    };
    value
}

/// Gives 1 in each lane that comes `gap` before its partner, and -1 in the partner.
pub const fn signs<const LANES: usize>(gap: usize) -> [f32; LANES] {
    let (mut signs, mut at) = ([1.0; LANES], 0);
    while at < LANES {
        signs[at] = if at & gap == 0 { 1.0 } else { -1.0 };
        at += 1;
    }
    signs
}
