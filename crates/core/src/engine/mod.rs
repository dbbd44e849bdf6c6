//! The engine turns features into predictions. It has no threads, clock or I/O, since time is an
//! argument.
//!
//! A [`Scorer`] owns one stream's state and hands out self-contained [`Snapshot`]s. An encoder and
//! the [`Decoder`] turn each into a [`Prediction`]. [`Engine`] runs the three in turn; the
//! pipeline gives each a thread.

#[cfg(test)]
mod camera_tests;
mod clips;
mod context;
mod decoder;
mod embedder;
mod familiarity;
mod lead;
mod memory;
#[cfg(test)]
mod memory_tests;
mod past;
#[cfg(test)]
mod picture_tests;
mod prediction;
mod scorer;
#[cfg(test)]
mod tests;

use std::num::NonZeroU16;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, slice};

pub use clips::{ClipEncoder, Encoded};
pub use context::context_logit;
pub use decoder::{Decoder, score_pairs};
pub use embedder::Embedder;
pub use lead::Lead;
pub use past::Past;
pub use prediction::{Action, Prediction, Reason, State, Wait, action_name};
pub use scorer::{Arrival, Outcome, Scorer, Setup, Snapshot, check_frame};

use crate::camera::Evidence;
use crate::compute::{Accelerator, Backend, Compute};
use crate::encoder::Logits;
use crate::features::{Backbone, Featurizer, Fetch, never_fetch};
use crate::picture::Pixels;
use crate::{Device, Error, ErrorKind, Model, Precision, Result};

/// How an [`Engine`] computes. Start from the default, and change what you need.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// A GPU that is named and absent is an error.
    pub device: Device,
    /// `Int8` runs on the CPU alone.
    pub precision: Precision,
    /// The most threads that share a step, the caller's included. The default is one.
    pub threads: NonZeroU16,
    /// Set this to use a model in a place that it was not trained in: no scene is then unfamiliar.
    pub any_scene: bool,
    /// Set this if the camera may stand still, though the model does not know it: no picture is
    /// then called frozen.
    pub tripod: bool,
    /// Set this to the share of announcements that must be right, such as 0.8, and each action that
    /// is worth saying comes once in [`Prediction::announcement`]. An engine is refused, as
    /// [`CannotAnnounce`](ErrorKind::CannotAnnounce), if its model cannot reach that precision.
    pub announce: Option<f64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: Device::Auto,
            precision: Precision::F32,
            threads: NonZeroU16::MIN,
            any_scene: false,
            tripod: false,
            announce: None,
        }
    }
}

impl Options {
    #[doc(hidden)]
    pub fn compute(self, accelerator: &'static dyn Accelerator) -> Compute {
        let Self { device, precision, threads, .. } = self;
        Compute { device, precision, threads: Some(threads), accelerator, ..Compute::default() }
    }

    #[doc(hidden)]
    pub fn setup(self) -> Setup {
        Setup { any_scene: self.any_scene, tripod: self.tripod, announce: self.announce }
    }
}

/// Predicts for one stream of pictures or features, on the caller's thread.
///
/// It can be moved to another thread. On the CPU, pushing features allocates nothing.
pub struct Engine {
    /// This is absent in an engine that takes only features.
    featurizer: Option<Featurizer>,
    scorer: Scorer,
    backend: Backend,
    decoder: Decoder,
    lead: Lead,
    snapshot: Snapshot,
    logits: Logits,
    prediction: Prediction,
}

impl Engine {
    /// Prepares `model` to take features on `device`. A GPU needs the `forelook` crate's engine.
    pub fn new(model: &Model, device: Device) -> Result<Self> {
        Self::with_options(model, Options { device, ..Options::default() })
    }

    /// Prepares `model` to take features as `options` say.
    pub fn with_options(model: &Model, options: Options) -> Result<Self> {
        Self::with(model, &options.compute(Compute::default().accelerator), options.setup())
    }

    /// Prepares `model` to take pictures, through the backbone that it was trained with.
    ///
    /// With no `weights`, those of a named backbone are looked for in the caches of `forelook` and of
    /// the Hugging Face libraries, and your own at the path that the model records. Otherwise
    /// `weights` is their file or folder. Nothing is downloaded.
    ///
    /// # Errors
    ///
    /// [`NoBackbone`](ErrorKind::NoBackbone) if the model was trained on features from elsewhere,
    /// [`BackboneMissing`](ErrorKind::BackboneMissing) if the weights are not found, and
    /// [`WrongExtractor`](ErrorKind::WrongExtractor) if they are not those that it was trained with.
    pub fn for_pictures(model: &Model, weights: Option<&Path>, options: Options) -> Result<Self> {
        let compute = options.compute(Compute::default().accelerator);
        Self::with_backbone(model, weights, &compute, options.setup(), never_fetch)
    }

    #[doc(hidden)]
    pub fn with_backbone(
        model: &Model,
        weights: Option<&Path>,
        compute: &Compute,
        setup: Setup,
        fetch: Fetch,
    ) -> Result<Self> {
        let mut engine = Self::with(model, compute, setup)?;
        engine.require_backbone(model, weights, compute, fetch).map(|()| engine)
    }

    /// Loads the backbone, unless the engine has it already.
    #[doc(hidden)]
    pub fn require_backbone(
        &mut self,
        model: &Model,
        weights: Option<&Path>,
        compute: &Compute,
        fetch: Fetch,
    ) -> Result<()> {
        if self.featurizer.is_some() {
            return Ok(());
        }
        let missing = |path: &Path| {
            Error::new("there are no weights there", "Check the path")
                .of_kind(ErrorKind::BackboneMissing)
                .in_file(path)
        };
        let choice = weights
            .map(|path| path.to_str().filter(|_| path.exists()).ok_or_else(|| missing(path)));
        let backbone = Backbone::for_model(model, choice.transpose()?, compute, fetch)?;
        self.featurizer = Some(Featurizer::new(Arc::new(backbone), model.step_s()));
        Ok(())
    }

    #[doc(hidden)]
    pub fn with(model: &Model, compute: &Compute, setup: Setup) -> Result<Self> {
        setup.announce.map(|precision| model.announcing(precision)).transpose()?;
        let backend = Backend::new(&model.weights, compute)?;
        let scorer = Scorer::new(Arc::new(Embedder::new(model, &backend)?), model, setup);
        Ok(Self {
            featurizer: None,
            snapshot: scorer.blank_snapshot(),
            scorer,
            backend,
            decoder: Decoder::new(model),
            lead: Lead::of(model),
            logits: Logits::new(model.shape()),
            prediction: Prediction::blank(),
        })
    }

    /// Takes the features of the frame at `t_s` seconds, and predicts if it is a step's frame.
    ///
    /// Frames may come at any rate: the one nearest each [step](Model::step_s) is used, and the
    /// rest give `None`. Steps that no frame came for are padded, as is a frame that holds NaN,
    /// infinity or a value beyond ±1e6. A wholly padded window gives `None`.
    ///
    /// # Errors
    ///
    /// [`FeatureWidth`](ErrorKind::FeatureWidth) if `features` is not [`Model::feature_dim`] long, and
    /// [`InvalidTime`](ErrorKind::InvalidTime) if `t_s` is no time in seconds. The stream is then as it was.
    pub fn push(&mut self, t_s: f64, features: &[f32]) -> Result<Option<&Prediction>> {
        self.push_frame(t_s, features, None)
    }

    /// Takes the picture that was shot at `t_s` seconds, and predicts if it is a step's picture.
    ///
    /// Push every picture, at any rate. Each [step](Model::step_s) takes the last one at or before
    /// it, as training and `forelook run` do, and its prediction carries the step's time. The rest
    /// give `None` at once, and their pixels are never read.
    /// If no picture came in time for a step, the first one after it stands in.
    ///
    /// # Errors
    ///
    /// [`NoBackbone`](ErrorKind::NoBackbone) unless the engine is from [`for_pictures`](Self::for_pictures),
    /// and [`InvalidTime`](ErrorKind::InvalidTime) if `t_s` is no time in seconds. The stream is then as it was.
    pub fn push_picture(&mut self, t_s: f64, pixels: &Pixels) -> Result<Option<&Prediction>> {
        let featurizer = self.featurizer.as_mut().ok_or_else(|| {
            Error::new("this engine takes only features", "Build it with `Engine::for_pictures`")
                .of_kind(ErrorKind::NoBackbone)
        })?;
        scorer::check_time(t_s)?;
        let Some(frame) = featurizer.push(t_s, pixels)? else { return Ok(None) };
        self.push_frame(frame.t_s, &frame.features, frame.evidence)
    }

    /// The score of every pair in the last prediction, as [verbs, nouns].
    #[doc(hidden)]
    pub fn scores(&self) -> &[f32] {
        self.decoder.scores()
    }

    /// Takes features with the evidence that was stored of their picture.
    #[doc(hidden)]
    pub fn push_frame(
        &mut self,
        t_s: f64,
        features: &[f32],
        evidence: Option<Evidence>,
    ) -> Result<Option<&Prediction>> {
        if self.scorer.push(t_s, features, evidence)?.outcome != Outcome::Ready {
            return Ok(None);
        }
        self.scorer.snapshot(&mut self.snapshot);
        self.backend.encoder.encode(&[&self.snapshot.window], slice::from_mut(&mut self.logits))?;
        self.decoder.decode(&self.snapshot, &self.logits, &mut self.lead, &mut self.prediction)?;
        Ok(Some(&self.prediction))
    }

    /// Says that `steps` steps were lost before the next frame, as when a camera reconnects.
    ///
    /// A gap that the next frame's time also shows is padded only once.
    pub fn report_gap(&mut self, steps: u64) {
        self.scorer.report_gap(steps);
    }

    /// Forgets the stream, to start another.
    pub fn reset(&mut self) {
        self.featurizer.iter_mut().for_each(Featurizer::reset);
        self.scorer.reset();
    }

    /// Empties the model's memory, its place in the task and its leading action, as when the wearer
    /// starts afresh. The stream and its window go on.
    pub fn forget(&mut self) {
        self.scorer.forget();
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("compute", &self.backend.description).finish_non_exhaustive()
    }
}
