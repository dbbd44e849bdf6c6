//! Backbones: the networks that turn a picture into features.

mod cpu;
mod design;
mod download;
mod hub;
#[cfg(test)]
mod tests;
mod thumbnail;
#[cfg_attr(not(feature = "torch"), path = "torch_absent.rs")]
mod torch;
mod weights;

use std::path::{Path, PathBuf};

use parking_lot::FairMutex;

pub use hub::downloaded;

use self::weights::Weights;
use super::preprocess::Preprocessing;
use super::{FrameSize, Picture};
use crate::encoder::{Compute, Description};
use crate::model::{Extractor, Model, is_usable};
use crate::{Error, Result};

/// The most accurate for its time; see `docs/performance.md`.
pub const DEFAULT: &str = "dinov2-small";
pub const THUMBNAIL: &str = "thumbnail";
pub const WEIGHTS_FILE: &str = "model.safetensors";

/// Built for frames of one size.
trait Network: Send {
    /// From [frames, height, width, 3] to [frames, dim].
    fn forward(&mut self, inputs: &[f32]) -> Result<Vec<f32>>;
}

/// One copy serves every stream, a call at a time, in the order in which they ask.
pub struct Backbone {
    network: FairMutex<Box<dyn Network>>,
    preprocessing: Preprocessing,
    pub extractor: Extractor,
    pub dim: usize,
    /// Absent for the thumbnail, which computes next to nothing.
    pub compute: Option<Description>,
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
    pub fn of(model: &Model, choice: Option<&str>, compute: &Compute) -> Result<Self> {
        let backbone = Self::as_trained(model.metadata.extractor.as_ref(), choice, compute)?;
        model.require_width(backbone.dim).map_err(|error| error.at(&backbone.extractor.name))?;
        Ok(backbone)
    }

    /// As [`of`](Self::of), from what made some features.
    pub fn as_trained(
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
        backbone.extractor.require_same(trained).map_err(|error| error.at("--backbone"))?;
        Ok(backbone)
    }

    fn build(
        choice: &str,
        compute: &Compute,
        preprocessing: impl FnOnce(Preprocessing) -> Preprocessing,
    ) -> Result<Self> {
        if choice == THUMBNAIL {
            let preprocessing = preprocessing(thumbnail::PREPROCESSING);
            let extractor = Extractor {
                name: THUMBNAIL.to_owned(),
                preprocessing: None,
                weights_crc32: None,
                path: None,
            };
            return Self::tried(
                thumbnail::network(preprocessing.size),
                preprocessing,
                extractor,
                None,
            );
        }
        // Before any download.
        compute.place()?;
        let (name, path, file) = locate(choice)?;
        let build = || {
            let bytes = weights::read(&file)?;
            let weights_crc32 = Some(crc32fast::hash(&bytes));
            let (weights, usual) = Weights::parse(bytes)?;
            let preprocessing = preprocessing(usual);
            Ok((weights.network(preprocessing.size, compute)?, preprocessing, weights_crc32))
        };
        let ((network, running), preprocessing, weights_crc32) =
            build().map_err(|error: Error| error.in_file(&file))?;
        let extractor = Extractor { name, preprocessing: None, weights_crc32, path };
        Self::tried(network, preprocessing, extractor, Some(running))
    }

    /// Runs it once, which also warms it up, so that the first real frame does not pay for set-up.
    fn tried(
        mut network: Box<dyn Network>,
        preprocessing: Preprocessing,
        mut extractor: Extractor,
        compute: Option<Description>,
    ) -> Result<Self> {
        let (FrameSize { width, height }, name) = (preprocessing.size, &extractor.name);
        let grey = preprocessing.apply(&Picture::from_pixel(1, 1, [128; 3].into()))?;
        let probe = network.forward(&grey).map_err(|error| {
            let cause = format!("{name} cannot take {width}x{height} frames: {}", error.cause());
            Error::new(cause, "Give --frame-size the size that it expects")
        })?;
        if probe.is_empty() || !is_usable(&probe) {
            return Err(Error::new(
                format!("{name} gives no finite features"),
                "Check its weights",
            ));
        }
        extractor.preprocessing = Some(serde_json::to_value(preprocessing).map_err(Error::bug)?);
        Ok(Self {
            network: FairMutex::new(network),
            preprocessing,
            extractor,
            dim: probe.len(),
            compute,
        })
    }

    pub fn frame_size(&self) -> FrameSize {
        self.preprocessing.size
    }

    /// The network's input for one frame. Inputs laid end to end are a batch.
    pub fn prepare(&self, picture: &Picture) -> Result<Vec<f32>> {
        self.preprocessing.apply(picture)
    }

    /// `dim` values for each frame of the batch.
    pub fn features(&self, inputs: &[f32]) -> Result<Vec<f32>> {
        self.network.lock().forward(inputs)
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
