//! Matching the names in the labels to the files of features.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::Segment;
use crate::files::array::{self, ArrayReader};
use crate::files::text;
use crate::{Error, Result};

const VIDEO_EXTENSIONS: [&str; 12] =
    ["npy", "npz", "mp4", "mov", "m4v", "avi", "mkv", "webm", "mts", "mpg", "mpeg", "wmv"];

pub struct Video {
    pub name: String,
    pub path: PathBuf,
    pub frames: usize,
}

/// Finds each segment's features, and their common width. Segments take their file's name, and are
/// sorted, so that neither spelling nor the order of rows changes a model.
pub fn find(
    folder: &Path,
    segments: &mut [Segment],
    labels_path: &Path,
) -> Result<(Vec<Video>, usize)> {
    let files = list(folder)?;
    let mut matched = BTreeMap::new();
    for segment in segments.iter_mut() {
        if !matched.contains_key(&segment.video) {
            let name = match_name(&segment.video, &files);
            let name = name.map_err(|error| error.on_line(segment.line).in_file(labels_path))?;
            matched.insert(segment.video.clone(), name);
        }
        segment.video = matched[&segment.video].to_owned();
    }
    segments.sort_by(|a, b| {
        let by_time = a.start_s.total_cmp(&b.start_s);
        a.video.cmp(&b.video).then(by_time).then((&a.verb, &a.noun).cmp(&(&b.verb, &b.noun)))
    });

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

fn list(folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let unlisted = |error: std::io::Error| {
        let remedy = "Put each video's features in features/VIDEO.npy, as [frames, dim]";
        Error::new(format!("cannot list it: {error}"), remedy).in_file(folder)
    };
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().map_err(unlisted)? {
        let path = entry.map_err(unlisted)?.path();
        let Some(stem) = path.file_stem().filter(|_| array::has_extension(&path)) else { continue };
        if let Some(twin) = files.insert(stem.to_string_lossy().nfc().collect(), path.clone()) {
            let cause = format!("it and {} hold features of the same video", twin.display());
            return Err(Error::new(cause, "Remove one").in_file(&path));
        }
    }
    Ok(files)
}

/// The exact name wins. Failing that, a folder, an extension and letter case are overlooked.
fn match_name<'a>(written: &str, files: &'a BTreeMap<String, PathBuf>) -> Result<&'a str> {
    let plain = without_folder_and_extension(written);
    if let Some((name, _)) = files.get_key_value(written).or_else(|| files.get_key_value(plain)) {
        return Ok(name);
    }
    let loosely = |name: &str| {
        without_folder_and_extension(name)
            .to_lowercase()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let names = files.keys().map(String::as_str);
    match *names.clone().filter(|name| loosely(name) == loosely(written)).collect::<Vec<_>>() {
        [name] => Ok(name),
        [first, second, ..] => {
            let cause = format!("video `{written}` could be `{first}` or `{second}`");
            Err(Error::new(cause, "Write the name exactly"))
        }
        [] => {
            let hint =
                text::closest(plain, names).map(|name| format!(" (the nearest is `{name}`)"));
            let remedy = format!("Add the file, or correct the name{}", hint.unwrap_or_default());
            Err(Error::new(
                format!("there is no features/{plain}.npy for video `{written}`"),
                remedy,
            ))
        }
    }
}

fn without_folder_and_extension(written: &str) -> &str {
    let name = written.rsplit(['/', '\\']).next().unwrap_or(written);
    match name.rsplit_once('.') {
        Some((stem, extension)) if VIDEO_EXTENSIONS.contains(&&*extension.to_lowercase()) => stem,
        _ => name,
    }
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
