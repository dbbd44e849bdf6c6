//! These are the inner loops for AVX-512, with VNNI. They add in the same order as AVX2's, and so
//! give the same bits.
//!
//! A tile is ten rows by two panels of 16 outputs, whose sums take 20 of the 32 registers.
//! Broadcasting an input takes as long as two multiply-adds, so two panels share each broadcast.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};

use super::tile::{Lookahead, Runs, Sums, Tile, each};
use super::{Instructions, Kernel, avx2, implement_kernel};
use crate::packed::{ByteLine, HalfLine, Line, PANEL_WIDTH};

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
    fn apart<R>(self, work: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn compiled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { compiled(work) }
    }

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
    fn max_line(self, a: Line, b: Line) -> Line {
        // SAFETY: `self` proves that the CPU has the features.
        cast(unsafe { _mm512_max_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn max_size(self, peaks: Line, line: Line) -> Line {
        const GREATER_SIZE_WITHOUT_SIGN: i32 = 0b10_11;
        // SAFETY: `self` proves that the CPU has the features.
        cast(unsafe { _mm512_range_ps::<GREATER_SIZE_WITHOUT_SIGN>(cast(peaks), cast(line)) })
    }

    #[inline(always)]
    fn greatest(self, line: Line) -> f32 {
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm512_reduce_max_ps(cast(line)) }
    }

    #[inline(always)]
    fn low_bytes(self, line: Line) -> [u8; PANEL_WIDTH] {
        // SAFETY: `self` proves that the CPU has the features.
        cast(unsafe { _mm512_cvtepi32_epi8(cast(line)) })
    }

    /// A lane is added to its partner if it is the first of the two, or taken from it.
    #[inline(always)]
    fn hadamard(self, line: Line) -> Line {
        let mut v: __m512 = cast(line);
        // SAFETY: `self` proves that the CPU has the features.
        unsafe {
            let partners = _mm512_permute_ps::<0b10_11_00_01>(v);
            v = _mm512_fmadd_ps(v, cast(const { avx2::signs::<16>(1) }), partners);
            let partners = _mm512_permute_ps::<0b01_00_11_10>(v);
            v = _mm512_fmadd_ps(v, cast(const { avx2::signs::<16>(2) }), partners);
            let partners = _mm512_shuffle_f32x4::<0b10_11_00_01>(v, v);
            v = _mm512_fmadd_ps(v, cast(const { avx2::signs::<16>(4) }), partners);
            let partners = _mm512_shuffle_f32x4::<0b01_00_11_10>(v, v);
            cast(_mm512_fmadd_ps(v, cast(const { avx2::signs::<16>(8) }), partners))
        }
    }

    #[inline(always)]
    fn sum_f32<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[Line]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        self.sum(tile, panels)
    }

    #[inline(always)]
    fn sum_f16<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[HalfLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        self.sum(tile, panels)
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
        self.sum(tile, panels)
    }
}

impl Avx512 {
    /// Each line of weights meets four bytes of each row: a float, or a quad of int8 inputs. The
    /// sums then go on to the output without leaving their registers.
    #[inline(always)]
    fn sum<T: Pod, W: Pod, const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<T, ROWS>,
        panels: [&[W]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        let (is_int8, is_f16) = (size_of::<T>() == 1, size_of::<W>() < size_of::<Line>());
        let (Runs { count, len, stride }, inputs_each) = (tile.runs, 4 / size_of::<T>());
        // Everything is checked here, since short runs would spend most of their time on it.
        assert!(count > 0 && len >= inputs_each);
        let room = tile.values.len().checked_sub((count - 1) * stride + len);
        let last = tile.starts.iter().fold(0, |last, start| last.max(*start));
        assert!(Some(last) <= room);
        let rows = each(tile.starts, |start| tile.values.as_ptr().wrapping_add(start));
        let mut panels = each(panels, |weights| weights[..count * len / inputs_each].as_ptr());
        let (mut sums, mut lookahead) =
            ([[cast::<_, __m512>(Line::default()); ROWS]; PANELS], tile.lookahead);
        // SAFETY: `self` proves that the CPU has the features. Each panel has a line for every four
        // bytes of every run, and each row reaches to the end of the last run.
        unsafe {
            for run in 0..count {
                for step in 0..len / inputs_each {
                    for _ in 0..(PANELS * size_of::<W>()).div_ceil(size_of::<Line>()) {
                        _mm_prefetch::<_MM_HINT_T1>(lookahead.pass(1).cast());
                    }
                    let mut lines = [_mm512_setzero_ps(); PANELS];
                    for (line, weights) in lines.iter_mut().zip(&mut panels) {
                        *line = match is_f16 {
                            true => _mm512_cvtph_ps(_mm256_loadu_si256(weights.cast())),
                            false => _mm512_loadu_ps(weights.cast()),
                        };
                        *weights = weights.add(1);
                    }
                    for row in 0..ROWS {
                        let at = rows[row].add(run * stride + step * inputs_each);
                        let input = _mm512_set1_ps(at.cast::<f32>().read_unaligned());
                        for panel in 0..PANELS {
                            let (sum, line) = (sums[panel][row], lines[panel]);
                            sums[panel][row] = match is_int8 {
                                true => {
                                    cast(_mm512_dpbusd_epi32(cast(sum), cast(input), cast(line)))
                                }
                                false => _mm512_fmadd_ps(input, line, sum),
                            };
                        }
                    }
                }
            }
            let mut lines = [[Line::default(); ROWS]; PANELS];
            for panel in 0..PANELS {
                for row in 0..ROWS {
                    let sum = sums[panel][row];
                    lines[panel][row] =
                        cast(if is_int8 { _mm512_cvtepi32_ps(cast(sum)) } else { sum });
                }
            }
            lines
        }
    }
}
