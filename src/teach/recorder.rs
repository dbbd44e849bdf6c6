//! Recording a take: its video, its features as it goes, and the actions marked meanwhile.

use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, bounded};
use serde::Serialize;

use super::Studio;
use super::camera::{Seen, Tap};
use crate::dataset::{Edit, Footage, Label};
use crate::engine::Sampler;
use crate::error::Kind;
use crate::video::gst::VideoWriter;
use crate::{Error, Result};

/// If the backbone falls this many steps behind, the features are made from the video afterwards.
const WAITING_STEPS: usize = 40;

#[derive(Clone, Serialize)]
pub struct Recording {
    pub take: String,
    /// The camera's time at its first frame.
    pub origin_s: Option<f64>,
    length_s: f64,
    /// The action that was started and not ended. It is saved already, with no length.
    open: Option<Label>,
    is_stopping: bool,
}

impl Studio {
    pub fn set_recording(self: &Arc<Self>, is_on: bool) -> Result<()> {
        if is_on {
            return self.start_take();
        }
        self.recording.lock().iter_mut().for_each(|it| it.is_stopping = true);
        self.camera.close(Tap::Take);
        Ok(())
    }

    fn start_take(self: &Arc<Self>) -> Result<()> {
        let mut recording = self.recording.lock();
        if recording.is_some() {
            return Err(Error::new("a take is being recorded", "Stop it first"));
        }
        let take = self.folder.next_take()?;
        let writer = VideoWriter::new(&take.path)?;
        let seen = self.camera.open(Tap::Take).ok_or_else(super::no_source)?;
        let name = take.name.clone();
        self.spawn("take", move |studio| {
            let recorded = studio.record(&take, writer, seen);
            studio.camera.close(Tap::Take);
            let ended = studio.mark(f64::INFINITY, None);
            *studio.recording.lock() = None;
            studio.refresh();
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

    /// Ends any open action at the camera's time `t_s`, and starts `action` there.
    pub fn mark(&self, t_s: f64, action: Option<[String; 2]>) -> Result<()> {
        let mut recording = self.recording.lock();
        let recording = recording
            .as_mut()
            .ok_or_else(|| Error::new("no take is being recorded", "Press Record first"))?;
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
            to: Some(Label { end_s: t_s.max(open.start_s), ..open.clone() }),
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
                Err(error) if error.kind() != Kind::Usage => {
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

    fn record(&self, take: &Footage, writer: VideoWriter, seen: Receiver<Seen>) -> Result<()> {
        let (extraction, (to_backbone, steps)) =
            (self.extraction(), bounded::<(u64, Vec<f32>)>(WAITING_STEPS));
        let (mut draft, mut to_backbone) =
            (extraction.begin(&take.name, self.folder.path())?, Some(to_backbone));
        let (mut sampler, mut origin_s) = (Sampler::new(self.recipe.step_s), None);
        let (written, is_whole) = thread::scope(|scope| {
            // Moved in, so that the video is closed before its state is noted.
            let (mut writer, draft, extraction) = (writer, &mut draft, &extraction);
            let extract = move || {
                steps.iter().try_for_each(|(step, input)| extraction.store(draft, &[step], &input))
            };
            let extracting = thread::Builder::new()
                .name("take-features".to_owned())
                .spawn_scoped(scope, extract);
            let written = seen.into_iter().try_for_each(|seen| {
                let Seen::Sight(sight) = seen else { return Ok(()) };
                let t_s = sight.t_s - *origin_s.get_or_insert(sight.t_s);
                self.recording
                    .lock()
                    .iter_mut()
                    .for_each(|it| (it.origin_s, it.length_s) = (origin_s, t_s));
                if let Some((step, _)) = sampler.place(t_s).step {
                    let input = self.backbone.prepare(&sight.picture)?;
                    to_backbone =
                        to_backbone.take().filter(|sender| sender.try_send((step, input)).is_ok());
                }
                writer.write(&sight.picture, t_s)
            });
            let kept_up = to_backbone.take().is_some();
            let written = written.and_then(|()| writer.finish());
            (written, kept_up && extracting.is_ok_and(|thread| matches!(thread.join(), Ok(Ok(())))))
        });
        // Otherwise the video has no features, and gets them as one that was added does.
        if written.is_ok() && is_whole && origin_s.is_some() {
            extraction.end(draft, &take.path)?;
        }
        written
    }
}
