//! One stream's state: the ring of its newest frames, each scored as it arrives.

use std::sync::Arc;

use ringbuf::LocalRb;
use ringbuf::storage::Heap;

use super::Embedder;
use super::steps::{Placement, StepGrid};
use crate::encoder::Window;
use crate::encoder::cpu::add;
use crate::model::{Shape, WINDOW, is_usable};
use crate::{Error, Result};

/// Past this, an f64 no longer holds a time to the millisecond.
const MAX_TIME_S: f64 = 1e12;

pub struct Scorer {
    embedder: Arc<Embedder>,
    grid: StepGrid,
    /// Always full, oldest first.
    ring: LocalRb<Heap<Slot>>,
    newest_t_s: f64,
}

struct Slot {
    projection: Vec<f32>,
    /// At each position that the frame will pass through.
    suppression: [f32; WINDOW],
    padded: bool,
}

/// What became of a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    pub placement: Placement,
    /// The frame was a step's, but its values were unusable and it was padded.
    pub was_unusable: bool,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The window moved on, and can be predicted from.
    Ready,
    BetweenSteps,
    /// The window moved on, and holds nothing but padding.
    EmptyWindow,
}

/// All that one prediction needs, so it can be skipped or sent elsewhere at no cost to the stream.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub t_s: f64,
    pub is_warming: bool,
    pub window: Window,
}

impl Snapshot {
    pub fn new(shape: Shape) -> Self {
        Self { t_s: 0.0, is_warming: true, window: Window::new(shape) }
    }
}

impl Scorer {
    pub fn new(embedder: Arc<Embedder>, step_s: f64) -> Self {
        let mut ring = LocalRb::new(WINDOW);
        ring.push_iter(
            std::iter::repeat_with(|| Slot {
                projection: vec![0.0; embedder.shape().width],
                suppression: [1.0; WINDOW],
                padded: true,
            })
            .take(WINDOW),
        );
        Self { embedder, grid: StepGrid::new(step_s), ring, newest_t_s: 0.0 }
    }

    pub fn shape(&self) -> Shape {
        self.embedder.shape()
    }

    pub fn step_s(&self) -> f64 {
        self.grid.step_s
    }

    pub fn push(&mut self, t_s: f64, features: &[f32]) -> Result<Arrival> {
        let placement = self.place(t_s, features)?;
        Ok(self.admit(placement, features))
    }

    /// The first half of a push. A step's features may be changed before they are admitted.
    pub fn place(&mut self, t_s: f64, features: &[f32]) -> Result<Placement> {
        check_frame(t_s, features, self.shape().dim).map(|()| self.grid.place(t_s))
    }

    pub fn admit(&mut self, placement: Placement, features: &[f32]) -> Arrival {
        if !placement.is_step {
            return Arrival { placement, was_unusable: false, outcome: Outcome::BetweenSteps };
        }
        for _ in 0..placement.missed_steps.min(WINDOW as u64) {
            self.advance(None);
        }
        let usable = is_usable(features).then_some(features);
        self.advance(usable);
        self.newest_t_s = placement.t_s;
        let is_empty = self.ring.iter().all(|slot| slot.padded);
        let outcome = if is_empty { Outcome::EmptyWindow } else { Outcome::Ready };
        Arrival { placement, was_unusable: usable.is_none(), outcome }
    }

    pub fn report_gap(&mut self, steps: u64) {
        self.grid.report_gap(steps);
    }

    pub fn reset(&mut self) {
        self.grid.reset();
        (0..WINDOW).for_each(|_| self.advance(None));
    }

    pub fn snapshot(&mut self, snapshot: &mut Snapshot) {
        snapshot.t_s = self.newest_t_s;
        snapshot.is_warming = self.grid.steps_so_far() < WINDOW as u64;
        let Window { tokens, suppression, padded } = &mut snapshot.window;
        tokens.copy_from_slice(self.embedder.positions());
        let tokens = tokens.chunks_exact_mut(self.embedder.shape().width);
        for (position, (slot, token)) in self.ring.iter().zip(tokens).enumerate() {
            add(token, &slot.projection);
            suppression[position] = slot.suppression[position];
            padded[position] = slot.padded;
        }
    }

    /// Reuses the oldest slot for the newest frame, or for padding.
    fn advance(&mut self, features: Option<&[f32]>) {
        let Some(mut slot) = self.ring.try_pop() else { return };
        slot.padded = features.is_none();
        if let Some(features) = features {
            self.embedder.project(features, &mut slot.projection);
            slot.suppression = self.embedder.score(&slot.projection);
        } else {
            slot.projection.fill(0.0);
            slot.suppression = [1.0; WINDOW];
        }
        self.ring.push_overwrite(slot);
    }
}

/// Refuses what no window could take. Unusable values are another matter: they are padded.
pub fn check_frame(t_s: f64, features: &[f32], dim: usize) -> Result<()> {
    if features.len() != dim {
        let cause = format!("a frame has {} values, but the model has {dim}", features.len());
        return Err(Error::new(cause, "Use features from the model's own extractor"));
    }
    if !(-MAX_TIME_S..=MAX_TIME_S).contains(&t_s) {
        return Err(Error::new(format!("a frame's time is {t_s:e}"), "Give times in seconds"));
    }
    Ok(())
}
