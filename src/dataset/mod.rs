//! Opens dataset folders, which hold a file of labels and either videos or their features. It
//! checks them, divides them into splits, and cuts the clips that training and evaluation use.

mod checks;
mod classes;
mod clips;
mod editing;
mod footage;
pub mod import;
pub mod labels;
pub mod lmdb;
mod loose;
mod manifest;
mod names;
mod picture_data;
mod recorded;
mod split;
#[cfg(test)]
mod tests;
mod times;
mod truth;
mod videos;

use std::path::{Path, PathBuf};

pub use classes::{Classes, Found};
pub use clips::{Clip, ClipSet, Sampling};
pub use editing::{Edit, Label, LabelFile, action_names, is_among, parse_added};
pub use footage::Footage;
pub use labels::{PARTS, Segment};
pub use manifest::{Benchmark, Manifest};
pub use names::{loosely, stem};
pub use picture_data::PictureData;
pub use recorded::{PlayedStep, RecordedFrame, RecordedSteps};
pub use split::{Split, SplitRule};
pub use truth::{TrueAction, Truth};
pub use videos::Video;

use crate::{Error, Result};

pub const LABELS_FILE: &str = "labels.csv";
/// This file lies beside the labels. It lists the segments that a challenge asks for, whose labels
/// are secret.
const UNLABELLED_FILE: &str = "unlabelled.csv";
pub const VIDEOS_FOLDER: &str = "videos";
const FEATURES_FOLDER: &str = "features";

/// Holds a dataset whose labels and feature headers have been checked. Nothing is ever written to
/// it.
pub struct Dataset {
    pub manifest: Manifest,
    /// One frame's features have this many values.
    pub dim: usize,
    /// These are the videos that have labels, sorted by name.
    pub videos: Vec<Video>,
    pub segments: Vec<Segment>,
    /// The classes are present where the manifest lists them. Otherwise they are whatever training
    /// sees.
    pub classes: Option<Classes>,
    labels_path: PathBuf,
    /// These are the paths of the manifest, any list of classes, and the videos' picture data.
    other_files: Vec<PathBuf>,
}

impl Dataset {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with_features(&labels_in(folder)?, folder)
    }

    /// Opens a file of labels with the features in the folder `extracted`.
    pub fn open_with_features(labels_path: &Path, extracted: &Path) -> Result<Self> {
        let dataset = Self::in_folder(labels::read(labels_path)?, labels_path.into(), extracted)?;
        dataset.warn_of_what_may_be_wrong();
        Ok(dataset)
    }

    /// Joins `segments` to the features in `folder`.
    pub fn of_segments(segments: Vec<Segment>, folder: &Path) -> Result<Self> {
        Self::in_folder(segments, folder.join(LABELS_FILE), folder)
    }

    /// Opens the segments that a challenge asks for, whose verbs and nouns are empty.
    pub fn open_unlabelled(folder: &Path) -> Result<Self> {
        let path = folder.join(UNLABELLED_FILE);
        if labels_in(folder).map(|_| !path.exists())? {
            let remedy = "Import labels that include the test timestamps, or use --validation";
            return Err(Error::new(format!("it has no {UNLABELLED_FILE}"), remedy).in_file(folder));
        }
        Self::in_folder(labels::read_unlabelled(&path)?, path, folder)
    }

    fn in_folder(mut segments: Vec<Segment>, labels_path: PathBuf, folder: &Path) -> Result<Self> {
        let manifest = Manifest::of_dataset(folder)?;
        let classes_path = manifest.classes.as_ref().map(|path| folder.join(path));
        let classes = classes_path.as_deref().map(Classes::read).transpose()?;
        if let Some(classes) = &classes {
            classes.respell(&mut segments).map_err(|error| error.in_file(&labels_path))?;
        }
        let features =
            folder.join(manifest.features.as_deref().unwrap_or(FEATURES_FOLDER.as_ref()));
        if !features.exists() && (manifest.features.is_some() || manifest.benchmark.is_some()) {
            let cause = format!("its features are not at {}", features.display());
            let remedy = "Run `forelook import` again, with --features where they are";
            return Err(Error::new(cause, remedy).in_file(folder));
        }
        let dataset = Self::new(segments, labels_path, manifest, &features)?;
        let of_pictures = dataset.videos.iter().filter_map(|video| PictureData::paths(&video.path));
        let other_files = [folder.join(manifest::FILE_NAME)].into_iter().chain(classes_path);
        let other_files =
            other_files.chain(of_pictures.flatten().filter(|it| it.exists())).collect();
        Ok(Self { classes, other_files, ..dataset })
    }

    fn new(
        mut segments: Vec<Segment>,
        labels_path: PathBuf,
        manifest: Manifest,
        features: &Path,
    ) -> Result<Self> {
        let (videos, dim) =
            videos::find(features, manifest.transposed, &mut segments, &labels_path)?;
        let other_files = Vec::new();
        let dataset =
            Self { manifest, dim, videos, segments, classes: None, labels_path, other_files };
        dataset.refuse_what_must_be_wrong().map(|()| dataset)
    }

    pub fn labels_path(&self) -> &Path {
        &self.labels_path
    }

    /// Lists every file that was read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let features = self.videos.iter().map(|video| video.path.as_path());
        features
            .chain([&self.labels_path].into_iter().chain(&self.other_files).map(PathBuf::as_path))
    }

    /// Refuses a sparse store, since a model with a memory needs every frame.
    pub fn require_past(&self) -> Result<()> {
        self.videos.iter().find(|video| video.is_sparse()).map_or(Ok(()), |video| {
            let cause = "it is a sparse store, which has no past for a memory to hold";
            let remedy = "Train with `--config paper`, or import a store of every frame";
            Err(Error::new(cause, remedy).in_file(&video.path))
        })
    }

    /// `segment` must be one of this dataset's.
    pub fn video_of(&self, segment: &Segment) -> &Video {
        &self.videos[self.videos.partition_point(|video| video.name < segment.video)]
    }

    /// `video` must be one of this dataset's.
    pub fn segments_in(&self, video: &Video) -> &[Segment] {
        let from = &self.segments[self.segments.partition_point(|it| it.video < video.name)..];
        &from[..from.partition_point(|segment| segment.video == video.name)]
    }

    pub fn has_nouns(&self) -> bool {
        self.segments.iter().any(|segment| !segment.noun.is_empty())
    }

    /// Gives each video with its segments, in the order of `segments`.
    pub fn segments_by_video(&self) -> impl Iterator<Item = (&Video, &[Segment])> {
        self.videos.iter().zip(self.segments.chunk_by(|a, b| a.video == b.video))
    }
}

pub fn features_path(folder: &Path, video: &str) -> PathBuf {
    folder.join(FEATURES_FOLDER).join(format!("{video}.npy"))
}

/// Gives the path of a dataset folder's labels, which must be there.
pub fn labels_in(folder: &Path) -> Result<PathBuf> {
    if folder.join(LABELS_FILE).exists() {
        return Ok(folder.join(LABELS_FILE));
    }
    let workbooks = ["labels.xlsx", "labels.xls", "labels.ods", "labels.numbers"];
    let remedy =
        "Give a dataset folder: labels.csv, with videos/ or with features/ and dataset.toml";
    let error = match workbooks.into_iter().find(|name| folder.join(name).exists()) {
        Some(workbook) => {
            Error::new(format!("it has {workbook} but no labels.csv"), "Save the sheet as CSV")
        }
        None if folder.join(import::PER_FRAME_FOLDER).is_dir() => Error::new(
            "it holds per-frame labels",
            "Make a dataset folder of it with `forelook import`",
        ),
        None if folder.is_dir() => Error::new("it has no labels.csv", remedy),
        None => Error::new("it is not a folder", remedy),
    };
    Err(error.in_file(folder))
}
