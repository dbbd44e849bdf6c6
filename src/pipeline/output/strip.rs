//! A strip keeps a stream's recent thumbnails, by the time of their step. Views use it to show the
//! pictures in a prediction's window.

use std::collections::VecDeque;

use forelook_core::WINDOW;

/// Pictures run some steps ahead of their predictions.
const KEPT: usize = 3 * WINDOW;

pub struct Strip<T> {
    pub step_s: f64,
    thumbnails: VecDeque<(f64, T)>,
}

impl<T> Strip<T> {
    pub fn new(step_s: f64) -> Self {
        Self { step_s, thumbnails: VecDeque::new() }
    }

    pub fn push(&mut self, t_s: f64, thumbnail: T) {
        self.thumbnails.drain(..self.thumbnails.len().saturating_sub(KEPT - 1));
        self.thumbnails.push_back((t_s, thumbnail));
    }

    /// Returns the thumbnails of the window that ends at `t_s`, oldest first.
    pub fn window(&self, t_s: f64, padded: [bool; WINDOW]) -> [Option<&T>; WINDOW] {
        std::array::from_fn(|position| {
            let wanted_s = t_s - (WINDOW - 1 - position) as f64 * self.step_s;
            let distance_s = |(t_s, _): &&(f64, T)| (t_s - wanted_s).abs();
            let nearest =
                self.thumbnails.iter().min_by(|a, b| distance_s(a).total_cmp(&distance_s(b)));
            nearest
                .filter(|entry| distance_s(entry) < self.step_s / 2.0 && !padded[position])
                .map(|(_, thumbnail)| thumbnail)
        })
    }
}
