//! Records a take from the camera. It writes the video, extracts its features as it goes, and saves
//! the actions that the user marks meanwhile.

use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, bounded};
use forelook_core::ErrorKind;
use forelook_core::features::Step;
use parking_lot::Mutex;
use serde::Serialize;

use super::camera::{Camera, CameraEvent, Subscriber};
use super::folder::Folder;
use super::library::Library;
use super::settings::Settings;
use super::threads::Threads;
use crate::dataset::{Edit, Footage, Label};
use crate::picture::Picture;
use crate::video::{FrameImage, TakeWriter};
use crate::{Error, Result};

/// If the backbone falls this many steps behind, the features are made from the video afterwards.
const WAITING_STEPS: usize = 40;

pub struct Recorder {
    settings: Arc<Settings>,
    folder: Arc<Folder>,
    camera: Arc<Camera>,
    library: Arc<Library>,
    threads: Arc<Threads>,
    /// Where both locks are held, this one is taken before `unsaved_marks`.
    recording: Mutex<Option<Recording>>,
    unsaved_marks: Mutex<Vec<Edit>>,
}

#[derive(Clone, Serialize)]
pub struct Recording {
    take: String,
    /// The camera's time at the take's first frame.
    origin_s: Option<f64>,
    length_s: f64,
    /// The action that was started and not ended. It is saved already, with no length.
    open: Option<Label>,
    is_stopping: bool,
}

impl Recorder {
    pub fn new(
        settings: &Arc<Settings>,
        folder: &Arc<Folder>,
        camera: &Arc<Camera>,
        library: &Arc<Library>,
        threads: &Arc<Threads>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            folder: folder.clone(),
            camera: camera.clone(),
            library: library.clone(),
            threads: threads.clone(),
            recording: Mutex::default(),
            unsaved_marks: Mutex::default(),
        }
    }

    pub fn recording(&self) -> Option<Recording> {
        self.recording.lock().clone()
    }

    pub fn is_recording(&self, take: &str) -> bool {
        self.recording.lock().as_ref().is_some_and(|recording| recording.take == take)
    }

    pub fn set_recording(self: &Arc<Self>, is_on: bool) -> Result<()> {
        if is_on {
            return self.start_take();
        }
        if let Some(recording) = self.recording.lock().as_mut() {
            recording.is_stopping = true;
        }
        self.camera.unsubscribe(Subscriber::Recorder);
        Ok(())
    }

    fn start_take(self: &Arc<Self>) -> Result<()> {
        let mut recording = self.recording.lock();
        if recording.is_some() {
            return Err(Error::new("a take is being recorded", "Stop it first"));
        }
        self.require_camera()?;
        let take = self.folder.next_take()?;
        let writer = TakeWriter::new(&take.path)?;
        let events = self.camera.subscribe(Subscriber::Recorder)?;
        let (name, recorder) = (take.name.clone(), self.clone());
        self.threads.spawn("take", move || {
            let recorded = recorder.record(&take, writer, events);
            recorder.camera.unsubscribe(Subscriber::Recorder);
            let ended = recorder.mark(f64::INFINITY, None);
            // A page that sees the recording end must find its take listed.
            recorder.library.refresh();
            *recorder.recording.lock() = None;
            recorded
                .map_err(|error| error.at("the take stopped, and what was written is kept"))
                .and(ended)
        })?;
        *recording = Some(Recording {
            take: name,
            origin_s: None,
            length_s: 0.0,
            open: None,
            is_stopping: false,
        });
        Ok(())
    }

    fn require_camera(&self) -> Result<()> {
        let down = |_| Err(Error::new("the camera gives no picture", "Wait until it is back"));
        self.camera.outage().map_or(Ok(()), down)
    }

    /// Ends any open action at the camera's time `t_s`, and starts `action` there. An action that
    /// ends with no length is dropped.
    pub fn mark(&self, t_s: f64, action: Option<[String; 2]>) -> Result<()> {
        let mut recording = self.recording.lock();
        let recording = recording
            .as_mut()
            .ok_or_else(|| Error::new("no take is being recorded", "Press Record first"))?;
        action.as_ref().map_or(Ok(()), |_| self.require_camera())?;
        let t_s = recording
            .origin_s
            .map_or(0.0, |origin_s| (t_s - origin_s).min(recording.length_s).max(0.0));
        let label = |[verb, noun]: [String; 2]| {
            Label {
                video: recording.take.clone(),
                start_s: t_s,
                end_s: t_s,
                verb,
                noun,
                ..Label::default()
            }
            .tidied()
        };
        let started = action.map(label).transpose()?;
        let ended = std::mem::replace(&mut recording.open, started.clone()).map(|open| Edit {
            to: (t_s > open.start_s).then(|| Label { end_s: t_s, ..open.clone() }),
            from: Some(open),
        });
        self.unsaved_marks
            .lock()
            .extend(ended.into_iter().chain(started.map(|to| Edit { from: None, to: Some(to) })));
        self.save_marks()
    }

    /// A mark cannot be made again, so it waits here while the file cannot be read or written.
    pub fn save_marks(&self) -> Result<()> {
        let mut marks = self.unsaved_marks.lock();
        while let Some(first) = marks.first_chunk::<1>() {
            match self.folder.edit(first) {
                Err(error) if error.kind() != ErrorKind::InvalidOption => {
                    return Err(error.at("the take's marks are kept until this is mended"));
                }
                saved => {
                    marks.remove(0);
                    saved?;
                }
            }
        }
        Ok(())
    }

    fn record(
        &self,
        take: &Footage,
        writer: TakeWriter,
        events: Receiver<CameraEvent>,
    ) -> Result<()> {
        let extraction = self.settings.extraction();
        let (to_backbone, waiting) = bounded::<(Step, Arc<Picture>)>(WAITING_STEPS);
        let (mut drafts, mut to_backbone) =
            (extraction.begin(&take.name, self.folder.path())?, Some(to_backbone));
        let (mut featurizer, mut origin_s) = (extraction.featurizer(), None);
        let (written, is_whole) = thread::scope(|scope| {
            // The writer moves in here, so that the video is closed before its stamp is taken.
            let (mut writer, drafts) = (writer, &mut drafts);
            let extract = move || {
                waiting.iter().try_for_each(|(step, picture)| {
                    drafts.add(step, &FrameImage::of_picture(picture))
                })
            };
            let extracting = thread::Builder::new()
                .name("take-features".to_owned())
                .spawn_scoped(scope, extract);
            let written = events.into_iter().try_for_each(|event| {
                let CameraEvent::Frame(frame) = event else { return Ok(()) };
                let t_s = frame.t_s - *origin_s.get_or_insert(frame.t_s);
                if let Some(recording) = self.recording.lock().as_mut() {
                    (recording.origin_s, recording.length_s) = (origin_s, t_s);
                }
                if let Some(step) = featurizer.place(t_s).step {
                    let waiting = (step, frame.picture.clone());
                    to_backbone =
                        to_backbone.take().filter(|sender| sender.try_send(waiting).is_ok());
                }
                writer.write(&frame.picture, t_s)
            });
            let kept_up = to_backbone.take().is_some();
            let written = written.and_then(|()| writer.finish());
            (written, kept_up && extracting.is_ok_and(|thread| matches!(thread.join(), Ok(Ok(())))))
        });
        // Otherwise the video is left without features, and the worker extracts them later.
        if written.is_ok() && is_whole && origin_s.is_some() {
            extraction.end(drafts, &take.path)?;
        }
        written
    }
}
