//! Runs the folder's model on the camera that is already open. Its predictions go to the usual
//! dashboard, which the page shows in a frame. The model runs while any tab shows it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use forelook_core::Model;
use forelook_core::compute::Backend;
use parking_lot::Mutex;

use super::camera::{Camera, SubscribedCapture, Subscriber};
use super::folder::{Folder, MODEL_FILE};
use super::settings::Settings;
use super::threads::Threads;
use crate::dashboard::DashboardPage;
use crate::pipeline::record::Record;
use crate::pipeline::sink::Sink;
use crate::pipeline::source::{Input, Speed};
use crate::pipeline::{Faults, Pipeline, Stream};
use crate::stop::Stop;
use crate::{Error, Result};

const LONGEST_DRAIN: Duration = Duration::from_secs(10);

pub struct LiveModel {
    settings: Arc<Settings>,
    folder: Arc<Folder>,
    camera: Arc<Camera>,
    threads: Arc<Threads>,
    pub dashboard: DashboardPage,
    /// Where both locks are held, this one is taken first.
    viewing: Mutex<Viewing>,
    is_running: Mutex<bool>,
}

#[derive(Default)]
struct Viewing {
    tabs: BTreeSet<String>,
    /// This is the stamp of the model that was last started, or that failed to start.
    model_stamp: Option<String>,
}

/// Discards every record, since the dashboard is the only output.
struct NullSink;

impl Sink for NullSink {
    fn write(&mut self, _: &Record) -> Result<()> {
        Ok(())
    }
}

impl LiveModel {
    pub fn new(
        settings: &Arc<Settings>,
        folder: &Arc<Folder>,
        camera: &Arc<Camera>,
        threads: &Arc<Threads>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            folder: folder.clone(),
            camera: camera.clone(),
            threads: threads.clone(),
            dashboard: DashboardPage::default(),
            viewing: Mutex::default(),
            is_running: Mutex::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        *self.is_running.lock()
    }

    pub fn set_viewing(self: &Arc<Self>, tab: String, is_viewing: bool) -> Result<()> {
        let mut viewing = self.viewing.lock();
        if is_viewing {
            if !self.is_running() {
                viewing.model_stamp = self.settings.model_stamp(&self.folder);
            }
            return self.start().map(|()| _ = viewing.tabs.insert(tab));
        }
        viewing.tabs.remove(&tab);
        if viewing.tabs.is_empty() {
            self.stop();
        }
        Ok(())
    }

    /// Starts again if the folder has got another model, as when a training ends.
    pub fn follow_model(self: &Arc<Self>) {
        let (mut viewing, stamp) = (self.viewing.lock(), self.settings.model_stamp(&self.folder));
        if !viewing.tabs.is_empty() && stamp.is_some() && stamp != viewing.model_stamp {
            self.stop();
            // A run that is slow to end is asked again next time.
            if !self.is_running() {
                viewing.model_stamp = stamp;
                self.threads.report(self.start());
            }
        }
    }

    fn stop(&self) {
        self.camera.unsubscribe(Subscriber::LiveModel);
        // Wait for the run to end, so that going live again at once starts with the newest model.
        let asked = Instant::now();
        while self.is_running() && asked.elapsed() < LONGEST_DRAIN {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn start(self: &Arc<Self>) -> Result<()> {
        let mut is_running = self.is_running.lock();
        if *is_running {
            return Ok(());
        }
        let Settings { source, truth, backbone, compute, .. } = &*self.settings;
        let path = self.folder.path().join(MODEL_FILE);
        if !path.exists() {
            return Err(Error::new("there is no model yet", "Train one first"));
        }
        let model = Model::load(&path)?;
        let fits = model
            .require_extractor(Some(&backbone.extractor))
            .and_then(|()| model.require_width(backbone.dim));
        fits.map_err(|error| Error::new(error.cause(), "Train again").in_file(&path))?;
        let (backend, faults) = (Backend::new(&model.weights, compute)?, Faults::new(&[], true)?);

        let origin_s = self.camera.latest_s();
        let events = self.camera.subscribe(Subscriber::LiveModel)?;
        let capture = Box::new(SubscribedCapture::new(events, origin_s));
        let input = Input::Video(capture, backbone.clone());
        let truth = truth.as_ref().map(|truth| truth.since(origin_s));
        let streams =
            vec![Stream { is_live: true, faults, truth, ..Stream::new(source, input, Speed::Max) }];
        let outputs = vec![self.dashboard.show(&model, &streams)];
        let live = self.clone();
        self.threads.spawn("live", move || {
            let pipeline = Pipeline {
                model: &model,
                model_name: MODEL_FILE.to_owned(),
                backend,
                batch_wait: Duration::ZERO,
                streams,
                sink: Box::new(NullSink),
                outputs,
            };
            let ran = pipeline.run(&Stop::new());
            live.camera.unsubscribe(Subscriber::LiveModel);
            *live.is_running.lock() = false;
            ran.map(|(summary, _)| {
                summary.warnings.iter().for_each(|warning| tracing::warn!("{warning}"))
            })
        })?;
        *is_running = true;
        Ok(())
    }
}
