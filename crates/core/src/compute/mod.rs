//! This module decides where and how networks run. A `Compute` holds what the user asked for, and
//! resolves it to a device, a kernel and a number of threads.

mod accelerator;
mod backend;
mod device;
mod precision;

use std::num::NonZeroU16;

use forelook_kernels::{Kernel, Processor, kernels};

pub use self::accelerator::{Accelerator, NoAccelerator};
pub use self::backend::{Backend, Description};
pub use self::device::{Device, Target};
pub use self::precision::Precision;
use crate::error::Setting;
use crate::{Error, ErrorKind, Result};

/// Each worker holds its own copy of the weights.
const MAX_WORKERS: usize = 16;
/// An operation of some 20 µs cannot keep more threads busy.
const USUAL_MAX_TEAM: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum EncoderKind {
    /// Our own kernels run on the CPU, and libtorch runs on a GPU.
    #[default]
    Auto,
    /// Forelook's own SIMD kernels run the networks.
    Cpu,
    /// libtorch runs the networks.
    Torch,
}

/// What the user asked for.
#[derive(Clone, Debug)]
pub struct Compute {
    pub device: Device,
    pub encoder: EncoderKind,
    /// This names a kernel. If it is absent, the fastest that this CPU runs is used.
    pub kernel: Option<String>,
    pub precision: Precision,
    pub threads: Option<NonZeroU16>,
    /// This runs whatever our own kernels do not. By default there is none.
    pub accelerator: &'static dyn Accelerator,
}

impl Default for Compute {
    fn default() -> Self {
        Self {
            device: Device::Auto,
            encoder: EncoderKind::Auto,
            kernel: None,
            precision: Precision::F32,
            threads: None,
            accelerator: &NoAccelerator(needs_libtorch),
        }
    }
}

fn needs_libtorch(wanted: &str) -> Error {
    let cause = format!("{wanted} needs libtorch, which forelook-core does not have");
    Error::new(cause, "Use the `forelook` crate with its `torch` feature")
        .of_kind(ErrorKind::DeviceUnavailable)
}

/// What runs a network.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runtime {
    OwnKernels,
    Accelerator(Target),
}

impl Compute {
    pub fn runtime(&self) -> Result<Runtime> {
        let refuse =
            |cause, remedy, setting| Err(Error::new(cause, remedy).mended_by(setting).into_usage());
        let is_int8 = self.precision == Precision::Int8;
        match (self.encoder, self.device) {
            (EncoderKind::Cpu, Device::Auto | Device::Cpu) | (EncoderKind::Auto, Device::Cpu) => {
                Ok(Runtime::OwnKernels)
            }
            (EncoderKind::Cpu, _) => refuse(
                "the cpu encoder cannot run on a GPU",
                "Run on the CPU, or choose another encoder",
                Setting::Encoder,
            ),
            (EncoderKind::Auto, Device::Auto) if is_int8 => Ok(Runtime::OwnKernels),
            _ if is_int8 => refuse(
                "int8 runs only on Forelook's own CPU kernels",
                "Run on those, or choose f16",
                Setting::Precision,
            ),
            (kind, device) => Ok(match self.accelerator.find(device)? {
                Target::Cpu if kind == EncoderKind::Auto => Runtime::OwnKernels,
                target => Runtime::Accelerator(target),
            }),
        }
    }

    /// The threads that share one pass through a network on our own kernels.
    pub fn team_size(&self) -> usize {
        self.threads.map_or_else(|| cores().min(USUAL_MAX_TEAM), |asked| asked.get().into())
    }

    /// The kernel that was named, or the fastest.
    pub fn kernel(&self) -> Result<Kernel> {
        let Some(name) = &self.kernel else { return Ok(Kernel::fastest()) };
        kernels().into_iter().find(|kernel| kernel.name() == name).ok_or_else(|| {
            let names: Vec<_> = kernels().into_iter().map(Kernel::name).collect();
            let cause = format!("this CPU has no kernel `{name}`");
            Error::new(cause, format!("Use {}", names.join(" or "))).into_usage()
        })
    }

    pub fn processor(&self, threads: usize) -> Result<Processor> {
        Ok(Processor::new(self.kernel()?, threads)?)
    }

    /// How many encoders to run side by side, for work that can be divided.
    pub fn workers(&self) -> Result<usize> {
        Ok(match self.runtime()? {
            // The accelerator spreads over the cores by itself.
            Runtime::Accelerator(Target::Cpu) => 1,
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
