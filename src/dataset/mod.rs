//! Dataset folders: labels, features, splits, and the clips cut from them.

mod checks;
mod clips;
mod footage;
mod labels;
mod manifest;
mod names;
mod split;
#[cfg(test)]
mod tests;
mod times;
mod truth;
mod videos;

use std::path::{Path, PathBuf};

pub use clips::{Clip, Sampling};
pub use footage::Footage;
pub use labels::Segment;
pub use manifest::Manifest;
pub use split::{Split, SplitRule};
pub use truth::{TrueAction, Truth};
pub use videos::Video;

use crate::{Error, Result};

pub const LABELS_FILE: &str = "labels.csv";
pub const VIDEOS_FOLDER: &str = "videos";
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
        Self::open_with_features(folder, folder)
    }

    /// With the labels of `folder`, and the features that were extracted to `extracted`.
    pub fn open_with_features(folder: &Path, extracted: &Path) -> Result<Self> {
        require_labels(folder)?;
        let labels_path = folder.join(LABELS_FILE);
        let mut segments = labels::read(&labels_path)?;
        let (videos, dim) =
            videos::find(&extracted.join(FEATURES_FOLDER), &mut segments, &labels_path)?;
        let manifest = Manifest::of_dataset(extracted)?;
        let manifest_path = extracted.join(manifest::FILE_NAME);
        let dataset = Self { manifest, dim, videos, segments, labels_path, manifest_path };
        dataset.refuse_what_must_be_wrong()?;
        dataset.warn_of_what_may_be_wrong();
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

pub fn features_path(folder: &Path, video: &str) -> PathBuf {
    folder.join(FEATURES_FOLDER).join(format!("{video}.npy"))
}

fn require_labels(folder: &Path) -> Result<()> {
    if folder.join(LABELS_FILE).exists() {
        return Ok(());
    }
    let workbooks = ["labels.xlsx", "labels.xls", "labels.ods", "labels.numbers"];
    let remedy =
        "Give a dataset folder: labels.csv, with videos/ or with features/ and dataset.toml";
    let error = match workbooks.into_iter().find(|name| folder.join(name).exists()) {
        Some(workbook) => {
            Error::new(format!("it has {workbook} but no labels.csv"), "Save the sheet as CSV")
        }
        None if folder.is_dir() => Error::new("it has no labels.csv", remedy),
        None => Error::new("it is not a folder", remedy),
    };
    Err(error.in_file(folder))
}
