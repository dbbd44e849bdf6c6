//! The times of evenly spaced rows, and whether they come fast enough for a model.

use super::Frame;
use crate::model::Model;
use crate::{Error, Result};

/// Passes 29.97 for 30.
const TOLERANCE: f64 = 0.002;

#[derive(Clone, Copy)]
pub struct RowTimes {
    first_s: f64,
    fps: f64,
    pub rows: u64,
}

fn shown(fps: f64) -> f64 {
    (fps * 1e3).round() / 1e3
}

pub fn require_rate(fps: f64, model: &Model) -> Result<()> {
    let needed = model.step_s().recip();
    if fps < needed * (1.0 - TOLERANCE) {
        let cause = format!("it has {} fps, but the model needs {}", shown(fps), shown(needed));
        return Err(Error::new(cause, "Extract features faster, or train a model at this rate"));
    }
    Ok(())
}

impl RowTimes {
    /// Rows with no stated rate are one a step.
    pub fn new(name: &str, first_s: f64, stated_fps: Option<f64>, model: &Model) -> Result<Self> {
        stated_fps
            .map_or(Ok(()), |fps| require_rate(fps, model))
            .map_err(|error| error.at(name))?;
        let needed = model.step_s().recip();
        let (is_faster, shown) = (|fps: f64| fps > needed * (1.0 + TOLERANCE), shown(needed));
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
        Frame { t_s: self.first_s + (self.rows - 1) as f64 / self.fps, features }
    }
}
