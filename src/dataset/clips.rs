//! Cuts a clip for each labelled segment. A clip is the window of frames that ends one horizon
//! before the segment's action starts, and is what a model predicts from.

use std::ops::Range;

use forelook_core::WINDOW;
use forelook_core::camera::Evidence;
use forelook_core::model::is_usable;

use super::{Dataset, Manifest, Segment, Video};
use crate::{Error, Result};

/// This fraction of a frame keeps a time that is exactly on a frame from rounding to its neighbour.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub horizon_s: f64,
    pub step_s: f64,
}

impl Sampling {
    /// Lengthens the step to one frame, where the features are slower than the step asked for.
    pub fn no_faster_than(self, fps: f64) -> Self {
        Self { step_s: self.step_s.max(fps.recip()), ..self }
    }

    /// Gives the frame at each position of a segment's window, or `None` outside the recording.
    pub fn frames(
        self,
        segment: &Segment,
        video: &Video,
        manifest: &Manifest,
    ) -> [Option<usize>; WINDOW] {
        let Manifest { fps, first_frame_s, rulstm_sampling, .. } = *manifest;
        let newest = ((segment.start_s - self.horizon_s - first_frame_s) * fps + ROUNDING).floor();
        // What a sparse store lacks is an error, and not the end of its video.
        let end = if video.is_sparse() { f64::from(u32::MAX) } else { video.frames as f64 };
        std::array::from_fn(|position| {
            let back_s = (WINDOW - 1 - position) as f64 * self.step_s;
            let frame = if rulstm_sampling {
                // The arithmetic must be in exactly this order, since a sparse store holds only the
                // frames that it gives.
                ((segment.start_s - (self.horizon_s + back_s)) * fps).floor()
                    - (first_frame_s * fps).round()
            } else {
                (newest - back_s * fps + ROUNDING).floor()
            };
            (0.0..end).contains(&frame).then_some(frame as usize)
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// The shape is [WINDOW, dim]. A padded position holds the first real frame, for corruptions to
    /// work on.
    pub frames: Vec<f32>,
    pub padded: [bool; WINDOW],
    pub evidence: [Option<Evidence>; WINDOW],
    /// This is the newest row of its video's features that the clip reaches.
    pub last_frame: usize,
}

/// Holds segments whose clips have all been read once, so that a fault shows before any long work.
/// It holds no features: each clip is read again when it is wanted.
#[derive(Clone)]
pub struct ClipSet<'a> {
    pub dataset: &'a Dataset,
    pub sampling: Sampling,
    /// These segments have a clip. They are in the dataset's order.
    pub segments: Vec<&'a Segment>,
    /// These segments have no usable frame before their cutoff.
    pub without_frames: Vec<&'a Segment>,
    /// This checksum covers the labels and the clips' values, so that work is resumed only on the
    /// data that it began with.
    pub crc32: u32,
}

impl<'a> ClipSet<'a> {
    /// Reads every clip once. `after_each` is told how many segments are done and the total, and
    /// can end the work with an error.
    pub fn survey(
        dataset: &'a Dataset,
        sampling: Sampling,
        all: &[&'a Segment],
        after_each: &dyn Fn(usize, usize) -> Result<()>,
    ) -> Result<Self> {
        let (mut segments, mut without_frames) = (Vec::new(), Vec::new());
        let mut hasher = crc32fast::Hasher::new();
        for of_video in all.chunk_by(|a, b| a.video == b.video) {
            let (video, mut unusable) = (dataset.video_of(of_video[0]), 0);
            for &segment in of_video {
                let Segment { video: name, start_s, verb, noun, subsets, .. } = segment;
                hasher.update(format!("{name}\n{start_s}\n{verb}\n{noun}\n{subsets}\n").as_bytes());
                let frames = sampling.frames(segment, video, &dataset.manifest);
                let clip = Clip::read(video, frames)?;
                let is_padded = |at: usize| clip.as_ref().is_none_or(|clip| clip.padded[at]);
                unusable +=
                    usize::from((0..WINDOW).any(|at| frames[at].is_some() && is_padded(at)));
                if let Some(clip) = &clip {
                    hasher.update(bytemuck::cast_slice(&clip.frames));
                }
                if clip.is_some() { &mut segments } else { &mut without_frames }.push(segment);
                after_each(segments.len() + without_frames.len(), all.len())?;
            }
            warn_of_unusable(dataset, video, unusable, of_video.len());
        }
        Ok(Self { dataset, sampling, segments, without_frames, crc32: hasher.finalize() })
    }

    pub fn len(&self) -> usize {
        self.segments.len()
    }

    pub fn videos(&self) -> Vec<&'a Video> {
        let by_video = self.segments.chunk_by(|a, b| a.video == b.video);
        by_video.map(|segments| self.dataset.video_of(segments[0])).collect()
    }

    /// Gives the indices of each video's clips.
    pub fn by_video(&self) -> Vec<Range<usize>> {
        let by_video = self.segments.chunk_by(|a, b| a.video == b.video);
        let range =
            |end: &mut usize, own: &[_]| Some(std::mem::replace(end, *end + own.len())..*end);
        by_video.scan(0, range).collect()
    }

    /// Counts the steps from the start of its video to the clip at `index`. They are its past.
    pub fn steps_before(&self, index: usize) -> usize {
        let (segment, manifest) = (self.segments[index], &self.dataset.manifest);
        let first = self.sampling.frames(segment, self.dataset.video_of(segment), manifest)[0];
        (first.unwrap_or(0) as f64 / (self.sampling.step_s * manifest.fps)).round() as usize
    }

    /// Gives one of the windows that the past of the clip at `index` is cut into, counting from the
    /// start of its video. A window with no usable frame is `None`.
    pub fn past_window(&self, index: usize, window: usize) -> Result<Option<Clip>> {
        let video = self.dataset.video_of(self.segments[index]);
        let frames_per_step = self.sampling.step_s * self.dataset.manifest.fps;
        let frame =
            |position| ((window * WINDOW + position) as f64 * frames_per_step + ROUNDING) as usize;
        Clip::read(video, std::array::from_fn(|at| Some(frame(at)).filter(|it| *it < video.frames)))
    }

    pub fn clip(&self, index: usize) -> Result<Clip> {
        let (segment, manifest) = (self.segments[index], &self.dataset.manifest);
        let video = self.dataset.video_of(segment);
        Clip::read(video, self.sampling.frames(segment, video, manifest))?.ok_or_else(|| {
            Error::new("it changed while it was in use", "Run it again").in_file(&video.path)
        })
    }
}

fn warn_of_unusable(dataset: &Dataset, video: &Video, clips: usize, total: usize) {
    let (name, path) = (&video.name, video.path.display());
    if clips > 0 && dataset.is_of_videos() {
        tracing::warn!(
            "`{name}` lacks frames for {clips} of {total} clips, which are padded there"
        );
    } else if clips > 0 {
        tracing::warn!(
            "{path}: {clips} of {total} clips of `{name}` have frames that hold NaN, infinity or huge values, and are padded there"
        );
    }
}

impl Clip {
    /// Gives `None` if none of `frames` is usable.
    fn read(video: &Video, frames: [Option<usize>; WINDOW]) -> Result<Option<Self>> {
        let mut rows = [const { None }; WINDOW];
        for (row, frame) in rows.iter_mut().zip(frames) {
            *row = frame.map(|frame| video.frame(frame)).transpose()?.filter(|row| is_usable(row));
        }
        let mut evidence = [None; WINDOW];
        for (evidence, frame) in evidence.iter_mut().zip(frames) {
            *evidence = frame.map_or(Ok(None), |frame| video.evidence(frame))?;
        }
        let first_real = rows.iter().flatten().next();
        Ok(first_real.zip(frames.into_iter().flatten().max()).map(|(first_real, last_frame)| {
            Self {
                frames: rows.each_ref().map(|row| row.as_deref().unwrap_or(first_real)).concat(),
                padded: rows.each_ref().map(Option::is_none),
                evidence,
                last_frame,
            }
        }))
    }
}
