//! These are the groups of flags that several commands share. Each group also turns its flags into
//! the settings that the library takes. The doc comment of a flag is its text in `--help`.

use std::num::{NonZeroU8, NonZeroU16};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use forelook_core::backbones::{Grid, Readout};
use forelook_core::compute::{Compute, EncoderKind};
use forelook_core::features::{
    Backbone, DEFAULT_BACKBONE, FORMER_DEFAULT_BACKBONE, Fetch, Variant, repository,
};
use forelook_core::model::Extractor;
use forelook_core::picture::FrameSize;
use forelook_core::{Device, Precision};

use crate::corruption::{Condition, Severity};
use crate::dataset::{Manifest, Split};
use crate::pipeline::source::parse_rate;
use crate::recipe::Recipe;
use crate::train::Saving;
use crate::web::{Address, Serving};
use crate::{Error, Result, extract, hub, torch};

const MAX_THREADS: i64 = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct DeviceFlags {
    /// auto, cpu, cuda, cuda:N or mps
    #[arg(long, default_value = "auto")]
    pub device: Device,

    /// The most CPU threads that share the work; by default one a core, and up to 8 on one step
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_THREADS).try_map(NonZeroU16::try_from))]
    pub threads: Option<NonZeroU16>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct ComputeFlags {
    #[command(flatten)]
    device: DeviceFlags,

    /// What runs the encoder and the backbone
    #[arg(long, value_enum, default_value_t)]
    encoder: EncoderFlag,

    /// avx512, avx2, neon-dotprod, neon or portable; by default, the fastest that this CPU runs
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,

    /// The arithmetic of the encoder and the backbone. f16 halves the weights; int8 is about twice
    /// as fast on a CPU, with slightly other results
    #[arg(long, default_value_t, value_parser = precisions())]
    precision: Precision,
}

/// These are the values of `--encoder`. They mirror [`EncoderKind`], which knows nothing of clap.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum EncoderFlag {
    /// `cpu` on the CPU, `torch` on a GPU
    #[default]
    Auto,
    /// Forelook's own SIMD kernels
    Cpu,
    /// libtorch
    Torch,
}

impl From<EncoderFlag> for EncoderKind {
    fn from(flag: EncoderFlag) -> Self {
        match flag {
            EncoderFlag::Auto => Self::Auto,
            EncoderFlag::Cpu => Self::Cpu,
            EncoderFlag::Torch => Self::Torch,
        }
    }
}

/// The library's own types know nothing of clap, so that a new clap breaks no embedder.
fn precisions() -> impl TypedValueParser<Value = Precision> {
    PossibleValuesParser::new(Precision::ALL.map(Precision::name)).try_map(|name| name.parse())
}

impl DeviceFlags {
    pub fn compute(&self) -> Compute {
        Compute { device: self.device, threads: self.threads, ..torch::compute() }
    }
}

impl ComputeFlags {
    pub fn compute(&self) -> Compute {
        let (encoder, precision) = (self.encoder.into(), self.precision);
        Compute { encoder, precision, kernel: self.kernel.clone(), ..self.device.compute() }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct BatchFlag {
    /// How long a live stream's window may wait to share a batch with other streams'. Those that
    /// are already waiting always share one
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u16).range(..=1000))]
    batch_wait: u16,
}

impl BatchFlag {
    pub fn wait(&self) -> Duration {
        Duration::from_millis(self.batch_wait.into())
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Videos")]
pub struct BackboneFlags {
    /// mobilenetv4-conv-small, dinov2-small, resnet18, resnet50, thumbnail, or a folder or file of
    /// weights. By default the model's or the folder's own, and otherwise the first
    #[arg(long, value_name = "NAME|PATH")]
    pub backbone: Option<String>,

    /// What frames are scaled to, in place of the backbone's usual size. Smaller is faster
    #[arg(long, value_name = "WxH")]
    pub frame_size: Option<FrameSize>,

    /// Stop DINOv2 after this many of its blocks. Fewer are faster
    #[arg(long, value_name = "N")]
    pub blocks: Option<NonZeroU8>,

    /// Take as features the mean of each cell of this grid, such as 2x2, which keeps where things are
    #[arg(long, value_name = "COLUMNSxROWS")]
    pub pool: Option<Grid>,

    /// The rate of any video that is a folder of frames
    #[arg(long, value_parser = parse_rate)]
    pub fps: Option<f64>,
}

/// These flags change a backbone, so a trained model cannot take them.
pub const VARIANT_FLAGS: [&str; 3] = ["frame_size", "blocks", "pool"];

impl BackboneFlags {
    /// Loads the backbone that the flags name, or else `usual`.
    pub fn load(&self, usual: &str, compute: &Compute, fetch: Fetch) -> Result<Backbone> {
        Backbone::load(self.backbone.as_deref().unwrap_or(usual), self.variant(), compute, fetch)
    }

    /// Loads the backbone for a folder that has features from `own`, which stays unless the flags
    /// say otherwise.
    pub fn load_as(&self, own: &Extractor, compute: &Compute, fetch: Fetch) -> Result<Backbone> {
        if self.variant() != Variant::default() {
            return self.load(own.path.as_deref().unwrap_or(&own.name), compute, fetch);
        }
        Backbone::as_trained(Some(own), self.backbone.as_deref(), compute, fetch)
    }

    /// Loads the backbone for the videos in `data`, whose features will go to `out` or the cache.
    pub fn load_for(&self, data: &Path, out: Option<&Path>, compute: &Compute) -> Result<Backbone> {
        let own = Manifest::if_any(out.unwrap_or(data))?.and_then(|manifest| manifest.made_by());
        if let Some(own) = own.filter(|own| own.preprocessing.is_some() && self.backbone.is_none())
        {
            return self.load_as(&own, compute, hub::fetch);
        }
        let is_left_to_cache = self.backbone.is_none() && out.is_none();
        let cached = if is_left_to_cache { extract::cache::backbones_of(data) } else { Vec::new() };
        let is_cached = |name| cached.iter().any(|cached| Some(&cached[..]) == repository(name));
        if is_cached(FORMER_DEFAULT_BACKBONE) && !is_cached(DEFAULT_BACKBONE) {
            tracing::info!(
                "These videos have features from {FORMER_DEFAULT_BACKBONE}, so they keep it. For the faster default, give --backbone {DEFAULT_BACKBONE} once."
            );
            return self.load(FORMER_DEFAULT_BACKBONE, compute, hub::fetch);
        }
        self.load(DEFAULT_BACKBONE, compute, hub::fetch)
    }

    pub fn is_any_given(&self) -> bool {
        self.backbone.is_some() || self.variant() != Variant::default() || self.fps.is_some()
    }

    fn variant(&self) -> Variant {
        Variant { size: self.frame_size, readout: Readout { blocks: self.blocks, grid: self.pool } }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Dashboard")]
pub struct ServingFlags {
    /// Serve the dashboard here, not at 127.0.0.1:8750. Any address but loopback needs a token,
    /// which is made up and printed unless FORELOOK_TOKEN gives one
    #[arg(long, value_name = "[IP:]PORT")]
    listen: Option<Address>,

    /// Serve HTTPS, with a certificate that Forelook makes. `browser:` does so anywhere but on loopback
    #[arg(long)]
    https: bool,

    /// Serve HTTPS with this certificate, in PEM form
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,

    /// The certificate's private key, if it is in a file of its own
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
}

impl ServingFlags {
    pub fn serving(&self, is_on: bool) -> Serving {
        // The token is not a flag, because every user of the machine can read the arguments.
        let token = std::env::var_os("FORELOOK_TOKEN").filter(|token| !token.is_empty());
        let token = token.map(|token| token.to_string_lossy().into_owned());
        Serving {
            is_on: is_on || self.listen.is_some() || self.https || self.certificate.is_some(),
            address: self.listen,
            token,
            is_https: self.https,
            certificate: self.certificate.clone(),
            key: self.key.clone(),
        }
    }
}

#[derive(clap::Args)]
pub struct RecipeFlags {
    /// stream (the default), fit, paper, paper-small, ridge, egtea, ek100, epic-90-10, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    config: Option<String>,

    /// Change one key of the recipe; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl RecipeFlags {
    pub fn load(&self) -> Result<Recipe> {
        Recipe::load(self.config(), &self.set)
    }

    pub fn config(&self) -> &str {
        self.config.as_deref().unwrap_or(Recipe::DEFAULT)
    }

    /// In a build without libtorch, the default is the recipe that needs none.
    pub fn load_to_train(&self) -> Result<Recipe> {
        if cfg!(feature = "torch") || self.config.is_some() {
            return self.load();
        }
        let name = Recipe::WITHOUT_ENCODER;
        tracing::info!(
            "This build has no libtorch, so the recipe is `{name}`, which leaves out the learnt encoder."
        );
        Recipe::load(name, &self.set)
    }
}

#[derive(clap::Args)]
pub struct CheckpointFlag {
    /// Whole seconds between saves of an unfinished training, which the same command then resumes
    #[arg(long, value_name = "SECONDS", default_value_t = Saving::USUAL_INTERVAL.as_secs())]
    checkpoint_every: u64,
}

impl CheckpointFlag {
    pub fn every(&self) -> Duration {
        Duration::from_secs(self.checkpoint_every)
    }
}

#[derive(clap::Args)]
pub struct TrialFlags {
    /// train, val or test
    #[arg(long, default_value = "test")]
    pub split: Split,

    /// The corruptions' strength: low, medium or high
    #[arg(long, default_value = "high")]
    pub severity: Severity,

    /// Seeds the corruptions
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Leave out the corruptions
    #[arg(long)]
    clean_only: bool,
}

impl TrialFlags {
    pub fn conditions(&self) -> Vec<Condition> {
        if self.clean_only { vec![Condition::Clean] } else { Condition::all(&[self.severity]) }
    }
}

/// Refuses a second report, under `flag`, that would replace the one of `--json`.
pub fn require_apart_from_json(
    json: &Option<PathBuf>,
    flag: &str,
    other: &Option<PathBuf>,
) -> Result<()> {
    if json.is_some() && json == other {
        return Err(Error::new(format!("--json and {flag} name one file"), "Give each its own")
            .into_usage());
    }
    Ok(())
}
