//! Cutting, for each segment, the window that ends a horizon before it starts.

use super::{Dataset, Manifest, Segment, Video};
use crate::Result;
use crate::files::array::ArrayReader;
use crate::model::{WINDOW, is_usable};

/// In frames. Keeps a time that is exactly on a frame from rounding to its neighbour.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub horizon_s: f64,
    pub step_s: f64,
}

impl Sampling {
    /// With a step of one frame, where the features are slower than the step asked for.
    pub fn no_faster_than(self, fps: f64) -> Self {
        Self { step_s: self.step_s.max(fps.recip()), ..self }
    }

    /// The frame at each position of a segment's window; `None` outside the recording.
    pub fn frames(
        self,
        segment: &Segment,
        video: &Video,
        manifest: &Manifest,
    ) -> [Option<usize>; WINDOW] {
        let cutoff_s = segment.start_s - self.horizon_s;
        let newest = ((cutoff_s - manifest.first_frame_s) * manifest.fps + ROUNDING).floor();
        std::array::from_fn(|position| {
            let back_s = (WINDOW - 1 - position) as f64 * self.step_s;
            let frame = (newest - back_s * manifest.fps + ROUNDING).floor();
            (0.0..video.frames as f64).contains(&frame).then_some(frame as usize)
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// [WINDOW, dim]. A padded position holds the first real frame, for corruptions to work on.
    pub frames: Vec<f32>,
    pub padded: [bool; WINDOW],
    /// The newest row of its video's features that it reaches.
    pub last_frame: usize,
}

impl Dataset {
    /// The clip of each segment, in order. It is `None` if the segment is not `wanted`, or has no
    /// usable frame before its cutoff.
    pub fn clips(&self, sampling: Sampling, wanted: &[bool]) -> Result<Vec<Option<Clip>>> {
        let mut clips = Vec::with_capacity(self.segments.len());
        for (video, segments) in self.segments_by_video() {
            let wanted = &wanted[clips.len()..][..segments.len()];
            let rows = if wanted.contains(&true) { self.usable_rows(video)? } else { Vec::new() };
            clips.extend(segments.iter().zip(wanted).map(|(segment, &is_wanted)| {
                let frames = is_wanted.then(|| sampling.frames(segment, video, &self.manifest))?;
                let last_frame = frames.into_iter().flatten().max()?;
                Clip::from_frames(frames.map(|frame| rows.get(frame?)?.as_deref()), last_frame)
            }));
        }
        Ok(clips)
    }

    fn usable_rows(&self, video: &Video) -> Result<Vec<Option<Vec<f32>>>> {
        let mut reader = ArrayReader::open(&video.path)?;
        reader.require_width(self.dim, "the rest of the dataset")?;
        let mut rows = Vec::new();
        while let Some(row) = reader.next_row()? {
            rows.push(is_usable(&row).then_some(row));
        }
        let unusable = rows.iter().filter(|row| row.is_none()).count();
        let (name, path, total) = (&video.name, video.path.display(), rows.len());
        if unusable > 0 && self.is_of_videos() {
            tracing::warn!(
                "`{name}` has no frame for {unusable} of its {total} steps, which are padded"
            );
        } else if unusable > 0 {
            tracing::warn!(
                "{path}: {unusable} of {total} frames hold NaN, infinity or huge values, and are padded"
            );
        }
        Ok(rows)
    }
}

impl Clip {
    fn from_frames(frames: [Option<&[f32]>; WINDOW], last_frame: usize) -> Option<Self> {
        let first_real = frames.into_iter().flatten().next()?;
        Some(Self {
            frames: frames.map(|frame| frame.unwrap_or(first_real)).concat(),
            padded: frames.map(|frame| frame.is_none()),
            last_frame,
        })
    }
}
