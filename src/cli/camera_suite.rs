//! `eval` and `study` run the camera suite on a dataset that has its videos. This finds those, with
//! the backbone that made their features.

use std::sync::Arc;

use forelook_core::compute::Compute;
use forelook_core::features::Backbone;
use forelook_core::{ErrorKind, Model};

use super::data::DataFlag;
use super::flags::BackboneFlags;
use crate::corruption::Severity;
use crate::dataset::{ClipSet, Footage, VIDEOS_FOLDER};
use crate::evaluate::camera::{Played, Videos};
use crate::progress::Observer;
use crate::{Result, hub};

#[derive(clap::Args)]
pub struct CameraSuiteFlag {
    /// Leave out the camera suite, which plays a dataset's videos with faults in their pictures
    #[arg(long)]
    no_camera_suite: bool,
}

pub struct CameraSuite<'a> {
    pub flag: &'a CameraSuiteFlag,
    pub data: &'a DataFlag,
    pub backbone: &'a BackboneFlags,
    pub compute: &'a Compute,
}

impl CameraSuite<'_> {
    /// Plays the videos of `clips` through `model`'s backbone, if the dataset has them.
    ///
    /// The other figures need neither videos nor a backbone, so a failure here is only a warning.
    pub fn play<'a>(
        &self,
        model: &Model,
        clips: &'a ClipSet,
        severity_and_seed: (Severity, u64),
        observer: Observer,
    ) -> Result<Vec<Played<'a>>> {
        if self.flag.no_camera_suite || !self.data.path().join(VIDEOS_FOLDER).is_dir() {
            return Ok(Vec::new());
        }
        let play = || {
            let choice = self.backbone.backbone.as_deref();
            let backbone = Arc::new(Backbone::for_model(model, choice, self.compute, hub::fetch)?);
            let (footage, frames_fps) = (Footage::all(self.data.path())?, self.backbone.fps);
            Videos { footage, backbone, frames_fps }.play(clips, severity_and_seed, observer)
        };
        match play() {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                tracing::warn!("the camera suite is left out: {error}");
                Ok(Vec::new())
            }
            played => played,
        }
    }
}
