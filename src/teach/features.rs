//! The features of the folder's takes. This extracts them for a video that has none, and remembers
//! which videos could not be read, so that those are not tried over and over.

use std::collections::{BTreeSet, HashMap};
use std::slice;
use std::sync::Arc;

use forelook_core::camera::{Evidence, Judge};
use forelook_core::{Camera, ErrorKind};
use parking_lot::Mutex;

use super::folder::Folder;
use super::messages;
use super::settings::Settings;
use crate::array::MappedArray;
use crate::dataset::{self, Dataset, Footage, LABELS_FILE, PictureData, labels, loosely};
use crate::extract::Progress;
use crate::{Error, Result};

/// A take is warned of if its pictures are bad for this long, or for this share of it.
const BAD_TAKE_S: f64 = 2.0;
const BAD_TAKE_SHARE: f64 = 0.2;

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
                let failure = FailedExtraction { stamp, message: messages::for_page(&error) };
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

    /// Says what is wrong with the take's pictures, if enough of them are bad to record it again.
    pub fn warning_of(&self, take: &Footage) -> Option<String> {
        let path = dataset::features_path(self.folder.path(), &take.name);
        let features = self.are_whole(take).then(|| MappedArray::open(&path))?.ok()?;
        let pictures = PictureData::beside(&path, features.rows(), features.columns());
        bad_pictures(
            &pictures.and_then(|it| it.all_evidence()).ok()?,
            self.settings.recipe.clips.step_s,
        )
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

    /// Opens the folder as a dataset, if every take that has labels has its features too. Labels
    /// whose video is absent are left out.
    pub fn dataset(&self) -> Result<Dataset> {
        let (takes, path) = (self.folder.takes()?, self.folder.path().join(LABELS_FILE));
        let takes: HashMap<_, _> = takes.iter().map(|take| (loosely(&take.name), take)).collect();
        let is_empty = self.folder.labels()?.is_empty();
        let mut segments = if is_empty { Vec::new() } else { labels::read(&path)? };
        segments.retain(|segment| takes.contains_key(&loosely(&segment.video)));
        if segments.is_empty() {
            let remedy = "Label the actions of a few takes first";
            return Err(Error::new("no take has labels yet", remedy));
        }
        let labelled: BTreeSet<_> =
            segments.iter().map(|segment| loosely(&segment.video)).collect();
        labelled.iter().try_for_each(|name| self.require(takes[name]))?;
        Dataset::of_segments(segments, self.folder.path())
    }

    fn are_whole(&self, take: &Footage) -> bool {
        self.settings.extraction().is_done(take, self.folder.path())
    }
}

fn bad_pictures(evidence: &[Evidence], step_s: f64) -> Option<String> {
    // A take may be from a tripod, but one that is dark from end to end is still a bad take.
    let mut judge = Judge::of_training(evidence);
    judge.ignored.retain(|fault| *fault == Camera::Frozen);
    let count = |fault| evidence.iter().filter(|it| judge.verdict(it).camera == fault).count();
    let commonest = Camera::FAULTS.into_iter().max_by_key(|fault| count(*fault))?;
    let length_s = evidence.len() as f64 * step_s;
    let bad_s = length_s - count(Camera::Ok) as f64 * step_s;
    (bad_s > BAD_TAKE_S.min(BAD_TAKE_SHARE * length_s) && count(commonest) > 0)
        .then(|| format!("{} for {bad_s:.0} s of {length_s:.0}", commonest.message()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_take_is_warned_of_only_if_its_pictures_are_bad_for_long() {
        let warning = |covered_steps: usize, shake_px: f32| {
            let step = |at| Evidence {
                covered: f32::from(at < covered_steps),
                frozen: f32::from(shake_px == 0.0),
                shake_px,
                ..Evidence::default()
            };
            bad_pictures(&(0..80).map(step).collect::<Vec<_>>(), 0.25)
        };
        assert_eq!(warning(20, 1.0).as_deref(), Some("The lens is covered for 5 s of 20"));
        assert_eq!(warning(80, 1.0).as_deref(), Some("The lens is covered for 20 s of 20"));
        assert_eq!([warning(4, 1.0), warning(0, 0.0)], [None, None]);
    }
}
