//! Reads labels in the layout of the action segmentation field, as GTEA, 50 Salads and Breakfast have
//! them. Each video has a text file with the name of one class for each frame.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Labels;
use super::numbered::{self, each, lines};
use crate::array::MappedArray;
use crate::dataset::{Segment, Split};
use crate::files::{self, folder};
use crate::text::table::Row;
use crate::{Error, Result};

pub const FOLDER: &str = "groundTruth";
const NO_ACTIONS: [&str; 4] = ["background", "sil", "action_start", "action_end"];
/// The published labels and features differ in length by up to about this.
const SLACK_FRAMES: usize = 5;

pub fn read(root: &Path, split: Option<u8>, fps: Option<f64>) -> Result<Labels> {
    let fps = fps.ok_or_else(|| {
        let remedy = "Give it with --fps: 15 for GTEA and Breakfast, and 30 for 50 Salads, as MS-TCN has them";
        Error::new("per-frame labels do not state their rate", remedy).into_usage()
    })?;
    let (videos, source) = match split.or(root.join("splits").exists().then_some(1)) {
        Some(split) => (listed_videos(root, split)?, format!("per-frame labels, split {split}")),
        None => (all_videos(root)?, "per-frame labels".to_owned()),
    };
    let (known, mut labels) = (known_names(root)?, Labels { source, ..Labels::default() });
    for (video, split) in videos {
        let path = root.join(FOLDER).join(format!("{video}.txt"));
        let rows = frame_names(&path, known.as_ref())?;
        let mut end = 0;
        for run in rows.chunk_by(|a, b| a.cells == b.cells) {
            let (start, name) = (end, &run[0].cells[0]);
            end += run.len();
            if !NO_ACTIONS.contains(&name.to_lowercase().as_str()) {
                let mut words = name.split(['_', ' ']).filter(|word| !word.is_empty());
                labels.segments.push(Segment {
                    video: video.clone(),
                    start_s: start as f64 / fps,
                    end_s: end as f64 / fps,
                    verb: words.next().unwrap_or(name).to_owned(),
                    noun: words.collect::<Vec<_>>().join(" "),
                    split,
                    ..Segment::default()
                });
            }
        }
        labels.frames.insert(video, end);
    }
    if labels.segments.is_empty() {
        let error =
            Error::new("it labels no action", "Give a folder with a VIDEO.txt for each video");
        return Err(error.in_file(&root.join(FOLDER)));
    }
    Ok(labels)
}

/// Says whether the arrays in `features` are [dim, frames], by the number of `frames` that each video
/// has labels for. An array that fits them neither way is refused.
pub fn are_transposed(features: &Path, frames: &BTreeMap<String, usize>) -> Result<bool> {
    let mut fits = [true; 2];
    for (video, &count) in frames {
        let path = features.join(format!("{video}.npy"));
        // One that is missing is reported later, with the nearest name.
        if path.exists() {
            let array = MappedArray::open(&path)?;
            let (rows, columns) = (array.rows(), array.columns());
            fits[0] &= rows.abs_diff(count) <= SLACK_FRAMES;
            fits[1] &= columns.abs_diff(count) <= SLACK_FRAMES;
            if fits == [false; 2] {
                let cause =
                    format!("it is [{rows}, {columns}], but its labels are of {count} frames");
                let remedy = "Give features with one frame for each line of the labels, all saved the same way round";
                return Err(Error::new(cause, remedy).in_file(&path));
            }
        }
    }
    Ok(fits[1])
}

fn frame_names(path: &Path, known: Option<&BTreeSet<String>>) -> Result<Vec<Row<1>>> {
    let rows = lines(path)?;
    for (expected, Row { line, cells: [name] }) in (1..).zip(&rows) {
        if *line != expected {
            let error = Error::new(
                "it names no class",
                "Give each frame a line, with `background` for no action",
            );
            return Err(error.on_line(expected).in_file(path));
        }
        if known.is_some_and(|known| !known.contains(name)) {
            let error = Error::new(
                format!("`{name}` is not in mapping.txt"),
                "Correct it, or add it there",
            );
            return Err(error.on_line(*line).in_file(path));
        }
    }
    Ok(rows)
}

fn known_names(root: &Path) -> Result<Option<BTreeSet<String>>> {
    let path = root.join("mapping.txt");
    let name = |[line]: [String; 1]| {
        let (id, name) = line.split_once(' ').unwrap_or((&line, ""));
        numbered::number::<usize>(id, "class number").map(|_| name.to_owned())
    };
    path.exists().then(|| Ok(each(&path, lines(&path)?, name)?.into_iter().collect())).transpose()
}

fn listed_videos(root: &Path, number: u8) -> Result<BTreeMap<String, Option<Split>>> {
    let mut videos = BTreeMap::new();
    for split in [Split::Train, Split::Test] {
        let path = root.join("splits").join(format!("{}.split{number}.bundle", split.name()));
        if !path.exists() {
            let error = Error::new(
                "there is no such list",
                "Give --split the number of a list in that folder",
            );
            return Err(error.in_file(&path));
        }
        each(&path, lines(&path)?, |[line]| {
            let name = line.rsplit(['/', '\\']).next().unwrap_or(&line);
            let name = name.strip_suffix(".txt").unwrap_or(name);
            match videos.insert(name.to_owned(), Some(split)) {
                Some(other) if other != Some(split) => {
                    Err(Error::new(format!("`{name}` is to train on too"), "List it in one split"))
                }
                _ => Ok(()),
            }
        })?;
    }
    let unlisted: Vec<_> =
        all_videos(root)?.into_keys().filter(|name| !videos.contains_key(name)).collect();
    if let Some(first) = unlisted.first() {
        let count = unlisted.len();
        tracing::warn!(
            "`{first}` is in neither list of split {number}, and is left out (such videos in all: {count})."
        );
    }
    Ok(videos)
}

fn all_videos(root: &Path) -> Result<BTreeMap<String, Option<Split>>> {
    let path = root.join(FOLDER);
    let entries =
        folder::entries(&path).map_err(|error| Error::unreadable(error).in_file(&path))?;
    let texts = entries.iter().filter(|entry| files::has_extension(entry, &["txt"]));
    Ok(texts.filter_map(|entry| Some((entry.file_stem()?.to_str()?.to_owned(), None))).collect())
}
