//! A memory reads more of each video than the clips that the network trains on.
//! This module says which frames those are, and hashes them so that a change to one is noticed.

use std::collections::BTreeSet;

use forelook_core::WINDOW;
use forelook_core::model::Memory;

use super::sampler::NEARBY;
use crate::Result;
use crate::dataset::{ClipSet, Video};
use crate::evaluate::streaming::step_frames;
use crate::progress::{Observer, counter};
use crate::recipe::{MemorySettings, Recipe};
use crate::train::Examples;

/// This many frames are enough to find the principal components from.
const MAX_SAMPLED_FRAMES: usize = 20_000;

/// Gives the pace, which is the median time from one training action's start to the next.
/// Half-lives are counted in paces, so that one recipe suits a task of seconds and one of minutes.
pub fn pace_s(train: &ClipSet) -> f64 {
    let neighbours = train.segments.windows(2).filter(|pair| pair[0].video == pair[1].video);
    let mut gaps_s: Vec<f64> = neighbours.map(|pair| pair[1].start_s - pair[0].start_s).collect();
    gaps_s.sort_by(f64::total_cmp);
    let window_s = WINDOW as f64 * train.sampling.step_s;
    gaps_s.get(gaps_s.len() / 2).map_or(window_s, |gap_s| gap_s.max(train.sampling.step_s))
}

pub fn half_lives_s(settings: &MemorySettings, pace_s: f64) -> Vec<f64> {
    settings.half_lives.iter().map(|paces| paces * pace_s).collect()
}

/// Gives how far before a clip the memory will read, once `recipe` is trained on `examples`.
pub fn reach_s(recipe: &Recipe, examples: &Examples) -> f64 {
    let half_lives_s = half_lives_s(&recipe.memory, pace_s(&examples.train.clips));
    Memory::untrained(recipe.shape(1, 1, 1), 1, half_lives_s).reach_s()
}

/// Gives the distance between the frames of a training video that the projection is fitted on.
pub fn projection_stride(train: &ClipSet) -> usize {
    let frames: usize = train.videos().iter().map(|video| video.frames).sum();
    frames.div_ceil(MAX_SAMPLED_FRAMES).max(1)
}

/// Hashes the frames of the training and validation videos that a memory may be fitted on.
/// The choice of frames depends on neither the seed nor the memory's settings.
pub fn frames_crc32(examples: &Examples, observer: Observer) -> Result<u32> {
    let (train, val) = (&examples.train.clips, &examples.val.clips);
    let (pace_s, stride) = (pace_s(train), projection_stride(train));
    let mut videos = streamed_frames(train, pace_s);
    for (video, frames) in &mut videos {
        frames.extend((0..video.frames).step_by(stride));
    }
    videos.extend(streamed_frames(val, pace_s));

    let mut hasher = crc32fast::Hasher::new();
    for (done, (video, frames)) in (1..).zip(&videos) {
        for &frame in frames {
            hasher.update(bytemuck::cast_slice(&video.frame(frame)?));
        }
        counter(observer, "checking")(done, videos.len())?;
    }
    Ok(hasher.finalize())
}

/// Gives each video with the frames that the sampler streams: its steps, as far as the latest
/// cutoff that can be drawn for its last action.
fn streamed_frames<'a>(clips: &ClipSet<'a>, pace_s: f64) -> Vec<(&'a Video, BTreeSet<usize>)> {
    let (dataset, sampling) = (clips.dataset, clips.sampling);
    let mut videos = Vec::new();
    for segments in clips.segments.chunk_by(|a, b| a.video == b.video) {
        let last = segments[segments.len() - 1];
        let end_s = last.start_s - sampling.horizon_s + NEARBY.end * pace_s;
        let video = dataset.video_of(last);
        let steps = step_frames(video, &dataset.manifest, sampling.step_s).into_iter();
        let streamed = steps.take_while(|&frame| dataset.manifest.time_s(frame) <= end_s);
        videos.push((video, streamed.collect()));
    }
    videos
}
