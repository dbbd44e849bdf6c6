//! This is the int8 format, which needs no calibration data.
//!
//! Weights and inputs are both rotated, 64 values at a time, by a Hadamard matrix with fixed random
//! signs. That leaves their products as they were, and spreads any outlier over its block. A last
//! block may have 32.
//!
//! An input is rounded to 7 bits, in steps that reach its row's largest size. An output's weights
//! are scaled so that no eight of them, times such inputs, can overflow 16 bits. AVX2 can then
//! widen its sums once in four steps, and not at each.

/// This many of one output's weights lie side by side in int8, as dot-product instructions take
/// them.
pub const QUAD: usize = 4;
pub const BLOCK: usize = 64;
pub const HALF_BLOCK: usize = BLOCK / 2;
/// An input's byte is this, plus its value in steps.
pub const ZERO_INPUT: f32 = 64.0;
/// An input's value is at most this many steps from zero.
pub const LARGEST_INPUT: f32 = 63.0;
/// The products of this many lines are added in 16 bits. Each sum takes one half of a quad from
/// each.
pub const GROUP_LINES: usize = 4;
/// This is `i16::MAX / 127`, less what rounding can add to eight weights.
const GROUP_BUDGET: f32 = 258.0 - 4.0;

pub const SIGNS: [f32; BLOCK] = {
    const BITS: u64 = 0x9e37_79b9_7f4a_7c15;
    let (mut signs, mut at) = ([1.0; BLOCK], 0);
    while at < BLOCK {
        signs[at] = if BITS >> at & 1 == 1 { -1.0 } else { 1.0 };
        at += 1;
    }
    signs
};

/// Multiplies by Sylvester's Hadamard matrix, which makes a block longer by the root of its size.
#[inline(always)]
pub fn hadamard<const SIZE: usize>(block: &mut [f32; SIZE]) {
    // Each round pairs neighbours, and its order brings the next round's pairs together.
    for _ in 0..SIZE.ilog2() {
        let before = *block;
        for (at, [a, b]) in before.as_chunks().0.iter().enumerate() {
            (block[at], block[at + SIZE / 2]) = (a + b, a - b);
        }
    }
}

/// Rotates and rounds one output's weights, [taps, channels], and gives their scale too.
pub fn weights(weights: &[f32], channels: usize) -> (Vec<i8>, f32) {
    fn rotate<const SIZE: usize>(block: &mut [f32; SIZE]) {
        block.iter_mut().zip(SIGNS).for_each(|(weight, sign)| *weight *= sign / SIZE as f32);
        hadamard(block);
    }
    let stored = channels.next_multiple_of(HALF_BLOCK);
    let mut rotated = vec![0.0; weights.len() / channels * stored];
    for (rotated, tap) in rotated.chunks_exact_mut(stored).zip(weights.chunks_exact(channels)) {
        rotated[..channels].copy_from_slice(tap);
        let (blocks, rest) = rotated.as_chunks_mut::<BLOCK>();
        blocks.iter_mut().for_each(rotate);
        rest.as_chunks_mut::<HALF_BLOCK>().0.iter_mut().for_each(rotate);
    }

    let groups = rotated.as_chunks::<QUAD>().0.as_chunks::<GROUP_LINES>().0;
    let heaviest = groups.iter().map(one_sided_sum).fold(0.0, f32::max);
    let scale = (heaviest / GROUP_BUDGET).max(largest(&rotated) / 127.0).max(f32::MIN_POSITIVE);
    let round = |weight: &f32| (weight / scale + 0.5f32.copysign(*weight)) as i8;
    (rotated.iter().map(round).collect(), scale)
}

/// The most that either half of a group sums to, over its positive or its negative weights alone.
fn one_sided_sum(group: &[[f32; QUAD]; GROUP_LINES]) -> f32 {
    let (mut sums, mut sizes) = ([0.0; QUAD], [0.0; QUAD]);
    for quad in group {
        (0..QUAD).for_each(|at| {
            (sums[at], sizes[at]) = (sums[at] + quad[at], sizes[at] + quad[at].abs())
        });
    }
    let half = |at: usize| 0.5 * (sizes[at] + sizes[at + 1] + (sums[at] + sums[at + 1]).abs());
    half(0).max(half(2))
}

pub fn largest(values: &[f32]) -> f32 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}
