//! The settings of one `forelook teach` session. They are fixed before the page opens, so every
//! thread reads them without a lock.

use std::sync::Arc;

use forelook_core::compute::Compute;
use forelook_core::features::Backbone;

use super::folder::{Folder, MODEL_FILE};
use crate::dataset::Truth;
use crate::extract::Extraction;
use crate::recipe::Recipe;

pub struct Settings {
    /// The source's name, as messages give it.
    pub source: String,
    pub has_camera_page: bool,
    /// The actions that the source shows, if it is a drawn scene.
    pub truth: Option<Truth>,
    pub backbone: Arc<Backbone>,
    pub recipe: Recipe,
    pub compute: Compute,
    /// The frame rate of any folder of frames.
    pub fps: Option<f64>,
}

impl Settings {
    /// Gives a text that changes when the folder's model does, if it has one.
    pub fn model_stamp(&self, folder: &Folder) -> Option<String> {
        self.extraction().stamp(&folder.path().join(MODEL_FILE)).ok()
    }

    pub fn extraction(&self) -> Extraction<'_> {
        Extraction {
            backbone: &self.backbone,
            rate_hz: self.recipe.clips.step_s.recip(),
            frames_fps: self.fps,
            // With one frame at a time, a take or the live model never waits long for the backbone.
            batch_size: 1,
            workers: 1,
        }
    }
}
