//! What training, evaluation and live injection all build their corruptions from.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::model::WINDOW;
use crate::random::Generator;

/// Marks `count` different positions.
pub fn drawn_positions(count: usize, random: &mut Generator) -> [bool; WINDOW] {
    let drawn = rand::seq::index::sample(random, WINDOW, count);
    std::array::from_fn(|position| drawn.iter().any(|drawn| drawn == position))
}

/// Marks all but the first of `count` positions in a row, which never reach the last position.
pub fn frozen_positions(count: usize, random: &mut Generator) -> [bool; WINDOW] {
    let held = random.random_range(0..WINDOW - count);
    std::array::from_fn(|position| (held + 1..held + count).contains(&position))
}

/// Adds Gaussian noise of `sigma` times the frame's own root mean square.
pub fn add_noise(frame: &mut [f32], sigma: f32, random: &mut Generator) {
    let mean_square = frame.iter().map(|value| value * value).sum::<f32>() / frame.len() as f32;
    let scale = sigma * mean_square.sqrt();
    for value in frame {
        *value += scale * random.sample::<f32, _>(StandardNormal);
    }
}

/// Sets `frame` to the mean of the `width` frames of `clip` centred on `position`, with the
/// clip's first and last frames standing in beyond its ends.
pub fn moving_average(clip: &[f32], position: usize, width: usize, frame: &mut [f32]) {
    let dim = frame.len();
    let last = clip.len() / dim - 1;
    frame.fill(0.0);
    for offset in 0..width {
        let neighbour = (position + offset).saturating_sub(width / 2).min(last);
        for (mean, value) in frame.iter_mut().zip(&clip[neighbour * dim..]) {
            *mean += value / width as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::generator;
    use crate::testing::assert_close;

    #[test]
    fn the_average_repeats_the_edges() {
        let clip = [3.0, 30.0, 6.0, 60.0, 12.0, 120.0];
        for (position, expected) in [[4.0, 40.0], [7.0, 70.0], [10.0, 100.0]].iter().enumerate() {
            let mut frame = [f32::NAN; 2];
            moving_average(&clip, position, 3, &mut frame);
            assert_close(&frame, expected, 1e-6);
        }
    }

    #[test]
    fn noise_scales_with_the_frame() {
        let mut frame = vec![-8.0; 20_000];
        add_noise(&mut frame, 0.5, &mut generator(0, "noise"));
        let variance = frame.iter().map(|value| (value + 8.0).powi(2)).sum::<f32>() / 20_000.0;
        assert_close(&[variance.sqrt()], &[4.0], 0.02);
    }
}
