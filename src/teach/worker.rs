//! The thread that does the long work, one task at a time. It extracts features for any video that
//! lacks them, and trains a model when the page asks for one.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::{Duration, Instant};

use forelook_core::ErrorKind;
use forelook_core::compute::Compute;
use parking_lot::Mutex;
use serde::Serialize;

use super::features::TakeFeatures;
use super::folder::{Folder, MODEL_FILE};
use super::library::Library;
use super::recorder::Recorder;
use super::settings::Settings;
use super::threads::Threads;
use super::training::CrossValidatedTraining;
use crate::dataset::Footage;
use crate::extract::Progress;
use crate::stop::Stop;
use crate::web::Version;
use crate::{Error, Result};

/// The worker looks for a new task this often.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Worker {
    settings: Arc<Settings>,
    folder: Arc<Folder>,
    features: Arc<TakeFeatures>,
    library: Arc<Library>,
    recorder: Arc<Recorder>,
    threads: Arc<Threads>,
    version: Arc<Version>,
    progress: Mutex<Option<TaskProgress>>,
    training: Mutex<Training>,
}

/// This says how the last training stands.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Training {
    /// There has been none, or it made the folder's model.
    #[default]
    Done,
    Running,
    Cancelled,
    Failed,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct TaskProgress {
    /// The take whose features are being extracted, if that is the task.
    take: Option<String>,
    stage: String,
    /// There is no percentage for a video that states no length.
    percent: Option<u8>,
}

impl Worker {
    pub fn new(
        settings: &Arc<Settings>,
        folder: &Arc<Folder>,
        features: &Arc<TakeFeatures>,
        library: &Arc<Library>,
        recorder: &Arc<Recorder>,
        threads: &Arc<Threads>,
        version: &Arc<Version>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            folder: folder.clone(),
            features: features.clone(),
            library: library.clone(),
            recorder: recorder.clone(),
            threads: threads.clone(),
            version: version.clone(),
            progress: Mutex::default(),
            training: Mutex::default(),
        }
    }

    pub fn run(&self, stop: &Stop) {
        while stop.sleep_until(Instant::now() + POLL_INTERVAL) {
            let is_training = self.is_training();
            let outcome = match self.next_without_features(is_training) {
                Some(take) => self.extract(&take, stop),
                None if is_training => self.train(stop).inspect_err(|error| {
                    // After a cancel, the button may have been pressed again already.
                    if error.kind() != ErrorKind::Interrupted {
                        self.end_training(Training::Failed);
                    }
                }),
                None => continue,
            };
            self.library.refresh();
            self.set_progress(None);
            self.threads.report(outcome.or_else(|error| {
                if error.kind() == ErrorKind::Interrupted { Ok(()) } else { Err(error) }
            }));
        }
    }

    pub fn progress(&self) -> Option<TaskProgress> {
        self.progress.lock().clone()
    }

    pub fn training(&self) -> Training {
        *self.training.lock()
    }

    pub fn is_training(&self) -> bool {
        self.training() == Training::Running
    }

    pub fn set_training(&self, is_on: bool) {
        if is_on {
            *self.training.lock() = Training::Running;
            // A disk that was full may have room now.
            self.features.forget_failures();
        } else {
            self.end_training(Training::Cancelled);
        }
    }

    fn end_training(&self, outcome: Training) {
        let mut training = self.training.lock();
        if *training == Training::Running {
            *training = outcome;
        }
    }

    /// Training waits only for the takes that have labels.
    fn next_without_features(&self, is_training: bool) -> Option<Footage> {
        self.library
            .takes_without_features(is_training)
            .into_iter()
            .filter(|name| !self.recorder.is_recording(name))
            .filter_map(|name| self.folder.take(&name).ok())
            .find(|take| self.features.failure_of(take).is_none())
    }

    fn extract(&self, take: &Footage, stop: &Stop) -> Result<()> {
        let mut stated_s = None;
        let mut observe = |progress: Progress| {
            match progress {
                Progress::Video { length_s, .. } => stated_s = length_s,
                Progress::Reached { t_s, .. } => self.set_progress(Some(TaskProgress {
                    take: Some(take.name.clone()),
                    stage: format!("Extracting features of {}", take.name),
                    percent: stated_s.map(|length_s| (100.0 * t_s / length_s) as u8),
                })),
            }
            if take.path.exists() && !stop.is_requested() { Ok(()) } else { Err(cancelled()) }
        };
        self.features.extract(take, &mut observe)
    }

    fn train(&self, stop: &Stop) -> Result<()> {
        let labels = self.folder.labels()?;
        let (dataset, scratch) = (self.features.dataset()?, self.folder.scratch()?);
        let furthest = Mutex::new(0);
        let report = |stage: &str, share: f64| {
            let mut percent = furthest.lock();
            *percent = u8::max(*percent, (100.0 * share) as u8);
            self.set_progress(Some(TaskProgress {
                take: None,
                stage: stage.to_owned(),
                percent: Some(*percent),
            }));
            if self.is_training() && !stop.is_requested() { Ok(()) } else { Err(cancelled()) }
        };
        // libtorch's threads spin while they wait, and the camera needs a core.
        let compute = &Compute {
            threads: self.settings.compute.threads.or(Some(NonZeroU16::MIN)),
            ..self.settings.compute.clone()
        };
        let (recipe, model) = (&self.settings.recipe, scratch.path().join(MODEL_FILE));
        let verdict =
            CrossValidatedTraining { recipe, compute, report: &report }.run(dataset, &model)?;
        report("Saving", 1.0)?;
        self.folder.install_model(&model)?;
        self.library.store_verdict(verdict, &labels)?;
        tracing::info!("Trained {}", self.folder.path().join(MODEL_FILE).display());
        self.library.refresh();
        // A cancel that came too late to keep the earlier model must not say that it did.
        *self.training.lock() = Training::Done;
        Ok(())
    }

    fn set_progress(&self, progress: Option<TaskProgress>) {
        if std::mem::replace(&mut *self.progress.lock(), progress.clone()) != progress {
            self.version.advance();
        }
    }
}

fn cancelled() -> Error {
    Error::new("it was cancelled", "Start it again").into_interruption()
}
