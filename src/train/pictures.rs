//! This is what training takes from the checks of its videos' pictures: which checks suit their
//! camera, which frames are bad, and spoiled pictures for TRS to learn from.

use forelook_core::Camera;
use forelook_core::camera::{Judge, Verdict};
use forelook_core::model::is_usable;
use forelook_core::random::Generator;
use rand::seq::IndexedRandom;

use crate::Result;
use crate::array::MappedArray;
use crate::dataset::{ClipSet, Video};

#[derive(Clone)]
pub struct Pictures<'a> {
    pub judge: Judge,
    /// These are the usable rows of the training videos' spoiled features.
    spoiled: Vec<(&'a MappedArray, usize)>,
    checked: usize,
    bad: usize,
}

impl<'a> Pictures<'a> {
    pub fn of(videos: &[&'a Video]) -> Result<Self> {
        let (mut evidence, mut spoiled) = (Vec::new(), Vec::new());
        for video in videos {
            evidence.extend(video.pictures.all_evidence()?);
            let Some(array) = video.pictures.spoiled() else { continue };
            for row in 0..array.rows() {
                spoiled.extend(is_usable(&array.row(row)?).then_some((array, row)));
            }
        }
        let judge = Judge::of_training(&evidence);
        let bad = evidence.iter().filter(|evidence| judge.verdict(evidence).is_bad()).count();
        Ok(Self { judge, spoiled, checked: evidence.len(), bad })
    }

    /// Tells the user what the checks found. Bad frames are skipped only with `trs_context`.
    pub fn report(&self, trs_context: bool) {
        for fault in &self.judge.ignored {
            match fault {
                Camera::Frozen => tracing::info!(
                    "The camera stands still in the training videos, so the model calls no picture frozen."
                ),
                _ => tracing::warn!(
                    "most training pictures would be called `{}`, so the model leaves out that check. Look at the videos.",
                    fault.name()
                ),
            }
        }
        if trs_context && self.bad > 0 {
            let Self { bad, checked, .. } = self;
            tracing::info!("{bad} of {checked} training pictures are bad, and are skipped.");
        }
    }

    pub fn verdict(&self, video: &Video, frame: usize) -> Result<Option<Verdict>> {
        Ok(video.pictures.evidence(frame)?.map(|evidence| self.judge.verdict(&evidence)))
    }

    /// Gives a frame's features, unless they are unusable or their picture is bad.
    pub fn good_frame(&self, video: &Video, frame: usize) -> Result<Option<Vec<f32>>> {
        let is_bad = self.verdict(video, frame)?.is_some_and(Verdict::is_bad);
        Ok(Some(video.frame(frame)?).filter(|features| !is_bad && is_usable(features)))
    }

    /// Says whether most of the pictures of the clip at `index` are bad.
    pub fn is_mostly_bad(&self, clips: &ClipSet, index: usize) -> Result<bool> {
        let (segment, dataset) = (clips.segments[index], clips.dataset);
        let (video, mut balance) = (dataset.video_of(segment), 0);
        for frame in clips.sampling.frames(segment, video, &dataset.manifest).into_iter().flatten()
        {
            balance +=
                if self.verdict(video, frame)?.is_some_and(Verdict::is_bad) { 1 } else { -1 };
        }
        Ok(balance > 0)
    }

    /// Draws the features of a spoiled picture, if there are any.
    pub fn draw_spoiled(&self, random: &mut Generator) -> Result<Option<Vec<f32>>> {
        self.spoiled.choose(random).map(|(array, row)| array.row(*row)).transpose()
    }
}
