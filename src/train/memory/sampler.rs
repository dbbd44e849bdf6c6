//! The sampler streams labelled videos through the real scorer, and records what the memory holds
//! before each action. A cutoff is a time at which it records, and at which that action is to be named.

use std::ops::Range;

use forelook_core::Model;
use forelook_core::engine::{ClipEncoder, Encoded};
use forelook_core::random::{Generator, generator};
use rand::RngExt;

use super::Fitting;
use crate::dataset::Segment;
use crate::progress::counter;
use crate::train::examples::Labelled;
use crate::train::follower::join_s;
use crate::{Result, workers};

/// An action's nearby cutoffs fall this far from its own, in [paces](super::inputs::pace_s).
const NEARBY: Range<f64> = -0.35..0.15;
const NEARBY_CUTOFFS: usize = 6;
/// This many actions are more than enough to fit the blend's three numbers.
const MAX_VALIDATION_ACTIONS: usize = 600;

/// An action's verb and noun, unless the model lacks one of them.
pub type Pair = Option<(usize, usize)>;

pub struct MemorySampler<'a> {
    pub fitting: &'a Fitting<'a>,
    pub model: &'a Model,
    pub pace_s: f64,
    /// Whether each video is played only from where a stream [joins it late](join_s).
    pub is_joined: bool,
}

impl MemorySampler<'_> {
    /// `take` gets each video's index, and its rows of what was remembered, each with the action
    /// that came next.
    pub fn remembered(
        &self,
        labelled: &Labelled,
        take: impl FnMut(usize, Vec<(Vec<f32>, Pair)>) -> Result<()>,
    ) -> Result<()> {
        let extra = [NEARBY_CUTOFFS, self.fitting.settings.early_cutoffs];
        let remembered = |encoder: &mut ClipEncoder| {
            Ok(encoder.scorer().past().map(|past| past.inputs()[1].to_vec()).unwrap_or_default())
        };
        self.play(labelled, extra, 1, remembered, take)
    }

    /// Gives what the decoder would get at each validation action's own cutoff, and at one earlier
    /// cutoff since the action before.
    pub fn of_validation(&self) -> Result<Vec<(Encoded, Pair)>> {
        let (val, mut all) = (&self.fitting.examples.val, Vec::new());
        let stride = val.clips.len().div_ceil(MAX_VALIDATION_ACTIONS);
        self.play(
            val,
            [0, 1],
            stride,
            |encoder| Ok(encoder.encode()?.remove(0)),
            |_, samples| {
                all.extend(samples);
                Ok(())
            },
        )?;
        Ok(all)
    }

    /// Calls `sample` at the cutoffs of every `stride`th action. They are its own, and as many
    /// nearby and early ones as `extra` says.
    fn play<T: Send>(
        &self,
        labelled: &Labelled,
        extra: [usize; 2],
        stride: usize,
        sample: impl Fn(&mut ClipEncoder) -> Result<T> + Sync,
        mut take: impl FnMut(usize, Vec<(T, Pair)>) -> Result<()>,
    ) -> Result<()> {
        let Fitting { seed, compute, observer, .. } = *self.fitting;
        let dataset = labelled.clips.dataset;
        let actions: Vec<_> =
            labelled.clips.segments.iter().copied().zip(labelled.pairs.iter().copied()).collect();
        let videos = &actions.chunk_by(|a, b| a.0.video == b.0.video).collect::<Vec<_>>();
        let play_video = |encoder: &mut ClipEncoder, actions: &[(&Segment, Pair)]| {
            let video = dataset.video_of(actions[0].0);
            let random = &mut generator(seed, &format!("rehearsal {}", video.name));
            let mut cutoffs = self.cutoffs(actions, extra, stride, random).into_iter().peekable();
            let mut frames = video.step_frames(&dataset.manifest, self.model.step_s());
            if self.is_joined {
                let from_s = join_s(video, actions[actions.len() - 1].0.start_s);
                frames.retain(|&frame| dataset.manifest.time_s(frame) >= from_s);
            }
            let mut samples = Vec::new();
            encoder.reset();
            for (step, &frame) in frames.iter().enumerate() {
                let t_s = dataset.manifest.time_s(frame);
                encoder.push(
                    &[video.frame(frame)?],
                    &[false],
                    &[video.pictures.evidence(frame)?],
                )?;
                let next_s = frames
                    .get(step + 1)
                    .map_or(f64::INFINITY, |&next| dataset.manifest.time_s(next));
                while let Some((cutoff_s, pair)) =
                    cutoffs.next_if(|(cutoff_s, _)| *cutoff_s < next_s)
                {
                    if cutoff_s >= t_s && encoder.is_ready() {
                        samples.push((sample(encoder)?, pair));
                    }
                }
                if cutoffs.peek().is_none() {
                    break;
                }
            }
            Ok(samples)
        };
        let new_worker = || {
            let mut encoder = ClipEncoder::new(self.model, compute, 1)?;
            Ok(move |index: usize| play_video(&mut encoder, videos[index]))
        };
        workers::in_order(0..videos.len(), compute.workers()?, new_worker, |index, samples| {
            take(index, samples)
                .and_then(|()| counter(observer, "rehearsing")(index + 1, videos.len()))
        })
    }

    /// Gives the cutoffs of one video in rising order, each with the action to be named there.
    fn cutoffs(
        &self,
        actions: &[(&Segment, Pair)],
        [nearby, early]: [usize; 2],
        stride: usize,
        random: &mut Generator,
    ) -> Vec<(f64, Pair)> {
        let (mut cutoffs, mut previous_s) = (Vec::new(), 0f64);
        for (index, (segment, pair)) in actions.iter().enumerate() {
            let own_s = segment.start_s - self.model.horizon_s();
            let mut times_s = vec![own_s];
            times_s.extend((0..nearby).map(|_| own_s + self.pace_s * random.random_range(NEARBY)));
            times_s
                .extend((0..early).map(|_| own_s - (own_s - previous_s) * random.random::<f64>()));
            if index % stride == 0 {
                cutoffs.extend(times_s.into_iter().map(|time_s| (time_s, *pair)));
            }
            previous_s = own_s;
        }
        cutoffs.sort_by(|a, b| a.0.total_cmp(&b.0));
        cutoffs
    }
}
