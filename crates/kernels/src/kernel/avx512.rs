//! These are the inner loops for AVX-512, with VNNI. They add in the same order as AVX2's, and so
//! give the same bits.
//!
//! A tile is ten rows by two panels of 16 outputs, whose sums take 20 of the 32 registers.
//! Broadcasting an input takes as long as two multiply-adds, so two panels share each broadcast.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};

use super::tile::{Lookahead, Sums, Tile, each};
use super::{Instructions, Kernel, avx2, implement_kernel};
use crate::packed::{ByteLine, HalfLine, Line};
use crate::quantise::BLOCK;

/// The type is private, so the only way to get one is through [`detect`].
#[derive(Clone, Copy)]
struct Avx512;

pub fn detect() -> Option<Kernel> {
    let has_all = is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vnni");
    has_all.then_some(Kernel(&Avx512))
}

implement_kernel!(Avx512, "avx512", "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni");

impl Instructions for Avx512 {
    const HAS_LARGE_TILES: bool = true;

    #[inline(always)]
    fn mul_add(a: f32, b: f32, c: f32) -> f32 {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn mul_add_line(self, a: Line, b: Line, c: Line) -> Line {
        // SAFETY: `self` proves that the CPU has the features.
        cast(unsafe { _mm512_fmadd_ps(cast(a), cast(b), cast(c)) })
    }

    #[inline(always)]
    fn sum_f32<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[Line]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { sum_floats(tile, panels, |line| cast(*line)) }
    }

    #[inline(always)]
    fn sum_f16<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[HalfLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { sum_halves(tile, panels) }
    }

    /// Memory sets its pace, so wider vectors would gain nothing.
    #[inline(always)]
    fn sum_vector_f16(self, values: &[f32], weights: &[HalfLine], lookahead: Lookahead) -> Line {
        // SAFETY: AVX-512 implies all of AVX2's features.
        unsafe { avx2::sum_vector(values, weights, lookahead) }
    }

    #[inline(always)]
    fn sum_int8<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<u8, ROWS>,
        panels: [&[ByteLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { sum_bytes(tile, panels) }
    }

    #[inline(always)]
    fn rotate_block(self, block: &mut [f32; BLOCK]) {
        // SAFETY: AVX-512 implies all of AVX2's features.
        unsafe { avx2::rotate_block(block) }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn sum_floats<W, const ROWS: usize, const PANELS: usize>(
    tile: &Tile<f32, ROWS>,
    panels: [&[W]; PANELS],
    load: impl Fn(&W) -> __m512,
) -> Sums<ROWS, PANELS> {
    sum(tile, panels, load, |value, line, sum| _mm512_fmadd_ps(value, line, sum), |sum| sum)
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn sum_halves<const ROWS: usize, const PANELS: usize>(
    tile: &Tile<f32, ROWS>,
    panels: [&[HalfLine]; PANELS],
) -> Sums<ROWS, PANELS> {
    sum_floats(tile, panels, |line| _mm512_cvtph_ps(cast(*line)))
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn sum_bytes<const ROWS: usize, const PANELS: usize>(
    tile: &Tile<u8, ROWS>,
    panels: [&[ByteLine]; PANELS],
) -> Sums<ROWS, PANELS> {
    sum(
        tile,
        panels,
        |line| cast(*line),
        |quad, line, sum| cast(_mm512_dpbusd_epi32(cast(sum), cast(quad), cast(line))),
        |sum| _mm512_cvtepi32_ps(cast(sum)),
    )
}

/// Each line of weights meets four bytes of each row: a float, or a quad of int8 inputs. The
/// function is never inlined, so that the registers are all its own.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512vnni")]
fn sum<T: Pod, W, const ROWS: usize, const PANELS: usize>(
    tile: &Tile<T, ROWS>,
    panels: [&[W]; PANELS],
    load: impl Fn(&W) -> __m512,
    mul_add: impl Fn(__m512, __m512, __m512) -> __m512,
    to_floats: impl Fn(__m512) -> __m512,
) -> Sums<ROWS, PANELS> {
    let (mut sums, mut lookahead) = ([[_mm512_setzero_ps(); PANELS]; ROWS], tile.lookahead);
    let inputs_each = size_of::<f32>() / size_of::<T>();
    let lines_used = (PANELS * size_of::<W>()).div_ceil(size_of::<Line>());
    for run in 0..tile.runs.count {
        let (rows, first) = tile.run(run, panels[0], inputs_each);
        let panels = each(panels, |weights| tile.run(run, weights, inputs_each).1);
        for at in 0..first.len() {
            for _ in 0..lines_used {
                _mm_prefetch::<_MM_HINT_T1>(lookahead.pass(1).cast());
            }
            // SAFETY: a run is as long in every panel.
            let lines = each(panels, |weights| load(unsafe { weights.get_unchecked(at) }));
            for (sums, row) in sums.iter_mut().zip(&rows) {
                // SAFETY: a run has four bytes in each row for each of its lines.
                let bytes = unsafe { row.as_ptr().cast::<f32>().add(at).read_unaligned() };
                for panel in 0..PANELS {
                    sums[panel] = mul_add(_mm512_set1_ps(bytes), lines[panel], sums[panel]);
                }
            }
        }
    }
    let mut lines = [[Line::default(); ROWS]; PANELS];
    for (row, sums) in sums.iter().enumerate() {
        for panel in 0..PANELS {
            lines[panel][row] = cast(to_floats(sums[panel]));
        }
    }
    lines
}
