//! The timeline shows how a model's reliability score responds to corruption.
//! A stretch of test frames is played as a stream, with each corruption applied in turn.

use forelook_core::compute::Compute;
use forelook_core::{Engine, Model, WINDOW};

use crate::Result;
use crate::corruption::{CausalCorruptor, Condition, Severity, suite};
use crate::dataset::ClipSet;

/// Each corruption lasts this many steps, and so does the clean stretch on either side of it.
const SPAN_STEPS: usize = 2 * WINDOW;
const STEPS: usize = (2 * suite::ALL.len() + 1) * SPAN_STEPS;

pub struct Timeline {
    /// This is absent if no recording was long enough, and the frames are clips laid end to end.
    pub video: Option<String>,
    pub step_s: f64,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub condition: Condition,
    pub is_changed: bool,
    /// The reliability that the frame was given when it arrived.
    pub reliability: f32,
}

impl Timeline {
    pub fn of(model: &Model, clips: &ClipSet, compute: &Compute) -> Result<Self> {
        let (dataset, step_s) = (clips.dataset, model.step_s());
        let videos = clips.segments.iter().map(|segment| dataset.video_of(segment));
        let longest = videos.filter(|video| !video.is_sparse()).max_by_key(|video| video.frames);
        let recording = longest.map(|video| (video, video.step_frames(&dataset.manifest, step_s)));
        let recording = recording.filter(|(_, frames)| frames.len() >= STEPS);
        let frame_at = |step: usize| match &recording {
            Some((video, frames)) => video.frame(frames[step]),
            None => {
                let clip = clips.clip(step / WINDOW % clips.len())?;
                Ok(clip.frames[step % WINDOW * dataset.dim..][..dataset.dim].to_vec())
            }
        };

        let (mut engine, mut corruptor) =
            (Engine::with(model, compute, Default::default())?, CausalCorruptor::new(0));
        let play = |step: usize| {
            let condition = match step / SPAN_STEPS {
                span if span % 2 == 1 => Condition::Corrupted(suite::ALL[span / 2], Severity::High),
                _ => Condition::Clean,
            };
            let clean = frame_at(step)?;
            let mut frame = clean.clone();
            corruptor.apply(condition.fault(), &mut frame);
            let prediction = engine.push(step as f64 * step_s, &frame)?;
            let reliability =
                prediction.map_or(0.0, |prediction| prediction.reliability[WINDOW - 1]);
            Ok(Step {
                condition,
                is_changed: condition != Condition::Clean && frame != clean,
                reliability,
            })
        };
        let steps = (0..STEPS).map(play).collect::<Result<_>>()?;
        Ok(Self { video: recording.map(|(video, _)| video.name.clone()), step_s, steps })
    }
}
