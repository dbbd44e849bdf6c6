//! This module is the work behind `forelook bench`. It times the whole pipeline with one or more
//! streams, then times one step alone, and puts both in a report.

#[cfg(feature = "benchmarks")]
pub mod cases;
mod comparison;
mod feeds;
mod load;
mod machine;
mod page;
mod report;
mod search;
mod step;
mod trial;

use std::sync::Arc;
use std::time::Duration;

pub use comparison::Comparison;
pub use feeds::not_stored;
use forelook_core::Model;
use forelook_core::compute::Compute;
use forelook_core::features::Backbone;
pub use report::Report;

use self::load::{Load, Ticks};
use self::report::VideoFacts;
use self::search::Search;
use crate::Result;
use crate::stop::Stop;
use crate::video::Location;

pub struct Bench<'a> {
    pub model: &'a Model,
    pub model_name: String,
    pub compute: Compute,
    /// Without a video, the streams are of random features.
    pub video: Option<Video>,
    /// The number of steps on each stream.
    pub frames: u64,
    /// The steps a second on each stream. Without a rate, steps run back to back.
    pub rate_hz: Option<f64>,
    pub batch_wait: Duration,
    /// This ends the benchmark early, with a report of what it has.
    pub stop: &'a Stop,
}

#[derive(Clone)]
pub struct Video {
    pub location: Location,
    /// The rate of a folder of frames.
    pub fps: Option<f64>,
    pub backbone: Arc<Backbone>,
}

pub enum Streams {
    Exactly(usize),
    MostWithin { p99_ms: f64 },
}

impl Bench<'_> {
    pub fn run(&self, streams: &Streams) -> Result<Report> {
        let start = Ticks::now();
        let (trial, search) = match *streams {
            Streams::Exactly(count) => (trial::run(self, count)?, None),
            Streams::MostWithin { p99_ms } => {
                let (best, search) =
                    Search::run(p99_ms, self.stop, |count| trial::run(self, count))?;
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
            load: Load::since(start),
            interrupted: self.stop.is_requested(),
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
