//! Lists a dataset's videos before they have features. Their names are matched against the labels,
//! so that a mistake shows before extraction begins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::names::{self, Listing};
use super::{
    Dataset, FEATURES_FOLDER, LABELS_FILE, Manifest, Segment, VIDEOS_FOLDER, Video, labels,
};
use crate::files::folder;
use crate::video::{Location, has_video_extension, holds_frames};
use crate::{Error, Result};

/// Names a video file, or a folder of frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Footage {
    pub name: String,
    pub path: PathBuf,
}

impl Footage {
    /// Says whether the dataset at `data` has videos, and no features of its own.
    pub fn is_all_there_is(data: &Path) -> bool {
        let lie_elsewhere =
            || Manifest::of_dataset(data).is_ok_and(|manifest| manifest.features.is_some());
        data.join(VIDEOS_FOLDER).is_dir()
            && !data.join(FEATURES_FOLDER).exists()
            && !lie_elsewhere()
    }

    /// Lists the videos in `data/videos`, or in `data` itself if it has no such folder.
    pub fn all(data: &Path) -> Result<Vec<Self>> {
        let inner = data.join(VIDEOS_FOLDER);
        let files = list(if inner.is_dir() { &inner } else { data })?;
        Ok(files.into_iter().map(|(name, path)| Self { name, path }).collect())
    }

    /// Lists the videos in `folder` in natural order. There may be none.
    pub fn in_folder(folder: &Path) -> Result<Vec<Self>> {
        let mut all: Vec<_> = names::by_name(paths(folder)?)?
            .into_iter()
            .map(|(name, path)| Self { name, path })
            .collect();
        all.sort_by(|a, b| natord::compare(&a.name, &b.name));
        Ok(all)
    }

    /// Lists the videos that the labels name. The labels are checked, so a mistake shows before any
    /// long work.
    pub fn labelled(data: &Path, labels_path: &Path) -> Result<Vec<Self>> {
        read_labels(data, labels_path).map(|(_, footage)| footage)
    }
}

impl Dataset {
    /// Describes a dataset of videos as it would be at `fps`. The result is for counting alone: it
    /// has no features to read.
    pub fn outline(data: &Path, fps: f64) -> Result<Self> {
        let (mut segments, footage) = read_labels(data, &super::labels_in(data)?)?;
        labels::sort(&mut segments);
        let video = |(Footage { name, path }, own): (Footage, &[Segment])| {
            // Neither a folder of frames nor a stream that was cut off states its length.
            let capture =
                path.is_file().then(|| Location::File(path.clone()).open(Default::default()));
            let stated_s = capture
                .transpose()
                .map_err(|error| error.in_file(&path))?
                .and_then(|capture| capture.length_s());
            let length_s =
                stated_s.unwrap_or(own.iter().map(|segment| segment.end_s).fold(0.0, f64::max));
            Ok(Video::unextracted(name, path, (length_s.min(1e9) * fps).ceil() as usize))
        };
        let by_video = footage.into_iter().zip(segments.chunk_by(|a, b| a.video == b.video));
        let videos = by_video.map(video).collect::<Result<_>>()?;
        let (manifest, labels_path) = (Manifest::of_videos(fps, None), data.join(LABELS_FILE));
        let dataset = Self {
            manifest,
            dim: 0,
            videos,
            segments,
            classes: None,
            labels_path,
            other_files: Vec::new(),
        };
        dataset.refuse_what_must_be_wrong().map(|()| dataset)
    }
}

fn read_labels(data: &Path, labels_path: &Path) -> Result<(Vec<Segment>, Vec<Footage>)> {
    let (mut segments, mut files) = (labels::read(labels_path)?, list(&data.join(VIDEOS_FOLDER))?);
    names::resolve(&mut segments, &files, Listing::Videos)
        .map_err(|error| error.in_file(labels_path))?;
    let named: BTreeSet<_> = segments.iter().map(|segment| &segment.video).collect();
    files.retain(|name, _| named.contains(name));
    Ok((segments, files.into_iter().map(|(name, path)| Footage { name, path }).collect()))
}

fn paths(videos: &Path) -> Result<Vec<PathBuf>> {
    let mut paths =
        folder::entries(videos).map_err(|error| Error::io("list it", &error).in_file(videos))?;
    paths.retain(|path| if path.is_dir() { holds_frames(path) } else { has_video_extension(path) });
    Ok(paths)
}

fn list(videos: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let paths = paths(videos)?;
    if paths.is_empty() {
        let remedy = "Give a folder of video files, or of folders of frames";
        return Err(Error::new("it holds no videos", remedy).in_file(videos));
    }
    names::by_name(paths)
}
