//! From what the user asked for to the encoder, device and kernel that will run.

use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::Serialize;

use super::cpu::{self, CpuEncoder, Kernel};
use super::{Encoder, torch};
use crate::model::Weights;
use crate::{Error, Result};

/// Each holds its own copy of the weights.
const MAX_WORKERS: usize = 16;

/// Where the encoder runs. Parses from `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The first CUDA device if there is one, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The NVIDIA GPU with this index.
    Cuda(usize),
    /// An Apple GPU.
    Mps,
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let indexed = || name.strip_prefix("cuda:")?.parse().ok().map(Self::Cuda);
        match name {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            "mps" => Ok(Self::Mps),
            _ => indexed().ok_or_else(|| {
                Error::new(
                    format!("`{name}` is not a device"),
                    "Use auto, cpu, cuda, cuda:N or mps",
                )
            }),
        }
    }
}

/// A [`Device`] that is known to exist.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "torch"), allow(dead_code))]
pub enum Target {
    Cpu,
    Cuda(usize),
    Mps,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
            Self::Mps => f.write_str("mps"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum EncoderKind {
    /// `cpu` on the CPU, `torch` on a GPU
    #[default]
    Auto,
    /// Forelook's own SIMD kernels
    Cpu,
    /// libtorch
    Torch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    #[default]
    F32,
}

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub struct Compute {
    pub device: Device,
    pub encoder: EncoderKind,
    /// A kernel's name; the fastest that this CPU runs when absent.
    pub kernel: Option<String>,
    pub precision: Precision,
    pub threads: Option<NonZeroU16>,
}

/// An encoder ready to run, and the kernel that scores frames for it.
pub struct Backend {
    pub encoder: Box<dyn Encoder>,
    pub kernel: &'static dyn Kernel,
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

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { encoder, device, kernel, threads, .. } = self;
        let place = if *encoder == "cpu" { kernel } else { device.as_str() };
        let plural = if *threads == 1 { "" } else { "s" };
        write!(f, "{encoder} encoder ({place}, {threads} thread{plural})")
    }
}

impl Compute {
    pub fn backend(&self, weights: &Weights) -> Result<Backend> {
        let kernel = cpu::choose_kernel(self.kernel.as_deref())?;
        let target = self.target()?;
        let (name, threads, encoder): (_, _, Box<dyn Encoder>) =
            if target == Target::Cpu && self.encoder != EncoderKind::Torch {
                ("cpu", 1, Box::new(CpuEncoder::new(weights, kernel)?))
            } else {
                let threads = torch::thread_count(self.threads);
                ("torch", threads, torch::encoder(weights, target, threads)?)
            };
        let description = Description {
            encoder: name,
            device: target.to_string(),
            kernel: kernel.name(),
            precision: self.precision,
            threads,
        };
        Ok(Backend { encoder, kernel, description })
    }

    /// How many encoders to run side by side, for work that can be divided.
    pub fn workers(&self) -> Result<usize> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.threads.map_or_else(cores, |asked| asked.get().into());
        Ok(match (self.target()?, self.encoder) {
            // It spreads over the cores by itself.
            (Target::Cpu, EncoderKind::Torch) => 1,
            _ => threads.min(MAX_WORKERS),
        })
    }

    /// For commands where nothing but the encoder could use the threads.
    pub fn warn_of_idle_threads(&self, running: &Description) {
        if let Some(threads) =
            self.threads.filter(|asked| usize::from(asked.get()) > running.threads)
        {
            tracing::warn!("the cpu encoder runs a step on one thread, not {threads}");
        }
    }

    fn target(&self) -> Result<Target> {
        match (self.encoder, self.device) {
            (EncoderKind::Cpu, Device::Auto) | (_, Device::Cpu) => Ok(Target::Cpu),
            (EncoderKind::Cpu, _) => {
                let cause = "the cpu encoder cannot run on a GPU";
                Err(Error::new(cause, "Leave out --encoder or --device").into_usage())
            }
            (_, device) => torch::find(device),
        }
    }
}
