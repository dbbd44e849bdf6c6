//! Flags that several commands share.

use std::num::NonZeroU16;

use clap::builder::TypedValueParser;
use clap::value_parser;

use crate::encoder::{Compute, Device, EncoderKind, Precision};

const MAX_THREADS: i64 = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct DeviceFlags {
    /// auto, cpu, cuda, cuda:N or mps
    #[arg(long, default_value = "auto")]
    pub device: Device,

    /// CPU threads for libtorch, one a core by default. The cpu encoder uses one
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_THREADS).try_map(NonZeroU16::try_from))]
    pub threads: Option<NonZeroU16>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct ComputeFlags {
    #[command(flatten)]
    device: DeviceFlags,

    /// Which encoder runs the Transformer
    #[arg(long, value_enum, default_value_t)]
    encoder: EncoderKind,

    /// avx2 or portable; by default, the fastest that this CPU runs
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,

    /// The encoder's arithmetic
    #[arg(long, value_enum, default_value_t)]
    precision: Precision,
}

impl DeviceFlags {
    pub fn compute(&self) -> Compute {
        Compute { device: self.device, threads: self.threads, ..Compute::default() }
    }
}

impl ComputeFlags {
    pub fn compute(&self) -> Compute {
        let Self { encoder, precision, .. } = *self;
        Compute { encoder, precision, kernel: self.kernel.clone(), ..self.device.compute() }
    }
}

pub fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (1e-3..=1e6).contains(rate));
    rate.ok_or("give frames a second, from 0.001 to 1000000")
}
