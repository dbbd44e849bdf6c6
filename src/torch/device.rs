//! This module finds the devices that libtorch can use, and sets its threads. CUDA's libraries are
//! loaded only when a GPU is first looked for.

use std::cell::Cell;
use std::fmt::Display;
use std::num::NonZeroU16;
use std::sync::LazyLock;

use forelook_core::Device;
use forelook_core::compute::Target;
use forelook_core::error::Setting;

use crate::{Error, ErrorKind, Precision, Result};

/// Resolves `device`. One that was asked for by name and is absent is an error.
pub fn find(device: Device) -> Result<Target> {
    match device {
        Device::Auto => Ok(CUDA.or_cpu()),
        Device::Cpu => Ok(Target::Cpu),
        Device::Cuda(index) => CUDA.require(index),
        Device::Mps if tch::utils::has_mps() => Ok(Target::Mps),
        Device::Mps => {
            Err(unavailable("there is no Apple GPU", "Choose the CPU").mended_by(Setting::Device))
        }
        _ => Err(Error::bug(format!("libtorch is not set up for {device:?}"))),
    }
}

fn unavailable(cause: impl Display, remedy: &str) -> Error {
    Error::new(cause, remedy).of_kind(ErrorKind::DeviceUnavailable)
}

/// The type that libtorch holds weights of this precision in.
pub fn kind(precision: Precision) -> tch::Kind {
    if precision == Precision::F32 { tch::Kind::Float } else { tch::Kind::Half }
}

pub fn tch_device(target: Target) -> tch::Device {
    match target {
        Target::Cpu => tch::Device::Cpu,
        Target::Cuda(index) => tch::Device::Cuda(index),
        Target::Mps => tch::Device::Mps,
    }
}

enum Cuda {
    NoDriver,
    LibraryUnusable(String),
    Devices(usize),
}

static CUDA: LazyLock<Cuda> = LazyLock::new(|| {
    // A Mac's libtorch has no CUDA, and a machine without the driver need not load gigabytes.
    if !cfg!(target_os = "linux") || load("libcuda.so.1").is_err() {
        return Cuda::NoDriver;
    }
    // Nothing refers to this library's symbols, so the linker drops it and CUDA looks absent.
    // It must be loaded before libtorch first looks for its CUDA hooks.
    match load("libtorch_cuda.so") {
        Ok(()) => Cuda::Devices(tch::Cuda::device_count().try_into().unwrap_or(0)),
        Err(reason) => Cuda::LibraryUnusable(reason),
    }
});

impl Cuda {
    fn require(&self, index: usize) -> Result<Target> {
        let (cause, remedy) = match self {
            Self::Devices(count) if index < *count => return Ok(Target::Cuda(index)),
            Self::Devices(0) => (
                "CUDA finds no GPU that it can use".to_owned(),
                "Check CUDA_VISIBLE_DEVICES, and that `nvidia-smi` shows CUDA 13 or newer",
            ),
            Self::Devices(count) => (
                format!("there is no cuda:{index}: this machine has {count}, counted from 0"),
                "Use a lower index",
            ),
            Self::NoDriver => (
                "there is no CUDA device: no NVIDIA driver was found".to_owned(),
                "Install the driver, or choose the CPU",
            ),
            Self::LibraryUnusable(reason) => (
                format!("libtorch cannot use CUDA: {reason}"),
                "Rebuild with `make build CUDA=1`, or choose the CPU",
            ),
        };
        let error = unavailable(cause, remedy);
        Err(if matches!(self, Self::Devices(_)) { error } else { error.mended_by(Setting::Device) })
    }

    fn or_cpu(&self) -> Target {
        self.require(0).unwrap_or_else(|error| {
            if !matches!(self, Self::NoDriver) {
                tracing::warn!("using the CPU, since {error}");
            }
            Target::Cpu
        })
    }
}

#[allow(unsafe_code)]
fn load(library: &str) -> Result<(), String> {
    // SAFETY: loading runs the library's initialisers. Those of the driver and of libtorch only
    // register themselves, and the handle is leaked, so what they registered is never unloaded.
    let loaded = unsafe { libloading::Library::new(library) };
    loaded.map(std::mem::forget).map_err(|error| {
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
    })
}

/// The threads to compute with: as asked, or libtorch's default of one a core.
pub fn thread_count(asked: Option<NonZeroU16>) -> usize {
    asked.map_or_else(|| tch::get_num_threads().try_into().unwrap_or(1), |n| n.get().into())
}

/// OpenMP keeps its thread count for each calling thread, so each must set its own.
pub fn use_threads(count: usize) {
    thread_local!(static IN_USE: Cell<usize> = const { Cell::new(0) });
    if IN_USE.replace(count) != count {
        tch::set_num_threads(count as i32);
    }
}
