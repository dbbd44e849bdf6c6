//! This gives a model its scenes: frames spread evenly over the training videos. How near a frame
//! must be to one of them is set by videos that they leave out.

use forelook_core::model::{SceneFacts, Scenes};

use super::Examples;
use crate::Result;
use crate::dataset::Video;

const MOST_SCENES: usize = 256;
const MOST_TRIALS: usize = 2000;
/// This share of the left-out frames lie under the low mark that the threshold is set from.
const LOW_SHARE: f32 = 0.02;
/// The threshold is under the low mark by this share of that mark's distance from the median, since
/// a few videos do not show how much the next may differ.
const MARGIN: f32 = 0.5;

/// A frame's video, and its features at a length of 1.
type Sample<'a> = (&'a str, Vec<f32>);

/// Gives `None` where no video can be left out, or the features keep only some frames.
pub fn fit(examples: &Examples) -> Result<Option<Scenes>> {
    let train = examples.train.clips.videos();
    let all = [&train[..], &examples.val.clips.videos()].concat();
    if all.iter().any(|video| video.is_sparse()) {
        return Ok(None);
    }
    let scenes = spread(examples, &train, MOST_SCENES)?;
    let nearest = |(video, frame): &Sample| {
        let others = scenes.iter().filter(|(own, _)| own != video);
        others.map(|(_, scene)| dot(scene, frame)).reduce(f32::max)
    };
    let mut cosines: Vec<f32> =
        spread(examples, &all, MOST_TRIALS)?.iter().filter_map(nearest).collect();
    cosines.sort_by(f32::total_cmp);
    let at = |share: f32| cosines.get((share * cosines.len() as f32) as usize);
    Ok(at(LOW_SHARE).zip(at(0.5)).map(|(low, median)| Scenes {
        frames: scenes.iter().flat_map(|(_, scene)| scene).copied().collect(),
        facts: SceneFacts { familiar_from: low - MARGIN * (median - low) },
    }))
}

/// Takes at most `count` good frames, evenly spaced over `videos` laid end to end.
fn spread<'a>(examples: &Examples, videos: &[&'a Video], count: usize) -> Result<Vec<Sample<'a>>> {
    let stride = videos.iter().map(|video| video.frames).sum::<usize>().div_ceil(count).max(1);
    let frames = videos.iter().flat_map(|video| (0..video.frames).map(move |frame| (video, frame)));
    let mut samples = Vec::new();
    for (video, frame) in frames.step_by(stride) {
        let Some(features) = examples.pictures.good_frame(video, frame)? else { continue };
        let length = dot(&features, &features).sqrt();
        if length.is_normal() {
            samples.push((&*video.name, features.iter().map(|value| value / length).collect()));
        }
    }
    Ok(samples)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
