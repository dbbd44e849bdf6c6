//! Flags that several commands share.

use std::num::NonZeroU16;

use clap::builder::TypedValueParser;
use clap::value_parser;

use crate::Result;
use crate::dashboard::Address;
use crate::encoder::{Compute, Device, EncoderKind, Precision};
use crate::pipeline::source::parse_rate;
use crate::run::Serving;
use crate::video::FrameSize;
use crate::video::backbone::{self, Backbone};

const MAX_THREADS: i64 = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct DeviceFlags {
    /// auto, cpu, cuda, cuda:N or mps
    #[arg(long, default_value = "auto")]
    pub device: Device,

    /// CPU threads for training and backbones, one a core by default. The cpu encoder uses one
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

#[derive(clap::Args)]
#[command(next_help_heading = "Videos")]
pub struct BackboneFlags {
    /// dinov2-small (the default), resnet18, resnet50, thumbnail, or a folder or file of weights
    #[arg(long, value_name = "NAME|PATH")]
    backbone: Option<String>,

    /// What frames are scaled to, in place of the backbone's usual size. Smaller is faster
    #[arg(long, value_name = "WxH")]
    frame_size: Option<FrameSize>,

    /// The rate of any video that is a folder of frames
    #[arg(long, value_parser = parse_rate)]
    pub fps: Option<f64>,
}

impl BackboneFlags {
    pub fn load(&self, device: &DeviceFlags) -> Result<Backbone> {
        let choice = self.backbone.as_deref().unwrap_or(backbone::DEFAULT);
        Backbone::load(choice, self.frame_size, &device.compute())
    }

    pub fn is_any_given(&self) -> bool {
        self.backbone.is_some() || self.frame_size.is_some() || self.fps.is_some()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Dashboard")]
pub struct ServingFlags {
    /// Serve the dashboard here, not at 127.0.0.1:8750. Any address but loopback needs a token,
    /// which is made up and printed unless FORELOOK_TOKEN gives one
    #[arg(long, value_name = "[IP:]PORT")]
    listen: Option<Address>,
}

impl ServingFlags {
    pub fn serving(&self, is_on: bool) -> Serving {
        // Not a flag, which every user of the machine could read.
        let token = std::env::var_os("FORELOOK_TOKEN").filter(|token| !token.is_empty());
        let token = token.map(|token| token.to_string_lossy().into_owned());
        Serving { is_on: is_on || self.listen.is_some(), address: self.listen, token }
    }
}
