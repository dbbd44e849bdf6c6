//! The files of features that the labels name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Segment;
use super::names::{self, Listing};
use crate::files::array::{self, ArrayReader};
use crate::files::folder;
use crate::{Error, Result};

pub struct Video {
    pub name: String,
    pub path: PathBuf,
    pub frames: usize,
}

/// Finds each segment's features, and their common width. Segments take their file's name, and
/// are sorted.
pub fn find(
    folder: &Path,
    segments: &mut [Segment],
    labels_path: &Path,
) -> Result<(Vec<Video>, usize)> {
    let files = list(folder)?;
    names::resolve(segments, &files, Listing::Features)
        .map_err(|error| error.in_file(labels_path))?;
    super::labels::sort(segments);

    let mut videos = Vec::new();
    let mut widths = Vec::new();
    for of_video in segments.chunk_by(|a, b| a.video == b.video) {
        let name = of_video[0].video.clone();
        let path = files[&name].clone();
        let reader = ArrayReader::open(&path)?;
        reader.require_whole()?;
        widths.push(reader.columns());
        videos.push(Video { name, path, frames: reader.rows() });
    }
    let dim = common_width(&videos, &widths)?;
    Ok((videos, dim))
}

fn list(features: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut paths = folder::entries(features).map_err(|error| {
        let remedy = "Put each video in videos/, or its features in features/VIDEO.npy";
        Error::new(format!("cannot list it: {error}"), remedy).in_file(features)
    })?;
    paths.retain(|path| array::has_extension(path));
    names::by_name(paths)
}

/// The width that most files have, so that the odd one out gets the blame.
fn common_width(videos: &[Video], widths: &[usize]) -> Result<usize> {
    let mut counts = BTreeMap::new();
    widths.iter().for_each(|&width| *counts.entry(width).or_insert(0) += 1);
    let usual = counts.iter().max_by_key(|(_, count)| **count).map_or(0, |(width, _)| *width);
    let all_transposed =
        counts.len() > 1 && videos.iter().all(|video| video.frames == videos[0].frames);
    let dim = if all_transposed && counts[&usual] == 1 { videos[0].frames } else { usual };
    match widths.iter().position(|&width| width != dim) {
        Some(odd) => ArrayReader::open(&videos[odd].path)?
            .require_width(dim, "the rest of the dataset")
            .map(|()| dim),
        None => Ok(dim),
    }
}
