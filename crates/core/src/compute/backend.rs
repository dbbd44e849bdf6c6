//! This builds networks where a `Compute` says: on our own kernels, or on its accelerator. Each
//! comes with a description of what really runs it, for reports.

use std::fmt;

use forelook_kernels::Processor;
use serde::Serialize;

use super::{Compute, Precision, Runtime, Target};
use crate::backbones::{self, BackboneWeights, Network};
use crate::encoder::{CpuEncoder, Encoder, Logits, Window};
use crate::model::Weights;
use crate::picture::Preprocessing;
use crate::{Result, WINDOW};

/// A smaller model's step is over before a second thread has woken.
const LEAST_SHARED_PARAMETERS: usize = 1_000_000;

pub struct Backend {
    pub encoder: Box<dyn Encoder>,
    pub processor: Processor,
    pub runtime: Runtime,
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
    pub fn new(
        runtime: Runtime,
        kernel: &'static str,
        precision: Precision,
        threads: usize,
    ) -> Self {
        let (encoder, target) = match runtime {
            Runtime::OwnKernels => ("cpu", Target::Cpu),
            Runtime::Accelerator(target) => ("torch", target),
        };
        Self { encoder, device: target.to_string(), kernel, precision, threads }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { encoder, device, kernel, precision, threads } = self;
        let hardware = if *encoder == "cpu" { kernel } else { device.as_str() };
        let plural = if *threads == 1 { "" } else { "s" };
        write!(f, "{encoder} ({hardware}, {precision}, {threads} thread{plural})")
    }
}

impl Backend {
    /// Runs the encoder once, so that the first real frame does not pay for set-up.
    pub fn new(weights: &Weights, compute: &Compute) -> Result<Self> {
        let (runtime, precision, shape) = (compute.runtime()?, compute.precision, weights.shape());
        let is_shared =
            runtime == Runtime::OwnKernels && shape.parameters() >= LEAST_SHARED_PARAMETERS;
        let team_size = if is_shared { compute.team_size() } else { 1 };
        let processor = compute.processor(team_size)?;
        let (threads, mut encoder): (_, Box<dyn Encoder>) = match runtime {
            Runtime::OwnKernels => (
                team_size,
                Box::new(CpuEncoder::new(weights, processor.clone(), precision.into())?),
            ),
            Runtime::Accelerator(target) => {
                let threads = compute.accelerator.thread_count(compute.threads);
                (threads, compute.accelerator.encoder(weights, target, precision, threads)?)
            }
        };
        let blank = Window { padded: [false; WINDOW], ..Window::new(shape, true) };
        encoder.encode(&[&blank], &mut [Logits::new(shape)])?;
        let description = Description::new(runtime, processor.kernel().name(), precision, threads);
        Ok(Self { encoder, processor, runtime, description })
    }
}

impl Compute {
    /// Builds a backbone for frames that `steps` prepare.
    pub fn backbone(
        &self,
        weights: &BackboneWeights,
        steps: &Preprocessing,
    ) -> Result<(Box<dyn Network>, Description)> {
        let kernel = self.kernel()?.name();
        let (runtime, mut precision) = (self.runtime()?, self.precision);
        let target = match (runtime, weights) {
            (Runtime::OwnKernels, BackboneWeights::Known(design)) => {
                let threads = self.team_size();
                let network = backbones::cpu::network(
                    design,
                    steps,
                    self.processor(threads)?,
                    precision.into(),
                )?;
                return Ok((network, Description::new(runtime, kernel, precision, threads)));
            }
            (Runtime::OwnKernels, BackboneWeights::Scripted(_)) => Target::Cpu,
            (Runtime::Accelerator(target), _) => target,
        };
        if matches!(weights, BackboneWeights::Scripted(_)) && precision != Precision::F32 {
            tracing::warn!(
                "a TorchScript backbone runs in f32, so {precision} is for the encoder alone"
            );
            precision = Precision::F32;
        }
        let threads = self.accelerator.thread_count(self.threads);
        let network = self.accelerator.backbone(weights, steps, target, precision, threads)?;
        Ok((network, Description::new(Runtime::Accelerator(target), kernel, precision, threads)))
    }
}
