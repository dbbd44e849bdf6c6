//! Backbones: the networks that turn a picture into features.

mod hub;
mod thumbnail;
#[cfg_attr(not(feature = "torch"), path = "torch_absent.rs")]
mod torch;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub use hub::downloaded;

use super::preprocess::Preprocessing;
use super::{FrameSize, Picture};
use crate::encoder::{self, Compute, Target};
use crate::model::{Extractor, is_usable};
use crate::{Error, Result};

/// The most accurate that keeps up on two cores with one of them busy; see `docs/performance.md`.
pub const DEFAULT: &str = "dinov2-small";
pub const THUMBNAIL: &str = "thumbnail";
pub const WEIGHTS_FILE: &str = "model.safetensors";

trait Network: Send {
    /// From [frames, height, width, 3] to [frames, dim].
    fn forward(&self, inputs: &[f32], size: FrameSize) -> Result<Vec<f32>>;
}

/// A network, and what its weights say about it.
struct Loaded {
    network: Box<dyn Network>,
    preprocessing: Preprocessing,
    weights_crc32: Option<u32>,
}

/// One copy serves every stream, a call at a time.
pub struct Backbone {
    network: Mutex<Box<dyn Network>>,
    preprocessing: Preprocessing,
    pub extractor: Extractor,
    pub dim: usize,
    pub target: Target,
}

impl Backbone {
    /// `choice` is a name, a folder or a file. `size` overrides the backbone's usual input size.
    pub fn load(choice: &str, size: Option<FrameSize>, compute: &Compute) -> Result<Self> {
        Self::build(choice, compute, |usual| Preprocessing {
            size: size.unwrap_or(usual.size),
            ..usual
        })
    }

    /// The backbone that made a model's training features. `choice` says where it has moved to.
    pub fn of(
        trained: Option<&Extractor>,
        choice: Option<&str>,
        compute: &Compute,
    ) -> Result<Self> {
        let Some((trained, steps)) = trained.and_then(|it| Some((it, it.preprocessing.as_ref()?)))
        else {
            let Some(choice) = choice else {
                return Err(Error::new(
                    "the model was trained on features from outside Forelook, so it cannot take video",
                    "Train it on videos, or name the same backbone with --backbone",
                ));
            };
            tracing::warn!("nothing in the model shows that its features came from {choice}.");
            return Self::load(choice, None, compute);
        };
        let steps = serde_json::from_value::<Preprocessing>(steps.clone()).ok();
        let steps = steps.filter(|steps| steps.size.is_valid()).ok_or_else(|| {
            Error::new("the model's preprocessing is unknown to this release", "Upgrade Forelook")
        })?;
        let usual = trained.path.as_deref().unwrap_or(&trained.name);
        if choice.is_none() && trained.path.as_ref().is_some_and(|path| !Path::new(path).exists()) {
            let cause = format!("the model's backbone is no longer at {usual}");
            return Err(Error::new(cause, "Say where it is with --backbone"));
        }
        let backbone = Self::build(choice.unwrap_or(usual), compute, |_| steps)?;
        backbone.extractor.require_same(trained).map(|()| backbone)
    }

    fn build(
        choice: &str,
        compute: &Compute,
        preprocessing: impl FnOnce(Preprocessing) -> Preprocessing,
    ) -> Result<Self> {
        let threads = encoder::torch::thread_count(compute.threads);
        let (name, path, target, loaded) = if choice == THUMBNAIL {
            (THUMBNAIL.to_owned(), None, Target::Cpu, thumbnail::load())
        } else {
            torch::check_available()?;
            let target = encoder::torch::find(compute.device)?;
            let (name, path, weights) = locate(choice)?;
            let loaded = torch::load(&weights, target, threads).map_err(|e| e.in_file(&weights))?;
            (name, path, target, loaded)
        };
        let Loaded { network, weights_crc32, preprocessing: usual } = loaded;
        let preprocessing = preprocessing(usual);

        // Also warms it up, so that the first real frame does not pay for set-up.
        let FrameSize { width, height } = preprocessing.size;
        let grey = preprocessing.apply(&Picture::from_pixel(1, 1, [128; 3].into()))?;
        let probe = network.forward(&grey, preprocessing.size).map_err(|error| {
            let cause = format!("{name} cannot take {width}x{height} frames: {}", error.cause());
            Error::new(cause, "Give --frame-size the size that it expects")
        })?;
        if probe.is_empty() || !is_usable(&probe) {
            return Err(Error::new(
                format!("{name} gives no finite features"),
                "Check its weights",
            ));
        }
        let steps = Some(serde_json::to_value(preprocessing).map_err(Error::bug)?);
        let extractor = Extractor { name, preprocessing: steps, weights_crc32, path };
        Ok(Self {
            network: Mutex::new(network),
            preprocessing,
            extractor,
            dim: probe.len(),
            target,
        })
    }

    /// The network's input for one frame. Inputs laid end to end are a batch.
    pub fn prepare(&self, picture: &Picture) -> Result<Vec<f32>> {
        self.preprocessing.apply(picture)
    }

    /// `dim` values for each frame of the batch.
    pub fn features(&self, inputs: &[f32]) -> Result<Vec<f32>> {
        let network = self.network.lock().unwrap_or_else(PoisonError::into_inner);
        network.forward(inputs, self.preprocessing.size)
    }
}

/// A backbone's name, its path if it is the user's own, and the file of its weights.
fn locate(choice: &str) -> Result<(String, Option<String>, PathBuf)> {
    if let Some(repository) = hub::repository(choice) {
        return Ok((repository.to_owned(), None, hub::fetch(repository)?));
    }
    let Ok(path) = Path::new(choice).canonicalize() else {
        let remedy = format!("Use {}, {THUMBNAIL}, or a folder or file of weights", hub::names());
        return Err(
            Error::new(format!("`{choice}` is no backbone, and no path"), remedy).into_usage()
        );
    };
    let name = Path::new(choice).file_name().or(path.file_name()).unwrap_or_default();
    let weights = if path.is_dir() { path.join(WEIGHTS_FILE) } else { path.clone() };
    Ok((name.display().to_string(), Some(path.display().to_string()), weights))
}
