//! Dataset folders: labels, features, splits, and the clips cut from them.

mod clips;
mod labels;
mod manifest;
mod split;
pub mod synthetic;
#[cfg(test)]
mod tests;
mod times;
mod videos;

use std::path::{Path, PathBuf};

pub use clips::{Clip, Sampling};
pub use labels::Segment;
pub use manifest::Manifest;
pub use split::{Split, SplitRule};
pub use videos::Video;

use crate::{Error, Result};

const LABELS_FILE: &str = "labels.csv";
const FEATURES_FOLDER: &str = "features";

/// A dataset whose labels and feature headers have been checked. Nothing is ever written to it.
pub struct Dataset {
    pub manifest: Manifest,
    /// Values in one frame's features.
    pub dim: usize,
    /// Those that have labels, by name.
    pub videos: Vec<Video>,
    pub segments: Vec<Segment>,
    labels_path: PathBuf,
}

impl Dataset {
    pub fn open(folder: &Path) -> Result<Self> {
        let labels_path = folder.join(LABELS_FILE);
        if !labels_path.exists() {
            let cause = if folder.is_dir() { "it has no labels.csv" } else { "it is not a folder" };
            let remedy =
                "Give a dataset folder, with labels.csv, dataset.toml and features/VIDEO.npy";
            return Err(Error::new(cause, remedy).in_file(folder));
        }
        let mut segments = labels::read(&labels_path)?;
        let (videos, dim) =
            videos::find(&folder.join(FEATURES_FOLDER), &mut segments, &labels_path)?;
        let manifest = Manifest::of_dataset(folder)?;
        let dataset = Self { manifest, dim, videos, segments, labels_path };
        dataset.check_segments_lie_in_their_videos()?;
        Ok(dataset)
    }

    pub fn labels_path(&self) -> &Path {
        &self.labels_path
    }

    fn duration_s(&self, video: &Video) -> f64 {
        self.manifest.time_s(video.frames)
    }

    /// Catches times in frames or milliseconds, and a wrong `fps`.
    fn check_segments_lie_in_their_videos(&self) -> Result<()> {
        // Features often stop a little short of their video's end.
        const SLACK_S: f64 = 2.0;
        for (video, segments) in self.segments_by_video() {
            let end_s = self.duration_s(video);
            if let Some(late) = segments.iter().find(|segment| segment.start_s > end_s + SLACK_S) {
                let cause = format!(
                    "it starts at {} s, but the features of `{}` end at {end_s:.1} s",
                    late.start_s, video.name
                );
                let remedy =
                    "Give times in seconds, check `fps` in dataset.toml, or remove the row";
                return Err(Error::new(cause, remedy)
                    .on_line(late.line)
                    .in_file(&self.labels_path));
            }
        }
        Ok(())
    }

    /// Each video with its segments, in the order of `segments`.
    pub fn segments_by_video(&self) -> impl Iterator<Item = (&Video, &[Segment])> {
        self.videos.iter().zip(self.segments.chunk_by(|a, b| a.video == b.video))
    }
}
