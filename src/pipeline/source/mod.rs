//! Where frames come from, and when they are due.

mod array;
mod pace;
mod piped;

use std::io::{BufReader, IsTerminal, stdin};
use std::path::Path;

pub use pace::{Pacer, Speed};
pub use piped::PipeFormat;

use super::Stream;
use crate::model::Model;
use crate::{Error, Result};

pub const STANDARD_INPUT: &str = "-";

pub trait Source: Send {
    /// Blocks until there is a frame. `None` is the end.
    fn next_frame(&mut self) -> Result<Option<Frame>>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// By the source's own clock.
    pub t_s: f64,
    pub features: Vec<f32>,
}

/// What the user said about the sources.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The rate of rows that carry no time of their own.
    pub fps: Option<f64>,
    /// When absent, a file plays in real time, and standard input as it comes.
    pub speed: Option<Speed>,
    pub is_live: bool,
    pub pipe_format: PipeFormat,
}

/// Opens `location`, and checks all that can be known of it against `model` before any frame.
pub fn open(location: &Path, model: &Model, settings: Settings) -> Result<Stream> {
    let Settings { fps, speed, is_live, pipe_format } = settings;
    if location != Path::new(STANDARD_INPUT) {
        let source = Box::new(array::ArraySource::open(location, model, fps)?);
        let name = location.display().to_string();
        return Ok(Stream { name, source, speed: speed.unwrap_or(Speed::Times(1.0)), is_live });
    }
    if stdin().is_terminal() && pipe_format == PipeFormat::F32 {
        let error = Error::new("standard input is a terminal", "Pipe float32 rows into it");
        return Err(error.into_usage());
    }
    let (input, dim) = (BufReader::new(stdin()), model.feature_dim());
    let source = match pipe_format {
        PipeFormat::F32 => {
            piped::raw_rows(input, dim, RowTimes::new(piped::NAME, 0.0, fps, model)?)
        }
        PipeFormat::Jsonl => {
            if fps.is_some() {
                tracing::warn!(
                    "{}: JSON Lines carry their own times, so --fps does not apply",
                    piped::NAME
                );
            }
            piped::json_lines(input, dim)
        }
    };
    Ok(Stream { name: piped::NAME.to_owned(), source, speed: speed.unwrap_or(Speed::Max), is_live })
}

/// The times of evenly spaced rows.
#[derive(Clone, Copy)]
struct RowTimes {
    first_s: f64,
    fps: f64,
    rows: u64,
}

impl RowTimes {
    /// Rows with no stated rate are one a step.
    fn new(name: &str, first_s: f64, stated_fps: Option<f64>, model: &Model) -> Result<Self> {
        // Passes 29.97 for 30.
        const TOLERANCE: f64 = 0.002;
        let needed = model.step_s().recip();
        let is_faster = |fps: f64| fps > needed * (1.0 + TOLERANCE);
        let shown = (needed * 1e3).round() / 1e3;
        match (stated_fps, model.metadata.training_fps) {
            (Some(fps), _) if fps < needed * (1.0 - TOLERANCE) => {
                let cause = format!("it has {fps} fps, but the model needs {shown}");
                return Err(Error::new(
                    cause,
                    "Extract features faster, or train a model at this rate",
                )
                .at(name));
            }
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

    fn stamp(&mut self, features: Vec<f32>) -> Frame {
        self.rows += 1;
        Frame { t_s: self.first_s + (self.rows - 1) as f64 / self.fps, features }
    }
}
