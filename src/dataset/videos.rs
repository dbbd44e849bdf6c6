//! Finds the features of each video that the labels name. They lie in a folder of NumPy arrays, in
//! an LMDB store or in a recording, and are read one frame at a time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forelook_core::camera::Evidence;
use forelook_core::engine::Setup;
use forelook_core::model::MAX_DIM;
use forelook_core::steps::StepGrid;

use super::lmdb::Lmdb;
use super::names::{self, Listing};
use super::{Manifest, PictureData, PlayedStep, RecordedSteps, Segment};
use crate::array::{self, MappedArray};
use crate::files::folder;
use crate::{Error, Result};

pub struct Video {
    pub name: String,
    pub path: PathBuf,
    pub frames: usize,
    pub pictures: PictureData,
    features: Features,
}

enum Features {
    Array(MappedArray),
    Store(Arc<Lmdb>),
    Recording(RecordedSteps),
    Unextracted,
}

impl Video {
    pub(super) fn unextracted(name: String, path: PathBuf, frames: usize) -> Self {
        Self {
            name,
            path,
            frames,
            pictures: PictureData::default(),
            features: Features::Unextracted,
        }
    }

    pub fn of_recording(name: String, path: PathBuf, steps: RecordedSteps) -> Self {
        let (frames, pictures) = (steps.rows(), PictureData::default());
        Self { name, path, frames, pictures, features: Features::Recording(steps) }
    }

    /// Opens the features at `path` of a video that has no labels.
    pub fn open(name: &str, path: &Path, dim: usize) -> Result<Self> {
        let array = MappedArray::open(path)?;
        array.require_width(dim, "the rest of the dataset")?;
        Self::of_array(name.to_owned(), path.to_owned(), array)
    }

    fn of_array(name: String, path: PathBuf, array: MappedArray) -> Result<Self> {
        let (frames, pictures) =
            (array.rows(), PictureData::beside(&path, array.rows(), array.columns())?);
        Ok(Self { name, path, frames, pictures, features: Features::Array(array) })
    }

    /// Frames count from 0.
    pub fn frame(&self, frame: usize) -> Result<Vec<f32>> {
        match &self.features {
            Features::Array(array) => array.row(frame),
            Features::Store(store) => store.frame(&self.name, frame),
            Features::Recording(steps) => Ok(steps.features(frame)),
            Features::Unextracted => Err(Error::bug("features were read before their extraction")),
        }
    }

    pub fn evidence(&self, frame: usize) -> Result<Option<Evidence>> {
        match &self.features {
            Features::Recording(steps) => Ok(steps.frame(frame).and_then(|frame| frame.evidence)),
            _ => self.pictures.evidence(frame),
        }
    }

    /// Lists the frames that a stream of the video would take as its steps.
    pub fn step_frames(&self, manifest: &Manifest, step_s: f64) -> Vec<usize> {
        let mut grid = StepGrid::new(step_s);
        (0..self.frames).filter(|&frame| grid.place(manifest.time_s(frame)).is_step).collect()
    }

    /// Lists the steps of a stream of the video, with all that is known of each.
    pub fn steps(&self, manifest: &Manifest, step_s: f64) -> Result<Vec<PlayedStep<'_>>> {
        if self.is_sparse() {
            let cause = "it is a sparse store, and has no whole recordings to stream";
            return Err(Error::new(cause, "Import a store of every frame").in_file(&self.path));
        }
        if let Features::Recording(steps) = &self.features {
            return Ok(steps.played());
        }
        let step = |row| PlayedStep {
            row,
            t_s: manifest.time_s(row),
            follows_reset: false,
            recorded: None,
        };
        Ok(self.step_frames(manifest, step_s).into_iter().map(step).collect())
    }

    /// Gives what the user said of a recorded stream, such as that any scene will do.
    pub fn setup(&self) -> Setup {
        match &self.features {
            Features::Recording(steps) => steps.setup,
            _ => Setup::default(),
        }
    }

    /// Says whether only some of the video's frames were kept.
    pub fn is_sparse(&self) -> bool {
        matches!(&self.features, Features::Store(store) if store.is_sparse)
    }
}

/// Finds each segment's features, in a folder of arrays or an LMDB, and their common width.
/// Segments take their file's name, and are sorted.
pub fn find(
    features: &Path,
    are_transposed: bool,
    segments: &mut [Segment],
    labels_path: &Path,
) -> Result<(Vec<Video>, usize)> {
    let (videos, dim) = match Lmdb::file_at(features) {
        Some(path) => find_in_store(path, segments)?,
        None => find_arrays(features, are_transposed, segments, labels_path)?,
    };
    if dim > MAX_DIM {
        let cause = format!("they have {dim} values a frame, over the limit of {MAX_DIM}");
        let remedy = "Check that they are [frames, dim] and not transposed, or pool them";
        return Err(Error::new(cause, remedy).in_file(features));
    }
    Ok((videos, dim))
}

fn find_arrays(
    features: &Path,
    are_transposed: bool,
    segments: &mut [Segment],
    labels_path: &Path,
) -> Result<(Vec<Video>, usize)> {
    let files = list(features)?;
    names::resolve(segments, &files, Listing::Features(features))
        .map_err(|error| error.in_file(labels_path))?;
    let names = sorted_names(segments);
    let arrays = names.iter().map(|name| MappedArray::open(&files[name]));
    let arrays = arrays.map(|array| if are_transposed { array?.transposed() } else { array });
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    let dim = common_width(&arrays)?;
    let video = |(name, array): (String, MappedArray)| {
        let path = files[&name].clone();
        Video::of_array(name, path, array)
    };
    Ok((names.into_iter().zip(arrays).map(video).collect::<Result<_>>()?, dim))
}

fn find_in_store(path: PathBuf, segments: &mut [Segment]) -> Result<(Vec<Video>, usize)> {
    let names = sorted_names(segments);
    let (store, lengths) = Lmdb::open(&path, &names).map_err(|error| error.in_file(&path))?;
    let store = Arc::new(store);
    let video = |(name, frames)| Video {
        name,
        path: path.clone(),
        frames,
        pictures: PictureData::default(),
        features: Features::Store(store.clone()),
    };
    Ok((names.into_iter().zip(lengths).map(video).collect(), store.dim))
}

fn sorted_names(segments: &mut [Segment]) -> Vec<String> {
    super::labels::sort(segments);
    segments.chunk_by(|a, b| a.video == b.video).map(|own| own[0].video.clone()).collect()
}

fn list(features: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut paths = folder::entries(features).map_err(|error| {
        let remedy = "Put each video in videos/ or its features in features/VIDEO.npy, or say where \
            they are with `features` in dataset.toml";
        Error::new(format!("cannot list it: {error}"), remedy).in_file(features)
    })?;
    paths.retain(|path| array::has_extension(path));
    names::by_name(paths)
}

/// Finds the width that most files have, so that an error names the file that differs.
fn common_width(arrays: &[MappedArray]) -> Result<usize> {
    let mut counts = BTreeMap::new();
    arrays.iter().for_each(|array| *counts.entry(array.columns()).or_insert(0) += 1);
    let usual = counts.iter().max_by_key(|(_, count)| **count).map_or(0, |(width, _)| *width);
    let all_transposed =
        counts.len() > 1 && arrays.iter().all(|array| array.rows() == arrays[0].rows());
    let dim = if all_transposed && counts[&usual] == 1 { arrays[0].rows() } else { usual };
    arrays
        .iter()
        .try_for_each(|array| array.require_width(dim, "the rest of the dataset"))
        .map(|()| dim)
}
