//! Streaming labelled videos through the real scorer, to see what the memory holds before each action.

use std::ops::Range;

use rand::RngExt;

use super::Fitting;
use crate::Result;
use crate::dataset::Segment;
use crate::engine::{ClipEncoder, Encoded};
use crate::model::Model;
use crate::offline::evaluate::streaming::step_frames;
use crate::offline::train::examples::Labelled;
use crate::offline::{counter, workers};
use crate::random::{Generator, generator};

/// Where an action's nearby cutoffs fall, in paces from its own.
const NEARBY: Range<f64> = -0.35..0.15;
const NEARBY_CUTOFFS: usize = 6;
/// More than the blend's three numbers need.
const MAX_VALIDATION_ACTIONS: usize = 600;

/// An action's verb and noun, unless the model lacks one of them.
pub type Pair = Option<(usize, usize)>;

pub struct Rehearsal<'a> {
    pub fitting: &'a Fitting<'a>,
    pub model: &'a Model,
    pub pace_s: f64,
}

impl Rehearsal<'_> {
    /// `take` gets each video's rows of what was remembered, each with the action that came next.
    pub fn remembered(
        &self,
        labelled: &Labelled,
        take: impl FnMut(Vec<(Vec<f32>, Pair)>) -> Result<()>,
    ) -> Result<()> {
        let extra = [NEARBY_CUTOFFS, self.fitting.recipe.memory_early_cutoffs];
        self.play(labelled, extra, 1, |encoder| Ok(encoder.remembered().to_vec()), take)
    }

    /// What the decoder would get, at each action's own cutoff and at one since the action before.
    pub fn of_validation(&self) -> Result<Vec<(Encoded, Pair)>> {
        let (val, mut all) = (&self.fitting.examples.val, Vec::new());
        let stride = val.clips.len().div_ceil(MAX_VALIDATION_ACTIONS);
        self.play(
            val,
            [0, 1],
            stride,
            |encoder| Ok(encoder.encode()?.remove(0)),
            |seen| {
                all.extend(seen);
                Ok(())
            },
        )?;
        Ok(all)
    }

    /// Calls `look` at the cutoffs of every `stride`th action: its own, and `extra` nearby and early ones.
    fn play<T: Send>(
        &self,
        labelled: &Labelled,
        extra: [usize; 2],
        stride: usize,
        look: impl Fn(&mut ClipEncoder) -> Result<T> + Sync,
        mut take: impl FnMut(Vec<(T, Pair)>) -> Result<()>,
    ) -> Result<()> {
        let Fitting { seed, compute, observer, .. } = *self.fitting;
        let dataset = labelled.clips.dataset;
        let actions = Vec::from_iter(
            labelled.clips.segments.iter().copied().zip(labelled.pairs.iter().copied()),
        );
        let videos = &Vec::from_iter(actions.chunk_by(|a, b| a.0.video == b.0.video));
        let play_video = |encoder: &mut ClipEncoder, actions: &[(&Segment, Pair)]| {
            let video = dataset.video_of(actions[0].0);
            let random = &mut generator(seed, &format!("rehearsal {}", video.name));
            let mut cutoffs = self.cutoffs(actions, extra, stride, random).into_iter().peekable();
            let frames = step_frames(video, &dataset.manifest, self.model.step_s());
            let mut seen = Vec::new();
            encoder.reset();
            for (step, &frame) in frames.iter().enumerate() {
                let t_s = dataset.manifest.time_s(frame);
                encoder.push(&[video.frame(frame)?], &[false])?;
                let next_s =
                    frames.get(step + 1).map_or(f64::INFINITY, |&it| dataset.manifest.time_s(it));
                while let Some((cutoff_s, pair)) =
                    cutoffs.next_if(|(cutoff_s, _)| *cutoff_s < next_s)
                {
                    if cutoff_s >= t_s && encoder.is_ready() {
                        seen.push((look(encoder)?, pair));
                    }
                }
                if cutoffs.peek().is_none() {
                    break;
                }
            }
            Ok(seen)
        };
        let hire = || {
            let mut encoder = ClipEncoder::new(self.model, compute, 1)?;
            Ok(move |index: usize| play_video(&mut encoder, videos[index]))
        };
        workers::in_order(0..videos.len(), compute.workers()?, hire, |index, seen| {
            take(seen).and_then(|()| counter(observer, "rehearsing")(index + 1, videos.len()))
        })
    }

    /// Times in one video, rising, each with the action to be said there.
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
