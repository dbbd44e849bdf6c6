//! The features of the folder's takes. This extracts them for a video that has none, and remembers
//! which videos could not be read, so that those are not tried over and over.

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;

use forelook_core::ErrorKind;
use parking_lot::Mutex;

use super::folder::Folder;
use super::settings::Settings;
use crate::array::MappedArray;
use crate::dataset::{self, Dataset, Footage, Label, loosely};
use crate::extract::Progress;
use crate::{Error, Result};

pub struct TakeFeatures {
    settings: Arc<Settings>,
    folder: Arc<Folder>,
    /// The failures are kept by the name of their take.
    failures: Mutex<HashMap<String, FailedExtraction>>,
}

#[derive(Clone)]
struct FailedExtraction {
    /// The video's stamp when it failed. It is tried again once that changes.
    stamp: String,
    message: String,
}

impl TakeFeatures {
    pub fn new(settings: &Arc<Settings>, folder: &Arc<Folder>) -> Self {
        Self { settings: settings.clone(), folder: folder.clone(), failures: Mutex::default() }
    }

    /// A failure is logged and remembered. Only an interruption by `observe` is returned.
    pub fn extract(
        &self,
        take: &Footage,
        observe: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<()> {
        let extraction = self.settings.extraction();
        let stamp = extraction.stamp(&take.path).unwrap_or_default();
        let done = extraction.run(slice::from_ref(take), self.folder.path(), observe);
        match done.and_then(|mut done| done.failures.pop().map_or(Ok(()), Err)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                tracing::warn!("{error}");
                let failure = FailedExtraction { stamp, message: error.to_string() };
                self.failures.lock().insert(take.name.clone(), failure);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Says why the take's features could not be extracted, unless its video has changed since.
    pub fn failure_of(&self, take: &Footage) -> Option<String> {
        let FailedExtraction { stamp, message } = self.failures.lock().get(&take.name)?.clone();
        let now = self.settings.extraction().stamp(&take.path);
        now.is_ok_and(|now| now == stamp).then_some(message)
    }

    pub fn forget_failures(&self) {
        self.failures.lock().clear();
    }

    /// Gives the length of the take's features, once they are whole.
    pub fn length_s(&self, take: &Footage) -> Option<f64> {
        let path = dataset::features_path(self.folder.path(), &take.name);
        let features = self.are_whole(take).then(|| MappedArray::open(&path))?.ok()?;
        Some(features.rows() as f64 * self.settings.recipe.clips.step_s)
    }

    /// Fails unless the take's features are whole.
    pub fn require(&self, take: &Footage) -> Result<()> {
        match self.failure_of(take) {
            _ if self.are_whole(take) => Ok(()),
            Some(_) => {
                Err(Error::new(format!("`{}` could not be read", take.name), "Discard that take"))
            }
            None => Err(Error::new(
                format!("`{}` has no features yet", take.name),
                "Try again when it is ready",
            )),
        }
    }

    /// Opens the folder as a dataset, if every take that has `labels` has its features too.
    pub fn dataset(&self, labels: &[Label]) -> Result<Dataset> {
        if labels.is_empty() {
            return Err(Error::new(
                "no take has labels yet",
                "Label the actions of a few takes first",
            ));
        }
        let is_labelled = |take: &&Footage| {
            labels.iter().any(|label| loosely(&label.video) == loosely(&take.name))
        };
        self.folder.takes()?.iter().filter(is_labelled).try_for_each(|take| self.require(take))?;
        Dataset::open(self.folder.path())
    }

    fn are_whole(&self, take: &Footage) -> bool {
        self.settings.extraction().is_done(take, self.folder.path())
    }
}
