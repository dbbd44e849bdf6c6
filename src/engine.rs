//! The engine that this crate offers to programs. It is the core's, with the two things that the
//! core leaves out: libtorch for GPUs, and downloading a backbone.

use std::fmt;
use std::path::Path;

use crate::{Device, Model, Options, Pixels, Prediction, Result, hub, torch};

/// Predicts for one stream of pictures or features, on the caller's thread.
///
/// It can be moved to another thread. On the CPU, pushing features allocates nothing. Each method
/// is described in full at [`forelook_core::Engine`].
pub struct Engine(forelook_core::Engine);

impl Engine {
    /// Prepares `model` to take features on `device`. A GPU that is named and absent is an error.
    pub fn new(model: &Model, device: Device) -> Result<Self> {
        let mut options = Options::default();
        options.device = device;
        Self::with_options(model, options)
    }

    /// Prepares `model` to take features as `options` say.
    pub fn with_options(model: &Model, options: Options) -> Result<Self> {
        let compute = options.compute(torch::ACCELERATOR);
        forelook_core::Engine::with(model, &compute, options.setup()).map(Self)
    }

    /// Prepares `model` to take pictures, through the backbone that it was trained with.
    ///
    /// `weights` is that backbone's file or folder. With none, a named backbone is downloaded on
    /// first use, and your own is looked for at the path that the model records.
    pub fn for_pictures(model: &Model, weights: Option<&Path>, options: Options) -> Result<Self> {
        let compute = options.compute(torch::ACCELERATOR);
        forelook_core::Engine::with_backbone(model, weights, &compute, options.setup(), hub::fetch)
            .map(Self)
    }

    /// Takes the features of the frame at `t_s` seconds, and predicts if it is a step's frame.
    pub fn push(&mut self, t_s: f64, features: &[f32]) -> Result<Option<&Prediction>> {
        self.0.push(t_s, features)
    }

    /// Takes the picture that was shot at `t_s` seconds, and predicts if it is a step's picture.
    pub fn push_picture(&mut self, t_s: f64, pixels: &Pixels) -> Result<Option<&Prediction>> {
        self.0.push_picture(t_s, pixels)
    }

    /// Says that `steps` steps were lost before the next frame, as when a camera reconnects.
    pub fn report_gap(&mut self, steps: u64) {
        self.0.report_gap(steps);
    }

    /// Forgets the stream, to start another.
    pub fn reset(&mut self) {
        self.0.reset();
    }

    /// Empties the model's memory of the stream, if it has one. The stream and its window go on.
    pub fn forget(&mut self) {
        self.0.forget();
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
