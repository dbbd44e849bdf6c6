//! `forelook bench`: timing the whole pipeline, and then one step alone.

#[cfg(feature = "benchmarks")]
pub mod cases;
mod feeds;
mod machine;
mod page;
mod report;
mod search;
mod step;
mod trial;

use std::sync::Arc;
use std::time::Duration;

pub use feeds::not_stored;
pub use report::Report;

use self::report::VideoFacts;
use self::search::Search;
use crate::Result;
use crate::encoder::Compute;
use crate::model::Model;
use crate::video::backbone::Backbone;
use crate::video::{CaptureSettings, Location};

pub struct Bench<'a> {
    pub model: &'a Model,
    pub model_name: String,
    pub compute: Compute,
    /// Random features when absent.
    pub video: Option<Video>,
    /// Steps on each stream.
    pub frames: u64,
    /// Steps a second on each stream. Back to back when absent.
    pub rate_hz: Option<f64>,
    pub batch_wait: Duration,
}

pub struct Video {
    pub location: Location,
    pub settings: CaptureSettings,
    pub backbone: Arc<Backbone>,
}

pub enum Streams {
    Exactly(usize),
    MostWithin { p99_ms: f64 },
}

impl Bench<'_> {
    pub fn run(&self, streams: &Streams) -> Result<Report> {
        let (trial, search) = match *streams {
            Streams::Exactly(count) => (trial::run(self, count)?, None),
            Streams::MostWithin { p99_ms } => {
                let (best, search) = Search::run(p99_ms, |count| trial::run(self, count))?;
                (best, Some(search))
            }
        };
        let steps = step::time(self)?;
        Ok(Report {
            version: env!("CARGO_PKG_VERSION"),
            model: self.model_name.clone(),
            parameters: self.model.shape().parameters(),
            shape: self.model.shape(),
            machine: machine::describe(),
            video: self.video.as_ref().map(VideoFacts::new),
            rate_hz: self.rate_hz,
            batch_wait_ms: self.batch_wait.as_millis(),
            step_ms: steps,
            step_floor_ms: step::floor_ms(self, &trial.compute)?,
            trial,
            search,
        })
    }
}
