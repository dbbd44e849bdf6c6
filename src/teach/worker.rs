//! The long work, a job at a time: features for any video that lacks them, and training.

use std::collections::HashMap;
use std::num::NonZeroU16;
use std::slice;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use super::folder::MODEL_FILE;
use super::lesson::Lesson;
use super::{Studio, library};
use crate::dataset::{self, Dataset, Footage, Label, loosely};
use crate::encoder::Compute;
use crate::error::Kind;
use crate::offline::extract::Progress;
use crate::offline::suggest;
use crate::{Error, Result};

const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Work {
    pub job: Mutex<Option<Job>>,
    /// From the press of the button to the end. Clearing it cancels.
    pub is_training: Mutex<bool>,
    /// By take, with the state of its video then, so that it is tried again if that changes.
    failures: Mutex<HashMap<String, (String, String)>>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Job {
    /// Set while it is a take's features.
    pub take: Option<String>,
    stage: String,
    /// Absent for a video that states no length.
    percent: Option<u8>,
}

impl Studio {
    pub fn work(&self) -> Result<()> {
        while self.stop.sleep_until(Instant::now() + LOOK_EVERY) {
            let is_training = *self.work.is_training.lock();
            let outcome = match self.next_without_features(is_training) {
                Some(take) => self.extract(&take),
                None if is_training => self.train().inspect_err(|_| self.set_training(false)),
                None => continue,
            };
            self.refresh();
            self.post_job(None);
            self.report(outcome.or_else(|error| {
                if error.kind() == Kind::Interrupted { Ok(()) } else { Err(error) }
            }));
        }
        Ok(())
    }

    pub fn set_training(&self, is_on: bool) {
        *self.work.is_training.lock() = is_on;
        if is_on {
            // A disk that was full may have room now.
            self.work.failures.lock().clear();
        }
    }

    pub fn failure_of(&self, take: &Footage) -> Option<String> {
        let (stamp, failure) = self.work.failures.lock().get(&take.name)?.clone();
        self.extraction().stamp(&take.path).is_ok_and(|now| now == stamp).then_some(failure)
    }

    /// Training waits only for the takes that have labels.
    fn next_without_features(&self, is_training: bool) -> Option<Footage> {
        let library = self.library.lock();
        let is_wanted = |name: &String| {
            !is_training || library.1.labels.iter().any(|label| label.video == *name)
        };
        let lacking =
            library.1.takes.iter().filter(|take| take.length_s.is_none() && is_wanted(&take.name));
        let names = Vec::from_iter(lacking.map(|take| take.name.clone()));
        drop(library);
        let recorded = self.recording.lock().as_ref().map(|it| it.take.clone());
        let takes = names.iter().filter(|name| Some(*name) != recorded.as_ref());
        takes
            .filter_map(|name| self.folder.take(name).ok())
            .find(|take| self.failure_of(take).is_none())
    }

    fn extract(&self, take: &Footage) -> Result<()> {
        let (extraction, mut stated_s) = (self.extraction(), None);
        let stamp = extraction.stamp(&take.path).unwrap_or_default();
        let mut observe = |progress: Progress| {
            match progress {
                Progress::Video { length_s, .. } => stated_s = length_s,
                Progress::Reached { t_s } => {
                    let (stage, percent) = (
                        format!("Extracting features of {}", take.name),
                        stated_s.map(|it| (100.0 * t_s / it) as u8),
                    );
                    self.post_job(Some(Job { take: Some(take.name.clone()), stage, percent }));
                }
            }

            if take.path.exists() && !self.stop.is_requested() { Ok(()) } else { Err(cancelled()) }
        };
        let done = extraction.run(slice::from_ref(take), self.folder.path(), &mut observe);
        match done.and_then(|mut done| done.failures.pop().map_or(Ok(()), Err)) {
            Err(error) if error.kind() != Kind::Interrupted => {
                tracing::warn!("{error}");
                self.work.failures.lock().insert(take.name.clone(), (stamp, error.to_string()));
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn train(&self) -> Result<()> {
        let labels = self.folder.labels()?;
        let (dataset, scratch) = (self.dataset(&labels)?, self.folder.scratch()?);
        let furthest = Mutex::new(0);
        let report = |stage: &str, share: f64| {
            let mut percent = furthest.lock();
            *percent = u8::max(*percent, (100.0 * share) as u8);
            self.post_job(Some(Job {
                take: None,
                stage: stage.to_owned(),
                percent: Some(*percent),
            }));
            if *self.work.is_training.lock() && !self.stop.is_requested() {
                Ok(())
            } else {
                Err(cancelled())
            }
        };
        // libtorch's threads spin while they wait, and the camera needs a core.
        let compute = &Compute {
            threads: self.compute.threads.or(Some(NonZeroU16::MIN)),
            ..self.compute.clone()
        };
        let model = scratch.path().join(MODEL_FILE);
        let verdict =
            Lesson { recipe: &self.recipe, compute, report: &report }.run(dataset, &model)?;
        self.folder.install_model(&model)?;
        self.store_verdict(verdict, library::crc32(&labels))?;
        tracing::info!("Trained {}", self.folder.path().join(MODEL_FILE).display());
        self.refresh();
        self.set_training(false);
        Ok(())
    }

    /// Those that overlap none of the take's labels.
    pub fn suggest(&self, name: &str) -> Result<Vec<Label>> {
        let (take, labels) = (self.folder.take(name)?, self.folder.labels()?);
        self.require_features(&take)?;
        let features = dataset::features_path(self.folder.path(), name);
        crate::encoder::torch::use_threads(1);
        let mut suggested = suggest::segments(&self.dataset(&labels)?, name, &features)?;
        let own =
            Vec::from_iter(labels.iter().filter(|label| loosely(&label.video) == loosely(name)));
        suggested.retain(|new| {
            !own.iter().any(|old| old.start_s < new.end_s && new.start_s <= old.end_s)
        });
        Ok(suggested)
    }

    fn dataset(&self, labels: &[Label]) -> Result<Dataset> {
        if labels.is_empty() {
            return Err(Error::new(
                "no take has labels yet",
                "Label the actions of a few takes first",
            ));
        }
        let is_labelled = |take: &&Footage| {
            labels.iter().any(|label| loosely(&label.video) == loosely(&take.name))
        };
        self.folder
            .takes()?
            .iter()
            .filter(is_labelled)
            .try_for_each(|take| self.require_features(take))?;
        Dataset::open(self.folder.path())
    }

    fn require_features(&self, take: &Footage) -> Result<()> {
        match self.failure_of(take) {
            _ if self.extraction().is_done(take, self.folder.path()) => Ok(()),
            Some(_) => {
                Err(Error::new(format!("`{}` could not be read", take.name), "Discard that take"))
            }
            None => Err(Error::new(
                format!("`{}` has no features yet", take.name),
                "Try again when it is ready",
            )),
        }
    }

    fn post_job(&self, job: Option<Job>) {
        if std::mem::replace(&mut *self.work.job.lock(), job.clone()) != job {
            self.announce();
        }
    }
}

fn cancelled() -> Error {
    Error::new("it was cancelled", "Start it again").into_interruption()
}
