//! Defines the corruption suite, which every evaluation applies to whole clips. Its random draws
//! depend only on the seed and the clip, so every method sees the same damage.

use forelook_core::WINDOW;
use forelook_core::random::{Generator, generator};
use rand::RngExt;

use super::fault::{Corruption, Fault, Kind, Severity};
use super::operators::{
    add_noise, drawn_positions, frozen_positions, moving_average, repeat_previous,
};

/// Results record this version. It rises with any change to the operators, their draws or their
/// seeding.
pub const VERSION: u32 = 1;

/// AvgC, the mean accuracy under corruption, averages over these. Blur is reported apart.
pub const AVERAGED: [Corruption; 6] = {
    use Corruption::*;
    [Mask, Noise, Combined, Drop, Jitter, Freeze]
};

/// Every table lists the corruptions in this order.
pub const ALL: [Corruption; 7] = {
    use Corruption::*;
    [Mask, Noise, Combined, Drop, Jitter, Freeze, Blur]
};

/// These corruptions are made of the operators that CA trains on. The paper calibrates λ and
/// compares graphs on them.
pub const FAMILIAR: [Corruption; 3] = [Corruption::Mask, Corruption::Noise, Corruption::Combined];

/// Says whether clips are shown to a model clean, or under which corruption.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Clean,
    Corrupted(Corruption, Severity),
}

impl Condition {
    pub fn each(corruptions: &[Corruption], severity: Severity) -> Vec<Self> {
        corruptions.iter().map(|&corruption| Self::Corrupted(corruption, severity)).collect()
    }

    /// Gives the clean condition, and then every corruption at each of `severities`.
    pub fn all(severities: &[Severity]) -> Vec<Self> {
        let corrupted = severities.iter().flat_map(|&severity| Self::each(&ALL, severity));
        [Self::Clean].into_iter().chain(corrupted).collect()
    }

    /// The name leaves out the severity.
    pub fn name(self) -> &'static str {
        match self {
            Self::Clean => "clean",
            Self::Corrupted(corruption, _) => corruption.name(),
        }
    }

    /// Gives the fault that does the same to a stream.
    pub fn fault(self) -> Option<Fault> {
        let Self::Corrupted(corruption, severity) = self else { return None };
        Some(Fault { kind: Kind::Features(corruption), severity })
    }

    /// Corrupts `clip` [WINDOW, dim]. The draws depend only on the corruption and the other
    /// arguments, and on no model, batch or order.
    pub fn apply(self, clip: &mut [f32], seed: u64, video: &str, last_frame: usize) {
        let Self::Corrupted(corruption, severity) = self else { return };
        let purpose = format!("suite {} {video} {last_frame}", corruption.name());
        corrupt(corruption, severity, clip, &mut generator(seed, &purpose));
    }
}

fn corrupt(corruption: Corruption, severity: Severity, clip: &mut [f32], random: &mut Generator) {
    let (dim, count) = (clip.len() / WINDOW, severity.positions());
    match corruption {
        Corruption::Mask => {
            let frames = clip.chunks_mut(dim).zip(drawn_positions(count, random));
            frames.filter(|(_, is_chosen)| *is_chosen).for_each(|(frame, _)| frame.fill(0.0));
        }
        Corruption::Noise => {
            clip.chunks_mut(dim).for_each(|frame| add_noise(frame, severity.noise_sigma(), random));
        }
        Corruption::Blur => {
            let sharp = clip.to_vec();
            for (position, frame) in clip.chunks_mut(dim).enumerate() {
                moving_average(&sharp, position, severity.blur_width(), frame);
            }
        }
        Corruption::Combined => {
            for part in [Corruption::Noise, Corruption::Blur, Corruption::Mask] {
                corrupt(part, severity, clip, random);
            }
        }
        Corruption::Drop => repeat_previous(clip, drawn_positions(count, random)),
        Corruption::Freeze => repeat_previous(clip, frozen_positions(count, random)),
        Corruption::Jitter => {
            for _ in 0..count {
                let [a, b] = [(); 2].map(|()| random.random_range(0..WINDOW));
                (0..dim).for_each(|value| clip.swap(a * dim + value, b * dim + value));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use forelook_core::testing::assert_close;

    use super::*;

    const CLEAN: [f32; WINDOW] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0];

    /// Corrupts many clips, whose frames hold their own number twice.
    fn corrupted(corruption: Corruption, severity: Severity) -> Vec<Vec<f32>> {
        let clip = |last_frame| {
            let mut clip = CLEAN.map(|value| [value; 2]);
            Condition::Corrupted(corruption, severity).apply(
                clip.as_flattened_mut(),
                0,
                "a",
                last_frame,
            );
            let adds_noise = matches!(corruption, Corruption::Noise | Corruption::Combined);
            assert!(adds_noise || clip.iter().all(|frame| frame[0] == frame[1]));
            clip.map(|frame| frame[0]).to_vec()
        };
        (0..2000).map(clip).collect()
    }

    fn share_changed(clips: &[Vec<f32>]) -> [f32; WINDOW] {
        let changed =
            |position: usize| clips.iter().filter(|clip| clip[position] != CLEAN[position]).count();
        std::array::from_fn(|position| changed(position) as f32 / clips.len() as f32)
    }

    /// Published results rest on these draws. If this must change, so must `VERSION`.
    #[test]
    fn this_version_of_the_suite_always_draws_the_same() {
        let first = AVERAGED.map(|corruption| corrupted(corruption, Severity::High).remove(0));
        let expected = [
            [1.0, 0.0, 3.0, 0.0, 0.0, 0.0, 0.0, 8.0, 9.0, 0.0],
            [0.598, 3.256, 3.926, 3.429, 3.836, 13.704, 14.518, 8.429, 5.627, 4.018],
            [3.002, 0.0, 0.0, 6.777, 5.573, 0.0, 0.0, 10.279, 0.0, 0.0],
            [1.0, 2.0, 2.0, 2.0, 2.0, 6.0, 7.0, 7.0, 7.0, 10.0],
            [1.0, 7.0, 3.0, 4.0, 9.0, 6.0, 10.0, 8.0, 2.0, 5.0],
            [1.0, 2.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 9.0, 10.0],
        ];
        assert_eq!(VERSION, 1);
        assert_close(&first.concat(), expected.as_flattened(), 1e-3);
    }

    #[test]
    fn mask_zeroes_its_count_of_evenly_drawn_frames() {
        for (severity, count) in [(Severity::Low, 2), (Severity::Medium, 4), (Severity::High, 6)] {
            let clips = corrupted(Corruption::Mask, severity);
            for clip in &clips {
                let zeroed = clip.iter().filter(|value| **value == 0.0).count();
                let kept = clip.iter().zip(CLEAN).filter(|(value, clean)| *value == clean).count();
                assert_eq!((zeroed, kept), (count, WINDOW - count));
            }
            assert_close(&share_changed(&clips), &[count as f32 / 10.0; WINDOW], 0.04);
        }
    }

    #[test]
    fn drop_repeats_what_came_before_and_spares_the_first() {
        let clips = corrupted(Corruption::Drop, Severity::High);
        assert!(
            clips
                .iter()
                .all(|clip| (1..WINDOW).all(|at| clip[at] == CLEAN[at] || clip[at] == clip[at - 1]))
        );
        let expected: [f32; WINDOW] = std::array::from_fn(|at| if at == 0 { 0.0 } else { 0.6 });
        assert_close(&share_changed(&clips), &expected, 0.04);
    }

    #[test]
    fn freeze_holds_six_frames_from_one_of_the_first_four() {
        let whole = |clip: Vec<f32>| clip.into_iter().map(|value| value as u8).collect::<Vec<_>>();
        let seen: BTreeSet<_> =
            corrupted(Corruption::Freeze, Severity::High).into_iter().map(whole).collect();
        let expected = [
            [1, 1, 1, 1, 1, 1, 7, 8, 9, 10],
            [1, 2, 2, 2, 2, 2, 2, 8, 9, 10],
            [1, 2, 3, 3, 3, 3, 3, 3, 9, 10],
            [1, 2, 3, 4, 4, 4, 4, 4, 4, 10],
        ];
        assert_eq!(seen.into_iter().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn jitter_reorders_as_six_swaps_do() {
        let mut clips = corrupted(Corruption::Jitter, Severity::High);
        // A frame is at home after k swaps of n places with chance 1/n + (1 - 1/n) (1 - 2/n)^k.
        assert_close(&share_changed(&clips), &[0.9 - 0.9 * 0.8f32.powi(6); WINDOW], 0.04);
        clips.iter_mut().for_each(|clip| clip.sort_by(f32::total_cmp));
        assert!(clips.iter().all(|clip| *clip == CLEAN));
    }

    #[test]
    fn blur_and_noise_have_their_strengths_and_combined_masks_last() {
        let sums = [13.0, 17.0, 22.0, 28.0, 35.0, 42.0, 49.0, 55.0, 60.0, 64.0];
        assert_close(
            &corrupted(Corruption::Blur, Severity::High)[0],
            &sums.map(|sum| sum / 7.0),
            1e-5,
        );
        let spread = |clips: &[Vec<f32>], at: usize, mean: f32| {
            let kept: Vec<_> =
                clips.iter().map(|clip| clip[at]).filter(|value| *value != 0.0).collect();
            (kept.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / kept.len() as f32)
                .sqrt()
        };
        assert_close(
            &[spread(&corrupted(Corruption::Noise, Severity::Medium), 7, 8.0)],
            &[4.0],
            0.05,
        );

        let clips = corrupted(Corruption::Combined, Severity::High);
        assert!(clips.iter().all(|clip| clip.iter().filter(|value| **value == 0.0).count() == 6));
        // Blur takes the mean of the noise on frames 2 to 8, whose squares sum to 203.
        assert_close(&[spread(&clips, 4, 5.0)], &[203f32.sqrt() / 7.0], 0.08);
    }
}
