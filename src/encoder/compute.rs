//! From what the user asked for to the device, kernel and threads that will run.

use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::cpu::{self, Processor};
use super::torch;
use crate::{Error, Result};

/// Each holds its own copy of the weights.
const MAX_WORKERS: usize = 16;
/// An operation of some 20 µs cannot keep more threads busy.
const USUAL_MAX_TEAM: usize = 8;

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

/// How weights are held and multiplied. Parses from `f32`, `f16` or `int8`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// As trained.
    #[default]
    F32,
    /// Weights of half the size, with all but the same results.
    F16,
    /// About twice as fast on a CPU, with slightly other results.
    Int8,
}

impl Precision {
    pub(crate) const ALL: [Self; 3] = [Self::F32, Self::F16, Self::Int8];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Int8 => "int8",
        }
    }

    /// That of the few layers that stay in floats.
    pub(crate) fn of_floats(self) -> Self {
        if self == Self::Int8 { Self::F16 } else { self }
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|precision| precision.name() == name);
        found.ok_or_else(|| {
            Error::new(format!("`{name}` is not a precision"), "Use f32, f16 or int8")
        })
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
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

/// What runs a network.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    OwnKernels,
    Torch(Target),
}

impl Compute {
    pub fn place(&self) -> Result<Place> {
        let refuse = |cause, remedy| Err(Error::new(cause, remedy).into_usage());
        let is_int8 = self.precision == Precision::Int8;
        match (self.encoder, self.device) {
            (EncoderKind::Cpu, Device::Auto | Device::Cpu) | (EncoderKind::Auto, Device::Cpu) => {
                Ok(Place::OwnKernels)
            }
            (EncoderKind::Cpu, _) => {
                refuse("the cpu encoder cannot run on a GPU", "Leave out --encoder or --device")
            }
            (EncoderKind::Auto, Device::Auto) if is_int8 => Ok(Place::OwnKernels),
            _ if is_int8 => refuse(
                "int8 runs only on Forelook's own CPU kernels",
                "Use --precision f16, or leave out --device and --encoder",
            ),
            (kind, device) => Ok(match torch::find(device)? {
                Target::Cpu if kind == EncoderKind::Auto => Place::OwnKernels,
                target => Place::Torch(target),
            }),
        }
    }

    /// The threads that share one pass through a network on our own kernels.
    pub fn team_size(&self) -> usize {
        self.threads.map_or_else(|| cores().min(USUAL_MAX_TEAM), |asked| asked.get().into())
    }

    pub fn processor(&self, threads: usize) -> Result<Processor> {
        Processor::new(cpu::choose_kernel(self.kernel.as_deref())?, threads)
    }

    /// How many encoders to run side by side, for work that can be divided.
    pub fn workers(&self) -> Result<usize> {
        Ok(match self.place()? {
            // It spreads over the cores by itself.
            Place::Torch(Target::Cpu) => 1,
            _ => self.threads.map_or_else(cores, |asked| asked.get().into()).min(MAX_WORKERS),
        })
    }

    /// What each of those [workers](Self::workers) gets.
    pub fn for_worker(&self) -> Self {
        let is_shared = self.encoder != EncoderKind::Torch;
        Self { threads: is_shared.then_some(NonZeroU16::MIN).or(self.threads), ..self.clone() }
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
