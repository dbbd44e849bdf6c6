//! These are the inner loops for NEON, with the dot-product extension where the CPU has it.
//!
//! A tile is five rows by one panel of 16 outputs. Its sums take 20 of the 32 registers and a line
//! of weights takes four, so each line is loaded once for five rows.
//!
//! Three instructions are written out, since stable Rust has no intrinsic for them.

#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use super::portable::Portable;
use super::tile::{Sums, Tile, each};
use super::{Instructions, Kernel, implement_kernel};
use crate::packed::{ByteLine, HalfLine, Line};
use crate::quantise::QUAD;

/// The type is private, so the only way to get one is through [`detect`].
#[derive(Clone, Copy)]
struct Neon<const HAS_DOT: bool>;

pub fn detect() -> impl Iterator<Item = Kernel> {
    let has_dot = std::arch::is_aarch64_feature_detected!("dotprod");
    has_dot.then_some(Kernel(&Neon::<true>)).into_iter().chain([Kernel(&Neon::<false>)])
}

implement_kernel!(Neon<true>, "neon-dotprod", "neon,dotprod");
implement_kernel!(Neon<false>, "neon", "neon");

impl<const HAS_DOT: bool> Instructions for Neon<HAS_DOT> {
    #[inline(always)]
    fn mul_add(a: f32, b: f32, c: f32) -> f32 {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn mul_add_line(self, a: Line, b: Line, c: Line) -> Line {
        let [a, b, mut c]: [[float32x4_t; 4]; 3] = [cast(a), cast(b), cast(c)];
        for at in 0..4 {
            // SAFETY: every 64-bit Arm CPU has NEON.
            c[at] = unsafe { vfmaq_f32(c[at], a[at], b[at]) };
        }
        cast(c)
    }

    #[inline(always)]
    fn sum_f32<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[Line]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: every 64-bit Arm CPU has NEON.
        each(panels, |weights| unsafe { sum_floats(tile, weights, |line| cast(*line)) })
    }

    #[inline(always)]
    fn sum_f16<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[HalfLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        // SAFETY: every 64-bit Arm CPU has NEON.
        each(panels, |weights| unsafe {
            sum_floats(tile, weights, |line| cast::<_, [uint16x4_t; 4]>(*line).map(widen))
        })
    }

    #[inline(always)]
    fn sum_int8<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<u8, ROWS>,
        panels: [&[ByteLine]; PANELS],
    ) -> Sums<ROWS, PANELS> {
        if HAS_DOT {
            // SAFETY: a `Neon<true>` proves that the CPU has the dot product.
            each(panels, |weights| unsafe { sum_bytes(tile, weights) })
        } else {
            Portable.sum_int8(tile, panels)
        }
    }
}

#[target_feature(enable = "neon")]
fn sum_floats<W, const ROWS: usize>(
    tile: &Tile<f32, ROWS>,
    weights: &[W],
    load: impl Fn(&W) -> [float32x4_t; 4],
) -> [Line; ROWS] {
    let (mut sums, mut lookahead) = ([[vdupq_n_f32(0.0); 4]; ROWS], tile.lookahead);
    for run in 0..tile.runs.count {
        let (rows, weights) = tile.run(run, weights, 1);
        for (input, line) in weights.iter().enumerate() {
            if input % 2 == 0 {
                prefetch(lookahead.pass(2 * size_of::<W>() / size_of::<Line>()));
            }
            let quarters = load(line);
            for (sums, row) in sums.iter_mut().zip(&rows) {
                for (sum, quarter) in sums.iter_mut().zip(quarters) {
                    *sum = vfmaq_n_f32(*sum, quarter, row[input]);
                }
            }
        }
    }
    sums.map(cast)
}

/// Inputs have seven bits, so they are the same as signed bytes.
#[target_feature(enable = "neon,dotprod")]
fn sum_bytes<const ROWS: usize>(tile: &Tile<u8, ROWS>, weights: &[ByteLine]) -> [Line; ROWS] {
    let (mut sums, mut lookahead) = ([[vdupq_n_s32(0); 4]; ROWS], tile.lookahead);
    for run in 0..tile.runs.count {
        let (rows, weights) = tile.run(run, weights, QUAD);
        for (at, line) in weights.iter().enumerate() {
            prefetch(lookahead.pass(1));
            let quarters: [int8x16_t; 4] = cast(*line);
            for (sums, row) in sums.iter_mut().zip(&rows) {
                let quad = vdupq_n_s32(i32::from_le_bytes(row.as_chunks().0[at]));
                for (sum, quarter) in sums.iter_mut().zip(quarters) {
                    // SAFETY: it touches only these registers.
                    unsafe {
                        asm!(
                            "sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[0]",
                            inout(vreg) *sum, in(vreg) quarter, in(vreg) quad,
                            options(pure, nomem, nostack, preserves_flags),
                        );
                    }
                }
            }
        }
    }
    sums.map(|sums| cast(sums.map(|sum| vcvtq_f32_s32(sum))))
}

#[inline(always)]
fn widen(halves: uint16x4_t) -> float32x4_t {
    let floats;
    // SAFETY: it touches only these registers.
    unsafe {
        asm!(
            "fcvtl {0:v}.4s, {1:v}.4h", lateout(vreg) floats, in(vreg) halves,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    floats
}

#[inline(always)]
fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults, wherever it points.
    unsafe {
        asm!("prfm pldl2keep, [{0}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}
