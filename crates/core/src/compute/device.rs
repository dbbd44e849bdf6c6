//! These are the devices that a network can run on. A `Device` is what the user asks for, and a
//! `Target` is one that was found on this machine.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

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
                .into_usage()
            }),
        }
    }
}

/// A [`Device`] that is known to exist.
#[derive(Clone, Copy, Debug, PartialEq)]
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
