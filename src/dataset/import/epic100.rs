//! Reads the official label files of EPIC-KITCHENS-100. Its validation rows become the test split
//! here.

use std::path::Path;
use std::sync::Arc;

use super::Labels;
use super::numbered::{self, each, number};
use crate::Result;
use crate::dataset::times::TimeFormat;
use crate::dataset::{Benchmark, Classes, Segment, Split};
use crate::text::table;

pub const VALIDATION_FILE: &str = "EPIC_100_validation.csv";
/// These two participants are in the validation videos and in no training video.
const UNSEEN_PARTICIPANTS: [&str; 2] = ["P18_", "P32_"];
/// Times come from the timestamps, since the frame columns count at 50 or 60 fps, as each video
/// happens to have.
const COLUMNS: [&str; 6] =
    ["narration_id", "video_id", "start_timestamp", "stop_timestamp", "verb_class", "noun_class"];

pub fn read(folder: &Path) -> Result<Labels> {
    let classes = Classes { verbs: names(folder, "verb")?, nouns: names(folder, "noun")? };
    let mut segments = rows(&folder.join(VALIDATION_FILE), Some((&classes, Split::Test)))?;
    let is_unseen = |segment: &&mut Segment| {
        UNSEEN_PARTICIPANTS.iter().any(|who| segment.video.starts_with(who))
    };
    segments.iter_mut().filter(is_unseen).for_each(|segment| numbered::tag(segment, "unseen"));
    let [verbs, nouns] =
        ["verbs", "nouns"].map(|kind| folder.join(format!("EPIC_100_tail_{kind}.csv")));
    numbered::tag_by_class(&mut segments, &classes, "tail", [(&verbs, "verb"), (&nouns, "noun")])?;

    let [train, test] =
        ["train", "test_timestamps"].map(|stem| folder.join(format!("EPIC_100_{stem}.csv")));
    if numbered::is_there(&train, "nothing can be trained on this import") {
        segments.extend(rows(&train, Some((&classes, Split::Train)))?);
    }
    let has_test = numbered::is_there(&test, "no challenge submission can be made");
    Ok(Labels {
        source: "the official labels of EPIC-KITCHENS-100".to_owned(),
        benchmark: Some(Benchmark::Ek100),
        classes: Some(classes),
        segments,
        unlabelled: if has_test { rows(&test, None)? } else { Vec::new() },
        has_timestamps: true,
        ..Labels::default()
    })
}

fn names(folder: &Path, kind: &str) -> Result<Vec<Arc<str>>> {
    let path = folder.join(format!("EPIC_100_{kind}_classes.csv"));
    let rows = table::read(&path, ["id", "key"], 2)?.rows;
    let named = each(&path, rows, |[id, name]| Ok((number(&id, "class number")?, name)))?;
    Ok(numbered::names(kind, named))
}

fn rows(path: &Path, labelled: Option<(&Classes, Split)>) -> Result<Vec<Segment>> {
    let table = table::read(path, COLUMNS, if labelled.is_some() { 6 } else { 4 })?;
    let times = table.rows.iter().flat_map(|row| &row.cells[2..4]).map(String::as_str);
    let format = TimeFormat::infer(times, table.delimiter);
    each(path, table.rows, |[id, video, start, stop, verb, noun]| {
        let segment =
            numbered::segment(id, video, format.seconds(&start)?, format.seconds(&stop)?)?;
        let Some((classes, split)) = labelled else { return Ok(segment) };
        let (verb, noun) = (number(&verb, "verb number")?, number(&noun, "noun number")?);
        numbered::label(Segment { split: Some(split), ..segment }, classes, verb, noun)
    })
}
