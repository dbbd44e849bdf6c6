//! A presenter shows a model the clips of a trial, under each of its conditions. A model with a
//! memory is first shown the past of each clip, which is played only once for a whole video.

use std::ops::Range;

use forelook_core::compute::Compute;
use forelook_core::engine::{ClipEncoder, Encoded};
use forelook_core::{Model, WINDOW};

use super::Trial;
use crate::Result;
use crate::dataset::Clip;

pub struct Presenter<'a> {
    trial: Trial<'a>,
    encoder: ClipEncoder,
    has_memory: bool,
}

/// A clip, with its frames and what the model made of them under each condition.
pub struct Presented {
    pub clip: Clip,
    pub versions: Vec<Vec<f32>>,
    pub encoded: Vec<Encoded>,
}

impl<'a> Presenter<'a> {
    pub fn new(trial: Trial<'a>, model: &Model, compute: &Compute) -> Result<Self> {
        let encoder = ClipEncoder::new(model, compute, trial.conditions.len())?;
        Ok(Self { trial, encoder, has_memory: model.memory.is_some() })
    }

    /// Divides the trial's clips into runs that share a past.
    pub fn runs(trial: &Trial, model: &Model) -> Vec<Range<usize>> {
        match model.memory {
            Some(_) => trial.clips.by_video(),
            None => (0..trial.clips.len()).map(|index| index..index + 1).collect(),
        }
    }

    /// Calls `take` with the index of each clip of one of the [`runs`](Self::runs).
    pub fn present<T>(
        &mut self,
        run: Range<usize>,
        mut take: impl FnMut(usize, Presented) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.encoder.reset();
        let (clips, mut windows) = (self.trial.clips, 0);
        let present = |index: usize| {
            let steps = if self.has_memory { clips.steps_before(index) } else { 0 };
            while windows < steps / WINDOW {
                self.play_past(index, windows, WINDOW)?;
                windows += 1;
            }
            // The clip is corrupted in its own way, so the next clip's past must not hold it.
            let shared = self.encoder.streams.fork();
            if steps % WINDOW > 0 {
                self.play_past(index, windows, steps % WINDOW)?;
            }
            let clip = clips.clip(index)?;
            let versions = self.trial.versions(&clip, index);
            self.encoder.push(&versions, &clip.padded, &clip.evidence)?;
            let encoded =
                self.encoder.encode().map_err(|error| error.at(&clips.segments[index].video))?;
            self.encoder.streams = shared;
            take(index, Presented { clip, versions, encoded })
        };
        run.map(present).collect()
    }

    /// Plays the first `steps` of one window of the past, which is corrupted alone.
    fn play_past(&mut self, index: usize, window: usize, steps: usize) -> Result<()> {
        let Some(clip) = self.trial.clips.past_window(index, window)? else {
            self.encoder.skip(steps);
            return Ok(());
        };
        let mut versions = self.trial.versions(&clip, index);
        versions.iter_mut().for_each(|frames| frames.truncate(frames.len() / WINDOW * steps));
        self.encoder.push(&versions, &clip.padded[..steps], &clip.evidence)
    }
}
