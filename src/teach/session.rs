//! The running parts of `forelook teach`, joined together. Each part owns its state and its locks,
//! and is given only the parts that it needs. A part calls only those that were built before it,
//! so locks are always taken in one order and cannot deadlock.

use std::sync::Arc;

use super::camera::Camera;
use super::features::TakeFeatures;
use super::folder::Folder;
use super::library::Library;
use super::live::LiveModel;
use super::recorder::Recorder;
use super::settings::Settings;
use super::threads::Threads;
use super::worker::Worker;
use crate::picture::LONGEST_SHOWN_SIDE;
use crate::video::FrameReader;
use crate::web::Version;

pub struct Session {
    pub settings: Arc<Settings>,
    /// Counts changes to anything on the page but the pictures.
    pub version: Arc<Version>,
    pub folder: Arc<Folder>,
    pub camera: Arc<Camera>,
    pub threads: Arc<Threads>,
    pub features: Arc<TakeFeatures>,
    pub library: Arc<Library>,
    pub recorder: Arc<Recorder>,
    pub worker: Arc<Worker>,
    pub live: Arc<LiveModel>,
    pub frames: FrameReader,
}

impl Session {
    pub fn new(settings: Settings, folder: Folder) -> Self {
        let (settings, folder) = (Arc::new(settings), Arc::new(folder));
        let (version, camera) = (Arc::new(Version::default()), Arc::new(Camera::default()));
        let threads = Arc::new(Threads::new(&version));
        let features = Arc::new(TakeFeatures::new(&settings, &folder));
        let library = Arc::new(Library::new(&settings, &folder, &features, &version));
        let recorder = Arc::new(Recorder::new(&settings, &folder, &camera, &library, &threads));
        let worker = Arc::new(Worker::new(
            &settings, &folder, &features, &library, &recorder, &threads, &version,
        ));
        let live = Arc::new(LiveModel::new(&settings, &folder, &camera, &threads));
        let frames = FrameReader::new(settings.fps, LONGEST_SHOWN_SIDE);
        Self {
            settings,
            version,
            folder,
            camera,
            threads,
            features,
            library,
            recorder,
            worker,
            live,
            frames,
        }
    }
}
