//! Corrupts the clips that a model trains on. The paper's augmentation, CA, also labels the frames
//! that it damaged, and the reliability scorer TRS learns from those labels. FrameDrop is the
//! simpler baseline that CA is compared with.

use forelook_core::WINDOW;
use forelook_core::random::Generator;
use rand::RngExt;

use super::operators::{add_noise, drawn_positions, moving_average, repeat_previous};

#[derive(Clone, Copy, Debug)]
pub struct Augmentation {
    /// This is the chance that a batch is corrupted at all.
    pub batch_rate: f64,
    /// This is the chance that a clip of a corrupted batch stays clean.
    pub clean_rate: f64,
    pub positions: usize,
    pub noise_sigma: f32,
    pub blur_width: usize,
}

impl Augmentation {
    /// Corrupts `batch` [clips, WINDOW, dim] in place, and says which positions it chose.
    pub fn apply(
        &self,
        batch: &mut [f32],
        dim: usize,
        random: &mut Generator,
    ) -> Vec<[bool; WINDOW]> {
        let is_corrupted = random.random_bool(self.batch_rate);
        let clips = batch.chunks_exact_mut(WINDOW * dim);
        clips
            .map(|clip| match is_corrupted && !random.random_bool(self.clean_rate) {
                true => self.corrupt(clip, dim, random),
                false => [false; WINDOW],
            })
            .collect()
    }

    fn corrupt(&self, clip: &mut [f32], dim: usize, random: &mut Generator) -> [bool; WINDOW] {
        // Averages are of clean frames, so that no position's damage spreads to another.
        let clean = clip.to_vec();
        let mut chosen = [false; WINDOW];
        for position in rand::seq::index::sample(random, WINDOW, self.positions) {
            chosen[position] = true;
            let frame = &mut clip[position * dim..][..dim];
            match random.random_range(0..3u8) {
                0 => add_noise(frame, self.noise_sigma, random),
                1 => frame.fill(0.0),
                _ => moving_average(&clean, position, self.blur_width, frame),
            }
        }
        chosen
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FrameDrop {
    /// This is the chance that a clip stays clean.
    pub clean_rate: f64,
    pub positions: usize,
}

impl FrameDrop {
    /// Repeats frames of `batch` [clips, WINDOW, dim] in place.
    pub fn apply(&self, batch: &mut [f32], dim: usize, random: &mut Generator) {
        for clip in batch.chunks_exact_mut(WINDOW * dim) {
            if !random.random_bool(self.clean_rate) {
                repeat_previous(clip, drawn_positions(self.positions, random));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use forelook_core::random::generator;
    use forelook_core::testing::{assert_close, gaussian};

    use super::*;

    const PAPER: Augmentation = Augmentation {
        batch_rate: 0.7,
        clean_rate: 0.15,
        positions: 3,
        noise_sigma: 0.5,
        blur_width: 3,
    };

    #[test]
    fn frame_drop_repeats_three_drawn_frames_in_seven_clips_of_ten() {
        let mut clips = vec![std::array::from_fn::<f32, WINDOW, _>(|at| at as f32); 10_000];
        let paper = FrameDrop { clean_rate: 0.3, positions: 3 };
        paper.apply(clips.as_flattened_mut(), 1, &mut generator(0, "drop"));
        let mut shares = [0.0; 4];
        for clip in &clips {
            let changed: Vec<_> = (0..WINDOW).filter(|&at| clip[at] != at as f32).collect();
            assert!(changed.iter().all(|&at| at > 0 && clip[at] == clip[at - 1]));
            shares[changed.len()] += 1e-4;
        }
        // Three draws in ten include the first position, which has nothing before it to take.
        assert_close(&shares, &[0.3, 0.0, 0.7 * 0.3, 0.7 * 0.7], 0.015);
    }

    #[test]
    fn labels_mark_exactly_the_changed_frames_at_the_papers_rates() {
        let (dim, clips, batches) = (4, 8, 4000);
        let clean = gaussian(0, "clips", clips * WINDOW * dim);
        let mut random = generator(0, "augment");
        let (mut corrupted, mut zeroed, mut averaged, mut clean_batches) = (0.0, 0.0, 0.0, 0.0);
        for _ in 0..batches {
            let mut batch = clean.clone();
            let labels = PAPER.apply(&mut batch, dim, &mut random);
            clean_batches += f32::from(batch == clean);
            for (index, frame) in batch.chunks(dim).enumerate() {
                assert_eq!(labels.as_flattened()[index], frame != &clean[index * dim..][..dim]);
                let (clip, mut average) = (&clean[index / WINDOW * WINDOW * dim..], [0.0; 4]);
                moving_average(&clip[..WINDOW * dim], index % WINDOW, 3, &mut average);
                zeroed += f32::from(frame == [0.0; 4]);
                averaged += f32::from(frame == average);
            }
            for count in labels.iter().map(|clip| clip.iter().filter(|&&chosen| chosen).count()) {
                assert!(count == 0 || count == 3);
                corrupted += f32::from(count == 3);
            }
        }
        let rates = [corrupted / (batches * clips) as f32, clean_batches / batches as f32];
        assert_close(&rates, &[0.595, 0.3], 0.02);
        assert_close(&[zeroed, averaged].map(|n| n / (3.0 * corrupted)), &[1.0 / 3.0; 2], 0.01);
    }
}
