//! Rows of features in an array or a pipe carry no times. This file gives them evenly spaced ones,
//! from the stated rate or else from the model's step.

use forelook_core::Model;
use forelook_core::features::Frame;
use forelook_core::model::{RATE_TOLERANCE, rounded_rate};

use crate::Result;

#[derive(Clone, Copy)]
pub struct RowTimes {
    first_s: f64,
    fps: f64,
    pub rows: u64,
}

impl RowTimes {
    /// Rows with no stated rate are one a step.
    pub fn new(name: &str, first_s: f64, stated_fps: Option<f64>, model: &Model) -> Result<Self> {
        stated_fps.map_or(Ok(()), |fps| model.require_rate(fps)).map_err(|error| error.at(name))?;
        let needed = model.step_s().recip();
        let (is_faster, shown) =
            (|fps: f64| fps > needed * (1.0 + RATE_TOLERANCE), rounded_rate(needed));
        match (stated_fps, model.metadata.training_fps) {
            (Some(fps), _) if is_faster(fps) => {
                tracing::info!(
                    "{name}: it has {fps} fps and the model takes {shown}, so the rest are skipped."
                );
            }
            (None, Some(trained)) if is_faster(trained) => tracing::warn!(
                "{name}: it states no rate, so each row is taken as one step, at {shown} fps. If it has {trained} fps as the training features did, add --fps {trained}."
            ),
            _ => {}
        }
        Ok(Self { first_s, fps: stated_fps.unwrap_or(needed), rows: 0 })
    }

    pub fn stamp(&mut self, features: Vec<f32>) -> Frame {
        self.rows += 1;
        Frame::new(self.first_s + (self.rows - 1) as f64 / self.fps, features)
    }
}
