//! `forelook teach`: from a camera and no data to a live model, on one page.
//!
//! One thread reads the camera throughout. A take and the live model each tap it from a thread of
//! their own, and a worker extracts and trains. The dataset folder is the only record.

mod camera;
mod folder;
pub mod hotkeys;
mod lesson;
mod library;
mod live;
mod recorder;
mod routes;
mod verdict;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::camera::Camera;
use self::folder::Folder;
use self::library::Library;
use self::recorder::Recording;
use self::worker::Work;
use crate::dashboard::{Screen, Server, Version};
use crate::dataset::{Edit, Manifest, Truth};
use crate::encoder::Compute;
use crate::offline::extract::Extraction;
use crate::offline::{Recipe, Trainer};
use crate::pipeline::source::Speed;
use crate::pipeline::{Stop, catch_panic};
use crate::run::Serving;
use crate::video::backbone::Backbone;
use crate::video::{CaptureSettings, Location, Scrubber, Timing};
use crate::{Error, Result};

/// For changes that others make to the folder.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct Plan {
    pub source: Location,
    pub data: PathBuf,
    pub recipe: Recipe,
    /// For a source that is not live.
    pub speed: Option<Speed>,
    /// Of any folder of frames.
    pub fps: Option<f64>,
    pub compute: Compute,
    pub serving: Serving,
}

/// Locks are taken in the order of these fields.
struct Studio {
    /// With a number that changes when it does.
    library: Mutex<(u64, Library)>,
    recording: Mutex<Option<Recording>>,
    unsaved_marks: Mutex<Vec<Edit>>,
    is_live: Mutex<bool>,
    /// The take whose frames were last asked for, and the state of its video then.
    scrubber: Mutex<Option<(String, Scrubber)>>,
    folder: Folder,
    camera: Camera,
    work: Work,
    /// The last failure that no request was waiting for, with its number.
    trouble: Mutex<(u64, String)>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    /// Counts changes to anything but the pictures.
    version: Version,
    screen: Screen,
    source: String,
    /// What the drawn scene shows, if that is the source.
    truth: Option<Truth>,
    backbone: Arc<Backbone>,
    recipe: Recipe,
    compute: Compute,
    fps: Option<f64>,
    stop: Stop,
}

/// Serves the page until `stop` is requested. `backbone` is given the folder's own extractor, if it has one.
pub fn run(
    plan: Plan,
    backbone: impl FnOnce(Option<&Manifest>) -> Result<Backbone>,
    stop: Stop,
) -> Result<()> {
    let Plan { source, data, recipe, speed, fps, compute, serving } = plan;
    // Every take is learnt from, and the page judges by leaving takes out itself.
    let recipe = Recipe { test_fraction: 0.0, ..recipe };
    Trainer::new(recipe.clone(), 0, compute.clone())?;
    let backbone = Arc::new(backbone(Manifest::if_any(&data)?.as_ref())?);
    let capture = source
        .open(CaptureSettings { fps, reconnect_for: None })
        .map_err(|error| error.at(&source))?;
    if speed.is_some() && capture.timing() != Timing::Stored {
        tracing::warn!("{source}: it is live, so --speed does not apply");
    }
    let speed = speed.filter(|_| capture.timing() == Timing::Stored).unwrap_or(Speed::Times(1.0));

    let studio = Arc::new(Studio {
        library: Mutex::default(),
        recording: Mutex::default(),
        unsaved_marks: Mutex::default(),
        is_live: Mutex::default(),
        scrubber: Mutex::default(),
        folder: Folder::open(&data)?,
        camera: Camera::default(),
        work: Work::default(),
        trouble: Mutex::default(),
        threads: Mutex::default(),
        version: Version::default(),
        screen: Screen::default(),
        truth: if let Location::Scene(take) = source { Some(Truth::of_scene(take)) } else { None },
        source: source.to_string(),
        backbone,
        recipe,
        compute,
        fps,
        stop,
    });
    studio.extraction().claim(&data)?;
    studio.refresh();
    let mut server =
        Server::start("Teach", serving.address, serving.token, routes::router(&studio))?;
    studio.spawn("camera", move |it| {
        it.camera.run(capture, speed, &it.stop).map_err(|error| error.at(&it.source))
    })?;
    studio.spawn("worker", |studio| studio.work())?;
    while studio.stop.sleep_until(Instant::now() + LOOK_EVERY) {
        // The page was told why when the mark was made.
        let _ = studio.save_marks();
        studio.refresh();
    }
    // The camera's end closes its taps, so a take in progress is finished whole.
    let served = server.stop();
    std::mem::take(&mut *studio.threads.lock()).into_iter().for_each(|thread| _ = thread.join());
    let unsaved =
        |error: Error| Error::new(error.cause(), "They are lost now: label that take again");
    served.and(studio.save_marks().map_err(unsaved))
}

impl Studio {
    fn extraction(&self) -> Extraction<'_> {
        // A frame at a time, so that a take or the live model never waits long for the backbone.
        Extraction {
            backbone: &self.backbone,
            rate_hz: self.recipe.step_s.recip(),
            frames_fps: self.fps,
            batch_size: 1,
        }
    }

    fn announce(&self) {
        self.version.advance();
    }

    /// Its failure goes to the page and the log, and the rest go on.
    fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let studio = self.clone();
        let started = thread::Builder::new()
            .name(name.to_owned())
            .spawn(move || studio.report(catch_panic(|| work(&studio))));
        let mut threads = self.threads.lock();
        threads.retain(|thread| !thread.is_finished());
        threads
            .push(started.map_err(|error| Error::io(&format!("start the {name} thread"), &error))?);
        Ok(())
    }

    fn report(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            tracing::error!("{error}");
            let mut trouble = self.trouble.lock();
            *trouble = (trouble.0 + 1, error.to_string());
        }
        self.announce();
    }
}

fn no_source() -> Error {
    Error::new("the source has ended", "Start `forelook teach` again")
}
