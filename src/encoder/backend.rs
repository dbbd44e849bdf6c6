//! An encoder ready to run, with what scores frames for it.

use std::fmt;

use serde::Serialize;

use super::cpu::{CpuEncoder, Processor};
use super::{Compute, Encoder, Logits, Place, Precision, Target, Window, torch};
use crate::Result;
use crate::model::{WINDOW, Weights};

/// A smaller model's step is over before a second thread has woken.
const LEAST_SHARED_PARAMETERS: usize = 1_000_000;

pub struct Backend {
    pub encoder: Box<dyn Encoder>,
    pub processor: Processor,
    pub place: Place,
    pub description: Description,
}

/// What actually runs, as reports state it.
#[derive(Clone, Debug, Serialize)]
pub struct Description {
    pub encoder: &'static str,
    pub device: String,
    pub kernel: &'static str,
    pub precision: Precision,
    pub threads: usize,
}

impl Description {
    pub fn new(place: Place, kernel: &'static str, precision: Precision, threads: usize) -> Self {
        let (encoder, target) = match place {
            Place::OwnKernels => ("cpu", Target::Cpu),
            Place::Torch(target) => ("torch", target),
        };
        Self { encoder, device: target.to_string(), kernel, precision, threads }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { encoder, device, kernel, precision, threads } = self;
        let place = if *encoder == "cpu" { kernel } else { device.as_str() };
        let plural = if *threads == 1 { "" } else { "s" };
        write!(f, "{encoder} ({place}, {precision}, {threads} thread{plural})")
    }
}

impl Backend {
    /// Runs the encoder once, so that the first real frame does not pay for set-up.
    pub fn new(weights: &Weights, compute: &Compute) -> Result<Self> {
        let (place, precision, shape) = (compute.place()?, compute.precision, weights.shape());
        let is_shared = place == Place::OwnKernels && shape.parameters() >= LEAST_SHARED_PARAMETERS;
        let team_size = if is_shared { compute.team_size() } else { 1 };
        let processor = compute.processor(team_size)?;
        let (threads, mut encoder): (_, Box<dyn Encoder>) = match place {
            Place::OwnKernels => {
                (team_size, Box::new(CpuEncoder::new(weights, processor.clone(), precision)?))
            }
            Place::Torch(target) => {
                let threads = torch::thread_count(compute.threads);
                (threads, torch::encoder(weights, target, precision, threads)?)
            }
        };
        let blank = Window { padded: [false; WINDOW], ..Window::new(shape, true) };
        encoder.encode(&[&blank], &mut [Logits::new(shape)])?;
        let description = Description::new(place, processor.kernel().name(), precision, threads);
        Ok(Self { encoder, processor, place, description })
    }
}
