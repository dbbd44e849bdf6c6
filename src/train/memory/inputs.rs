//! A memory reads more of each video than the clips that the network trains on.
//! This module says which frames those are, and hashes them so that a change to one is noticed.

use std::collections::BTreeSet;

use forelook_core::WINDOW;

use crate::Result;
use crate::dataset::{ClipSet, Segment, Video};
use crate::progress::{Observer, counter};
use crate::recipe::MemorySettings;
use crate::train::Examples;
use crate::train::follower::TAIL_PACES;

/// This many frames are enough to find the principal components from.
const MAX_SAMPLED_FRAMES: usize = 20_000;

/// Gives the pace, which is the median time from one training action's start to the next.
/// Half-lives are counted in paces, so that one recipe suits a task of seconds and one of minutes.
pub fn pace_s(segments: &[&Segment], step_s: f64) -> f64 {
    let neighbours = segments.windows(2).filter(|pair| pair[0].video == pair[1].video);
    let mut gaps_s: Vec<f64> = neighbours.map(|pair| pair[1].start_s - pair[0].start_s).collect();
    gaps_s.sort_by(f64::total_cmp);
    gaps_s.get(gaps_s.len() / 2).map_or(WINDOW as f64 * step_s, |gap_s| gap_s.max(step_s))
}

pub fn half_lives_s(settings: &MemorySettings, pace_s: f64) -> Vec<f64> {
    settings.half_lives.iter().map(|paces| paces * pace_s).collect()
}

/// Gives the distance between the frames of a training video that the projection is fitted on.
pub fn projection_stride(videos: &[&Video]) -> usize {
    let frames: usize = videos.iter().map(|video| video.frames).sum();
    frames.div_ceil(MAX_SAMPLED_FRAMES).max(1)
}

/// Hashes the frames of the training and validation videos that a memory may be fitted on.
/// The choice of frames depends on neither the seed nor the memory's settings.
pub fn frames_crc32(examples: &Examples, observer: Observer) -> Result<u32> {
    let (train, val) = (&examples.train.clips, &examples.val.clips);
    let (pace_s, stride) =
        (pace_s(&train.segments, train.sampling.step_s), projection_stride(&train.videos()));
    let mut videos = streamed_frames(train, pace_s);
    for (video, frames) in &mut videos {
        frames.extend((0..video.frames).step_by(stride));
    }
    videos.extend(streamed_frames(val, pace_s));

    let mut hasher = crc32fast::Hasher::new();
    // A follower also learns from where actions end, which the clips' own checksum leaves out.
    train
        .segments
        .iter()
        .chain(&val.segments)
        .for_each(|it| hasher.update(&it.end_s.to_le_bytes()));
    for (done, (video, frames)) in (1..).zip(&videos) {
        for &frame in frames {
            hasher.update(bytemuck::cast_slice(&video.frame(frame)?));
        }
        counter(observer, "checking")(done, videos.len())?;
    }
    Ok(hasher.finalize())
}

/// Gives each video with the frames that are streamed: its steps, to a little after its last action.
fn streamed_frames<'a>(clips: &ClipSet<'a>, pace_s: f64) -> Vec<(&'a Video, BTreeSet<usize>)> {
    let (dataset, sampling) = (clips.dataset, clips.sampling);
    let mut videos = Vec::new();
    for segments in clips.segments.chunk_by(|a, b| a.video == b.video) {
        let last = segments[segments.len() - 1];
        let end_s = last.end_s + TAIL_PACES * pace_s;
        let video = dataset.video_of(last);
        let steps = video.step_frames(&dataset.manifest, sampling.step_s).into_iter();
        let streamed = steps.take_while(|&frame| dataset.manifest.time_s(frame) <= end_s);
        videos.push((video, streamed.collect()));
    }
    videos
}
