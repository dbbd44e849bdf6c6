//! `forelook teach` leads from a camera and no data to a live model, on one page. One thread reads
//! the camera throughout, the recorder and the live model each take its frames on a thread of their
//! own, and a worker extracts features and trains. The dataset folder is the only record.

mod camera;
mod corrections;
mod discarded;
mod editor;
mod features;
mod folder;
pub mod hotkeys;
mod library;
mod live;
mod messages;
mod recorder;
mod routes;
mod session;
mod settings;
mod suggest;
mod threads;
mod training;
mod uploads;
mod verdict;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use forelook_core::compute::Compute;
use forelook_core::features::{Backbone, Fetch};

use self::folder::Folder;
use self::session::Session;
use self::settings::Settings;
use crate::camera_page::{self, CameraPage, WearerView};
use crate::dataset::{Manifest, Truth};
use crate::pipeline::source::Speed;
use crate::recipe::Recipe;
use crate::stop::Stop;
use crate::train::Trainer;
use crate::video::{CaptureSettings, Location, Timing};
use crate::web::Serving;
use crate::{Error, Result, hub};

/// The folder is read again this often, to find changes that other programs made to it.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

pub struct Plan {
    pub source: Location,
    pub data: PathBuf,
    pub recipe: Recipe,
    /// How fast to play a source that is not live.
    pub speed: Option<Speed>,
    /// The frame rate of any folder of frames.
    pub fps: Option<f64>,
    pub compute: Compute,
    pub serving: Serving,
}

/// Serves the page until `stop` is requested. `backbone` is given the folder's manifest, if it has one.
pub fn run(
    plan: Plan,
    backbone: impl Fn(Option<&Manifest>, Fetch) -> Result<Backbone>,
    stop: Stop,
) -> Result<()> {
    let Plan { source, data, mut recipe, speed, fps, compute, serving } = plan;
    // Every take is learnt from, and the page judges by leaving takes out itself.
    recipe.split.test_fraction = 0.0;
    Trainer::new(recipe.clone(), 0, compute.clone())?;
    let (manifest, capturing) =
        (Manifest::if_any(&data)?, CaptureSettings { fps, ..CaptureSettings::default() });
    let check = || source.check(capturing).map_err(|error| error.at(&source));
    let backbone = Arc::new(hub::after_check(check, |fetch| backbone(manifest.as_ref(), fetch))?);
    let capture = source.open(capturing).map_err(|error| error.at(&source))?;
    if speed.is_some() && capture.timing() != Timing::Stored {
        tracing::warn!("{source}: it is live, so --speed does not apply");
    }
    let speed = speed.filter(|_| capture.timing() == Timing::Stored).unwrap_or(Speed::Times(1.0));

    let truth = if let Location::Scene(take) = source { Some(Truth::of_scene(take)) } else { None };
    let settings = Settings {
        source: source.to_string(),
        has_camera_page: capture.inbox().is_some(),
        truth,
        backbone,
        recipe,
        compute,
        fps,
    };
    let folder = Folder::open(&data)?;
    settings.extraction().claim(&data)?;
    let session = Arc::new(Session::new(settings, folder));
    session.library.refresh();
    let cameras = capture.inbox().map(|inbox| {
        let session = session.clone();
        CameraPage::new(inbox, move || WearerView {
            is_recording: session.recorder.recording().is_some(),
            ..session.live.dashboard.wearer_view(0)
        })
    });
    let cameras = cameras.into_iter().collect();
    let mut server =
        camera_page::serve_beside("Teach", routes::router(&session), cameras, &serving)?;
    session.threads.spawn("camera", {
        let (camera, name, stop) = (session.camera.clone(), source.to_string(), stop.clone());
        move || camera.run(capture, speed, &stop).map_err(|error| error.at(&name))
    })?;
    session.threads.spawn("worker", {
        let (worker, stop) = (session.worker.clone(), stop.clone());
        move || {
            worker.run(&stop);
            Ok(())
        }
    })?;
    while stop.sleep_until(Instant::now() + REFRESH_INTERVAL) {
        // If this fails, the page was already told why when the mark was made.
        let _ = session.recorder.save_marks();
        session.library.refresh();
        session.live.follow_model();
    }
    // The camera ends its subscriptions as it stops, so a take in progress is finished whole.
    let served = server.stop();
    session.threads.join();
    let unsaved =
        |error: Error| Error::new(error.cause(), "They are lost now: label that take again");
    served.and(session.recorder.save_marks().map_err(unsaved))
}
