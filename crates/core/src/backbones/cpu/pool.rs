//! This is max and average pooling, over 3x3 windows of maps that are [height, width, channels].
//! Each line of the output is one task for the threads.

use std::ops::Range;

use forelook_kernels::{Extent, Processor, add};

use crate::backbones::design::Pool;

/// The extent of the output, or `None` if the input is too small.
pub fn output(pool: Pool, input: Extent) -> Option<Extent> {
    let overhang = if pool.rounds_up { pool.stride - 1 } else { 0 };
    let along = |size| {
        Some(usize::checked_sub(size + 2 * pool.padding + overhang, Pool::SIDE)? / pool.stride + 1)
    };
    Some(Extent { height: along(input.height)?, width: along(input.width)?, ..input })
}

pub fn apply(
    processor: &Processor,
    pool: Pool,
    (x, input): (&[f32], Extent),
    (y, output): (&mut [f32], Extent),
) {
    let channels = input.channels;
    processor.each(y.chunks_mut(output.width * channels).enumerate(), |(row, line)| {
        for (column, pooled) in line.chunks_mut(channels).enumerate() {
            pooled.fill(if pool.is_average { 0.0 } else { f32::NEG_INFINITY });
            for down in window(pool, row, input.height) {
                for across in window(pool, column, input.width) {
                    let pixel = &x[(down * input.width + across) * channels..];
                    if pool.is_average { add(pooled, pixel) } else { raise(pooled, pixel) }
                }
            }
            if pool.is_average {
                pooled.iter_mut().for_each(|sum| *sum *= (Pool::SIDE.pow(2) as f32).recip());
            }
        }
    });
}

fn window(pool: Pool, at: usize, size: usize) -> Range<usize> {
    let start = at * pool.stride;
    start.saturating_sub(pool.padding)..size.min(start + Pool::SIDE - pool.padding)
}

fn raise(tops: &mut [f32], values: &[f32]) {
    tops.iter_mut()
        .zip(values)
        .for_each(|(top, value)| *top = if *top > *value { *top } else { *value });
}
