//! This is the int8 format, which needs no calibration data.
//!
//! Weights and inputs are both rotated, 64 values at a time, by a Hadamard matrix with fixed random
//! signs. That leaves their products as they were, and spreads any outlier over its block.
//!
//! An input is rounded to 7 bits between its row's least and greatest values. An output's weights
//! are scaled so that no eight of them, times such inputs, can overflow 16 bits. AVX2 can then
//! widen its sums once in four steps, and not at each.

/// This many of one output's weights lie side by side in int8, as dot-product instructions take
/// them.
pub const QUAD: usize = 4;
pub const BLOCK: usize = 64;
pub const LARGEST_INPUT: f32 = 127.0;
/// The products of this many lines are added in 16 bits. Each sum takes one half of a quad from
/// each.
pub const GROUP_LINES: usize = 4;
/// This is `i16::MAX / 127`, less what rounding can add to eight weights.
const GROUP_BUDGET: f32 = 258.0 - 4.0;

/// Each sign is ±1/8, so that the rotation keeps a block's length.
pub const SIGNS: [f32; BLOCK] = {
    const BITS: u64 = 0x9e37_79b9_7f4a_7c15;
    let (mut signs, mut at) = ([0.125; BLOCK], 0);
    while at < BLOCK {
        signs[at] *= if BITS >> at & 1 == 1 { -1.0 } else { 1.0 };
        at += 1;
    }
    signs
};

/// The range of values that the bytes of some inputs stand for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub least: f32,
    pub greatest: f32,
}

impl Span {
    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// A byte `b` stands for `least + b × step`.
    #[inline(always)]
    pub fn step(self) -> f32 {
        // The floor keeps its reciprocal finite for a constant row.
        (self.greatest - self.least) * LARGEST_INPUT.recip() + 1e-30
    }
}

/// Multiplies by the signs, and then by Sylvester's Hadamard matrix.
#[inline(always)]
pub fn rotate_block(block: &mut [f32; BLOCK]) {
    let mut values: [f32; BLOCK] = std::array::from_fn(|at| block[at] * SIGNS[at]);
    // Each round pairs neighbours, and its order brings the next round's pairs together.
    for _ in 0..BLOCK.ilog2() {
        for (at, [a, b]) in values.as_chunks().0.iter().enumerate() {
            (block[at], block[at + BLOCK / 2]) = (a + b, a - b);
        }
        values = *block;
    }
}

/// Rotates and rounds one output's weights, [taps, channels], and gives their scale too.
pub fn weights(weights: &[f32], channels: usize) -> (Vec<i8>, f32) {
    let stored = channels.next_multiple_of(BLOCK);
    let mut rotated = vec![0.0; weights.len() / channels * stored];
    for (rotated, tap) in rotated.chunks_exact_mut(stored).zip(weights.chunks_exact(channels)) {
        rotated[..channels].copy_from_slice(tap);
    }
    rotated.as_chunks_mut().0.iter_mut().for_each(rotate_block);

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
