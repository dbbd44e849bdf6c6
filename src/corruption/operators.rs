//! Provides the basic operations on features: choosing positions, repeating frames, adding noise
//! and averaging. Training, evaluation and live injection all build their corruptions from these.

use forelook_core::WINDOW;
use forelook_core::random::Generator;
use rand::RngExt;
use rand_distr::StandardNormal;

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

/// In rising order, each `chosen` frame of `clip` takes the value of the one before. The first
/// frame stays.
pub fn repeat_previous(clip: &mut [f32], chosen: [bool; WINDOW]) {
    let dim = clip.len() / WINDOW;
    for position in (1..WINDOW).filter(|&position| chosen[position]) {
        clip.copy_within((position - 1) * dim..position * dim, position * dim);
    }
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
    use forelook_core::random::generator;
    use forelook_core::testing::assert_close;

    use super::*;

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
    fn a_run_of_struck_frames_holds_the_last_good_one() {
        let mut clip: [f32; WINDOW] = std::array::from_fn(|at| at as f32);
        repeat_previous(&mut clip, [1, 0, 1, 1, 0, 0, 1, 0, 0, 1].map(|flag| flag == 1));
        assert_eq!(clip.map(|value| value as u8), [0, 1, 1, 1, 4, 5, 5, 7, 8, 8]);
    }

    #[test]
    fn noise_is_the_generators_draws_times_sigma_and_the_root_mean_square() {
        let mut frame = [1.0, -7.0];
        add_noise(&mut frame, 0.5, &mut generator(3, "noise"));
        let draws = forelook_core::random::gaussian(3, "noise", 2);
        assert_eq!(frame, [1.0 + 2.5 * draws[0], -7.0 + 2.5 * draws[1]]);
    }

    #[test]
    fn noise_scales_with_the_frame() {
        let mut frame = vec![-8.0; 20_000];
        add_noise(&mut frame, 0.5, &mut generator(0, "noise"));
        let variance = frame.iter().map(|value| (value + 8.0).powi(2)).sum::<f32>() / 20_000.0;
        assert_close(&[variance.sqrt()], &[4.0], 0.02);
    }
}
