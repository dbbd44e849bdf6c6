//! Dataset folders: labels, features, splits, and the clips cut from them.

mod checks;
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
    manifest_path: PathBuf,
}

impl Dataset {
    pub fn open(folder: &Path) -> Result<Self> {
        let labels_path = folder.join(LABELS_FILE);
        if !labels_path.exists() {
            return Err(not_a_dataset(folder).in_file(folder));
        }
        let mut segments = labels::read(&labels_path)?;
        let (videos, dim) =
            videos::find(&folder.join(FEATURES_FOLDER), &mut segments, &labels_path)?;
        let manifest = Manifest::of_dataset(folder)?;
        let manifest_path = folder.join(manifest::FILE_NAME);
        let dataset = Self { manifest, dim, videos, segments, labels_path, manifest_path };
        dataset.check()?;
        Ok(dataset)
    }

    pub fn labels_path(&self) -> &Path {
        &self.labels_path
    }

    /// Every file that was read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let features = self.videos.iter().map(|video| video.path.as_path());
        features.chain([self.labels_path.as_path(), &self.manifest_path])
    }

    /// Each video with its segments, in the order of `segments`.
    pub fn segments_by_video(&self) -> impl Iterator<Item = (&Video, &[Segment])> {
        self.videos.iter().zip(self.segments.chunk_by(|a, b| a.video == b.video))
    }
}

fn not_a_dataset(folder: &Path) -> Error {
    let workbooks = ["labels.xlsx", "labels.xls", "labels.ods", "labels.numbers"];
    if let Some(workbook) = workbooks.into_iter().find(|name| folder.join(name).exists()) {
        return Error::new(format!("it has {workbook} but no labels.csv"), "Save the sheet as CSV");
    }
    let cause = if folder.is_dir() { "it has no labels.csv" } else { "it is not a folder" };
    Error::new(cause, "Give a dataset folder, with labels.csv, dataset.toml and features/VIDEO.npy")
}
