//! A stream of a recording can stand in a dataset as a video. Its rows are the model's steps, and a
//! step that had no frame reads as NaN. Each step keeps what the recorded run knew of it.

use std::sync::Arc;

use forelook_core::Model;
use forelook_core::engine::{Setup, check_frame};
use forelook_core::features::Frame;
use forelook_core::steps::StepGrid;

use super::Manifest;
use crate::corruption::Fault;
use crate::{Error, Result};

/// Gaps count too, so this stops a clock that jumped from asking for endless rows.
const MAX_ROWS: u64 = 10_000_000;

pub struct RecordedFrame {
    pub frame: Frame,
    /// The frame completed a window, but the run was too slow to predict from it.
    pub is_skipped: bool,
    pub latency_ms: Option<f64>,
    /// The memory was emptied just before this frame.
    pub follows_reset: bool,
    /// This fault was being injected.
    pub fault: Option<Fault>,
}

pub struct RecordedSteps {
    frames: Arc<[RecordedFrame]>,
    /// These are the steps that had a frame, in order.
    steps: Vec<Step>,
    pub setup: Setup,
    dim: usize,
}

struct Step {
    row: usize,
    /// This is stream time, which goes on rising where the source's clock started again.
    t_s: f64,
    frame: usize,
    follows_reset: bool,
}

/// One step of a video, as a stream plays it.
#[derive(Clone, Copy)]
pub struct PlayedStep<'a> {
    pub row: usize,
    pub t_s: f64,
    /// The memory was emptied since the step before.
    pub follows_reset: bool,
    pub recorded: Option<&'a RecordedFrame>,
}

impl PlayedStep<'_> {
    pub fn is_skipped(&self) -> bool {
        self.recorded.is_some_and(|recorded| recorded.is_skipped)
    }
}

impl RecordedSteps {
    pub fn new(
        frames: Arc<[RecordedFrame]>,
        setup: Setup,
        model: &Model,
        manifest: &Manifest,
    ) -> Result<Self> {
        let (mut grid, dim) = (StepGrid::new(model.step_s()), model.feature_dim());
        let start_s = frames.first().map_or(0.0, |first| first.frame.t_s);
        let first_row = ((start_s - manifest.first_frame_s) * manifest.fps).round() as u64;
        let (mut steps, mut is_reset) = (Vec::new(), false);
        for (at, RecordedFrame { frame, follows_reset, .. }) in frames.iter().enumerate() {
            check_frame(frame.t_s, &frame.features, dim)?;
            is_reset |= follows_reset;
            let placement = grid.place(frame.t_s);
            let row = first_row.saturating_add(grid.steps_so_far() - 1);
            if row >= MAX_ROWS {
                let cause = format!("its times span over {MAX_ROWS} steps, at {} s", frame.t_s);
                return Err(Error::new(
                    cause,
                    "Record streams whose times are seconds on one clock",
                ));
            }
            if placement.is_step {
                let (row, follows_reset) = (row as usize, std::mem::take(&mut is_reset));
                steps.push(Step { row, t_s: placement.t_s, frame: at, follows_reset });
            }
        }
        Ok(Self { frames, steps, setup, dim })
    }

    pub fn rows(&self) -> usize {
        self.steps.last().map_or(0, |last| last.row + 1)
    }

    pub fn frame(&self, row: usize) -> Option<&Frame> {
        let at = self.steps.binary_search_by_key(&row, |step| step.row).ok()?;
        Some(&self.frames[self.steps[at].frame].frame)
    }

    pub fn features(&self, row: usize) -> Vec<f32> {
        self.frame(row).map_or_else(|| vec![f32::NAN; self.dim], |frame| frame.features.clone())
    }

    pub fn played(&self) -> Vec<PlayedStep<'_>> {
        let play = |&Step { row, t_s, frame, follows_reset }: &Step| PlayedStep {
            row,
            t_s,
            follows_reset,
            recorded: Some(&self.frames[frame]),
        };
        self.steps.iter().map(play).collect()
    }
}
