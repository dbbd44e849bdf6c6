//! Applies the suite's corruptions to a stream, one frame at a time. No frame may depend on a later
//! one, so blur and jitter use only earlier frames.

use std::collections::VecDeque;

use forelook_core::WINDOW;
use forelook_core::model::is_usable;
use forelook_core::random::{Generator, generator};
use rand::RngExt;

use super::fault::{Corruption, Fault, Kind, Severity};
use super::operators::{add_noise, drawn_positions, frozen_positions, moving_average};

/// Draws the positions to corrupt for a window's worth of steps at a time, so the rates are the
/// suite's.
pub struct CausalCorruptor {
    random: Generator,
    fault: Option<Fault>,
    /// This says which of the steps still to come in this round are to be corrupted.
    round: Vec<bool>,
    /// These are the newest frames, oldest first, with any noise but no other damage.
    past: VecDeque<Vec<f32>>,
    last_output: Vec<f32>,
}

impl CausalCorruptor {
    pub fn new(seed: u64) -> Self {
        let random = generator(seed, "injection");
        Self {
            random,
            fault: None,
            round: Vec::new(),
            past: VecDeque::new(),
            last_output: Vec::new(),
        }
    }

    /// Takes every step's frame, with a fault or not, since a fault may reach back before its start.
    pub fn apply(&mut self, fault: Option<Fault>, frame: &mut [f32]) {
        if std::mem::replace(&mut self.fault, fault) != fault {
            self.round.clear();
        }
        if !is_usable(frame) {
            return;
        }
        let active = match fault {
            Some(Fault { kind: Kind::Features(corruption), severity }) => {
                Some((corruption, severity))
            }
            _ => None,
        };
        if let Some((Corruption::Noise | Corruption::Combined, severity)) = active {
            add_noise(frame, severity.noise_sigma(), &mut self.random);
        }
        self.past.drain(..self.past.len().saturating_sub(WINDOW - 1));
        self.past.push_back(frame.to_vec());
        if let Some((corruption, severity)) = active {
            self.damage(corruption, severity, frame);
        }
        frame.clone_into(&mut self.last_output);
    }

    fn damage(&mut self, corruption: Corruption, severity: Severity, frame: &mut [f32]) {
        if matches!(corruption, Corruption::Blur | Corruption::Combined) {
            self.blur(severity.blur_width(), frame);
        }
        let is_chosen = self.is_next_chosen(corruption, severity.positions());
        let earlier = self.past.len() - 1;
        match corruption {
            Corruption::Mask | Corruption::Combined if is_chosen => frame.fill(0.0),
            Corruption::Drop | Corruption::Freeze if is_chosen && earlier > 0 => {
                frame.copy_from_slice(&self.last_output);
            }
            // This is half of a swap: the frame that would have moved earlier has not been taken
            // yet.
            Corruption::Jitter if is_chosen && earlier > 0 => {
                frame.copy_from_slice(&self.past[self.random.random_range(0..earlier)]);
            }
            _ => {}
        }
    }

    /// Applies the suite's centred average, delayed by half its width.
    fn blur(&self, width: usize, frame: &mut [f32]) {
        let back = |steps| &self.past[self.past.len().saturating_sub(steps)];
        let clip: Vec<f32> = (1..=width).rev().flat_map(back).copied().collect();
        moving_average(&clip, width / 2, width, frame);
    }

    fn is_next_chosen(&mut self, corruption: Corruption, count: usize) -> bool {
        if self.round.is_empty() {
            let draw =
                if corruption == Corruption::Freeze { frozen_positions } else { drawn_positions };
            self.round = draw(count, &mut self.random).into();
        }
        self.round.remove(0)
    }
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::assert_close;

    use super::*;

    /// Streams frames 1, 2, 3 and so on, of one value each, with the fault from the eleventh.
    fn corrupted(fault: &str) -> Vec<f32> {
        let mut corruptor = CausalCorruptor::new(0);
        let step = |number: u16| {
            let mut frame = [f32::from(number)];
            corruptor.apply((number > 10).then(|| fault.parse().unwrap()), &mut frame);
            assert!(number > 10 || frame == [f32::from(number)]);
            frame[0]
        };
        (1..=210).map(step).collect::<Vec<_>>().split_off(10)
    }

    #[test]
    fn each_round_strikes_the_suites_share_and_never_with_a_later_frame() {
        for (fault, struck) in
            [("mask", 6), ("mask:low", 2), ("drop:medium", 4), ("jitter", 6), ("freeze", 5)]
        {
            let pairs: Vec<_> = corrupted(fault).into_iter().zip(11u16..).collect();
            for round in pairs.chunks(WINDOW) {
                assert!(round.iter().all(|&(value, number)| value <= f32::from(number)));
                let changed = round.iter().filter(|&&(value, number)| value != f32::from(number));
                assert_eq!(changed.count(), struck, "{fault}");
            }
        }
    }

    #[test]
    fn each_kind_does_its_own_damage() {
        let count = |fault, test: fn(&[f32]) -> bool| {
            corrupted(fault).windows(2).filter(|pair| test(pair)).count()
        };
        assert_close(&corrupted("blur")[..2], &[8.0, 9.0], 1e-6);
        assert_eq!(count("freeze", |pair| pair[0] == pair[1]), 100);
        assert_eq!(count("drop", |pair| pair[1] < pair[0]), 0);
        assert!(count("jitter", |pair| pair[1] < pair[0]) > 50);
        assert!(count("noise", |pair| pair[1].fract() != 0.0) > 190);
        assert_eq!(corrupted("combined").iter().filter(|value| **value == 0.0).count(), 120);
    }

    #[test]
    fn a_lost_frame_stays_lost_and_spoils_no_other() {
        let (mut corruptor, blur) = (CausalCorruptor::new(0), "blur".parse().ok());
        let mut frames = [[1.0], [f32::NAN], [1.0]];
        frames.iter_mut().for_each(|frame| corruptor.apply(blur, frame));
        assert!(frames[1][0].is_nan());
        assert_close(&frames[2], &[1.0], 1e-6);
    }
}
