//! Reads CaptainCook4D's own files: the times of each recording's steps, and its lists of splits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Labels;
use super::numbered::{self, each, number};
use crate::dataset::{Segment, Split};
use crate::files::{self, folder};
use crate::text::{self, table};
use crate::{Error, Result, array};

const STEP_FILES: [&str; 4] = [
    "annotation_json/step_annotations.json",
    "annotation_csv/step_annotations.csv",
    "step_annotations.json",
    "step_annotations.csv",
];
/// `--split` counts from 1 through these, which name what the splits keep apart.
const SPLITS: [&str; 3] = ["recordings", "person", "environment"];

#[derive(Deserialize)]
struct Recording {
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    start_time: f64,
    end_time: f64,
    description: String,
}

pub fn steps_file(root: &Path) -> Option<PathBuf> {
    STEP_FILES.iter().map(|name| root.join(name)).find(|path| path.exists())
}

/// With `features`, each recording takes the name of its file there, and one with no file is left out.
pub fn read(
    root: &Path,
    steps: &Path,
    split: Option<u8>,
    features: Option<&Path>,
) -> Result<Labels> {
    let mut segments = read_steps(steps)?;
    let mut source = "the labels of CaptainCook4D".to_owned();
    if let Some(number) = split.or(root.join("data_splits").exists().then_some(1)) {
        let kind = SPLITS.get(usize::from(number) - 1).ok_or_else(|| {
            let remedy = "Give --split 1 to split by recording, 2 by person or 3 by kitchen";
            Error::new(format!("CaptainCook4D has no split {number}"), remedy).into_usage()
        })?;
        let lists: BTreeMap<Split, Vec<String>> =
            read_json(&root.join("data_splits").join(format!("{kind}_data_split_combined.json")))?;
        let splits: BTreeMap<_, _> =
            lists.iter().flat_map(|(split, ids)| ids.iter().map(move |id| (id, *split))).collect();
        segments.iter_mut().for_each(|segment| segment.split = splits.get(&segment.video).copied());
        leave_out(&mut segments, "is in no split", |segment| segment.split.is_none());
        source += &format!(", split by {kind}");
    }
    if let Some(features) = features {
        let names = feature_names(features)?;
        leave_out(&mut segments, "has no features", |segment| !names.contains_key(&segment.video));
        segments.iter_mut().for_each(|segment| segment.video.clone_from(&names[&segment.video]));
    }
    if segments.is_empty() {
        let remedy = "Check the splits, and that each file of features has its recording's id, such as 1_7, in its name";
        return Err(Error::new("no step is left to import", remedy).in_file(steps));
    }
    Ok(Labels { source, segments, ..Labels::default() })
}

fn read_steps(path: &Path) -> Result<Vec<Segment>> {
    let segments = if files::has_extension(path, &["json"]) {
        let recordings: BTreeMap<String, Recording> = read_json(path)?;
        let steps = recordings.into_iter().flat_map(|(id, recording)| {
            recording
                .steps
                .into_iter()
                .map(move |step| segment(&id, step).map_err(|error| error.at(&id)))
        });
        steps.collect::<Result<Vec<_>>>().map_err(|error| error.in_file(path))?
    } else {
        let columns = ["recording_id", "start_time", "end_time", "description"];
        each(path, table::read(path, columns, 4)?.rows, |[id, start, end, description]| {
            // A comma can only be a decimal mark here.
            let [start, end] =
                [start, end].map(|time| number(&time.replace(',', "."), "time in seconds"));
            segment(&id, Step { start_time: start?, end_time: end?, description })
        })?
    };
    Ok(segments.into_iter().flatten().collect())
}

/// A step that the cook skipped has times of -1, and gives no segment. A description is a verb, a dash
/// and a sentence, which mostly starts with that verb again.
fn segment(id: &str, Step { start_time, end_time, description }: Step) -> Result<Option<Segment>> {
    if start_time < 0.0 || end_time < 0.0 {
        return Ok(None);
    }
    let description = description.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let (verb, sentence) = description.split_once('-').unwrap_or((&description, ""));
    let (verb, sentence) = (verb.trim(), sentence.trim());
    if verb.is_empty() || !(start_time + end_time).is_finite() {
        return Err(Error::new(
            "a step has no verb or no time",
            "Correct it, or copy the file again",
        ));
    }
    let noun =
        sentence.strip_prefix(verb).and_then(|rest| rest.strip_prefix(' ')).unwrap_or(sentence);
    let timed = numbered::segment(id.to_owned(), id.to_owned(), start_time, end_time)?;
    Ok(Some(Segment { verb: verb.to_owned(), noun: noun.to_owned(), id: String::new(), ..timed }))
}

/// Finds the name of each recording's array. Its id is the first two numbers in that name, as in
/// `1_7_360p.mp4_1s_1s.npz`.
fn feature_names(features: &Path) -> Result<BTreeMap<String, String>> {
    let entries =
        folder::entries(features).map_err(|error| Error::unreadable(error).in_file(features))?;
    let mut names = BTreeMap::new();
    for path in entries.iter().filter(|path| array::has_extension(path)) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let numbers = name.split(['_', '.']).filter(|word| word.parse::<u32>().is_ok());
        let id = numbers.take(2).collect::<Vec<_>>().join("_");
        if let Some(other) = names.insert(id.clone(), name).filter(|_| id.contains('_')) {
            let cause = format!("it and `{other}` are both of recording {id}");
            return Err(Error::new(cause, "Keep one kind of features in a folder").in_file(path));
        }
    }
    Ok(names)
}

fn leave_out(segments: &mut Vec<Segment>, why: &str, is_out: impl Fn(&Segment) -> bool) {
    let mut ids: Vec<_> =
        segments.extract_if(.., |segment| is_out(segment)).map(|it| it.video).collect();
    ids.dedup();
    if let Some(first) = ids.first() {
        tracing::warn!(
            "recording {first} {why}, and is left out (such recordings in all: {}).",
            ids.len()
        );
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&text::read(path)?).map_err(|error| {
        Error::new(format!("it is not as CaptainCook4D publishes it: {error}"), "Copy it again")
            .in_file(path)
    })
}
