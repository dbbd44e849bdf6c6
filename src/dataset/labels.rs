//! Reads and writes `labels.csv`. Each row is a segment: one action, with its video and the times
//! at which it starts and ends.

use std::collections::HashMap;
use std::path::Path;

use super::Split;
use super::times::TimeFormat;
use crate::text::table::{self, Row};
use crate::{Error, Result, text};

const COLUMNS: [&str; 8] =
    ["video", "start_s", "end_s", "verb", "noun", "split", "segment_id", "subsets"];
pub const REQUIRED: [&str; 5] = ["video", "start_s", "end_s", "verb", "noun"];
/// These parts of a prediction are each scored.
pub const PARTS: [&str; 3] = ["action", "verb", "noun"];
const FORMULA_ERRORS: [&str; 8] =
    ["#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Segment {
    pub video: String,
    pub start_s: f64,
    pub end_s: f64,
    pub verb: String,
    /// This is empty for an action that has no noun.
    pub noun: String,
    /// The split is given for all segments or for none.
    pub split: Option<Split>,
    /// This is a public dataset's own name for the segment, or empty.
    pub id: String,
    /// These are the subsets that the segment is also scored in, with spaces between. Each is
    /// `NAME`, or `NAME:PART` for one of `action`, `verb` and `noun` alone.
    pub subsets: String,
    /// This is the segment's line in the labels file.
    pub line: u64,
}

impl Segment {
    pub fn subset_names(&self) -> impl Iterator<Item = &str> {
        self.subsets.split_whitespace().map(|tag| tag.split_once(':').map_or(tag, |(name, _)| name))
    }

    pub fn is_in(&self, subset: &str, part: &str) -> bool {
        let is_match = |tag: &str| tag == subset || tag.split_once(':') == Some((subset, part));
        self.subsets.split(' ').any(is_match)
    }
}

pub fn read(path: &Path) -> Result<Vec<Segment>> {
    let (segments, _) = parse_all(&text::read(path)?).map_err(|error| error.in_file(path))?;
    if segments.is_empty() {
        return Err(Error::new("it has no rows", "Add one row for each action").in_file(path));
    }
    Ok(segments)
}

/// Parses the text of a labels file, and also gives how it writes times.
pub fn parse_all(text: &str) -> Result<(Vec<Segment>, TimeFormat)> {
    let table = table::parse(text, COLUMNS, REQUIRED.len())?;
    let times = table.rows.iter().flat_map(|row| &row.cells[1..3]).map(String::as_str);
    let time_format = TimeFormat::infer(times, table.delimiter);
    let has_splits = table.rows.iter().any(|row| !row.cells[5].is_empty());

    let parse_row = |row: Row<8>| {
        let line = row.line;
        parse(row, time_format, has_splits).map_err(|error| error.on_line(line))
    };
    let mut segments: Vec<_> = table.rows.into_iter().map(parse_row).collect::<Result<_>>()?;
    unify_case(segments.iter_mut().map(|segment| &mut segment.verb).collect());
    unify_case(segments.iter_mut().map(|segment| &mut segment.noun).collect());
    Ok((segments, time_format))
}

/// Reads a challenge's segments, whose verbs and nouns are secret.
pub fn read_unlabelled(path: &Path) -> Result<Vec<Segment>> {
    let table = table::read(path, ["video", "start_s", "end_s", "segment_id"], 4)?;
    let times = table.rows.iter().flat_map(|row| &row.cells[1..3]).map(String::as_str);
    let time_format = TimeFormat::infer(times, table.delimiter);
    let parse = |Row { line, cells: [video, start, end, id] }: Row<4>| {
        let (start_s, end_s) =
            span_s(&start, &end, time_format).map_err(|error| error.on_line(line).in_file(path))?;
        Ok(Segment { video, start_s, end_s, id, line, ..Segment::default() })
    };
    table.rows.into_iter().map(parse).collect()
}

/// Writes the CSV that [`read`] and [`read_unlabelled`] take, with every time exact.
pub fn to_csv(segments: &[Segment]) -> Result<Vec<u8>> {
    let rows = segments.iter().map(|segment| {
        let [video, verb, noun, id, subsets] =
            [&segment.video, &segment.verb, &segment.noun, &segment.id, &segment.subsets]
                .map(|name| table::as_text(name));
        (video, segment.start_s, segment.end_s, verb, noun, segment.split, id, subsets)
    });
    table::to_csv(&COLUMNS.join(","), rows)
}

/// Sorts by video and then by time, so that the order of rows cannot change a model.
pub fn sort(segments: &mut [Segment]) {
    segments.sort_by(|a, b| {
        let by_time = a.start_s.total_cmp(&b.start_s);
        a.video
            .cmp(&b.video)
            .then(by_time)
            .then((&a.verb, &a.noun).cmp(&(&b.verb, &b.noun)))
            .then_with(|| a.id.cmp(&b.id))
    });
}

fn parse(
    Row { line, cells }: Row<8>,
    time_format: TimeFormat,
    has_splits: bool,
) -> Result<Segment> {
    let filled = REQUIRED.len() + usize::from(has_splits);
    if let Some(empty) = (0..filled).find(|&at| cells[at].is_empty() && COLUMNS[at] != "noun") {
        // An action need not have a noun, but a row that was cut short lacks both.
        let is_cut_short = COLUMNS[empty] == "split" && cells[empty - 1].is_empty();
        let cause = match is_cut_short {
            true => "`noun` is empty, and so is `split`".to_owned(),
            false => format!("`{}` is empty", COLUMNS[empty]),
        };
        return Err(Error::new(cause, "Fill it in, or remove the row"));
    }
    if let Some(broken) = cells.iter().position(|cell| FORMULA_ERRORS.contains(&cell.as_str())) {
        let cause = format!("`{}` is the spreadsheet error {}", COLUMNS[broken], cells[broken]);
        return Err(Error::new(cause, "Mend the formula, or remove the row"));
    }
    let [video, start, end, verb, noun, split, id, subsets] = cells;
    let (start_s, end_s) = span_s(&start, &end, time_format)?;
    let split = has_splits.then(|| split.parse()).transpose()?;
    let mut parts = subsets.split(' ').filter_map(|tag| tag.split_once(':'));
    if let Some((name, part)) = parts.find(|(_, part)| !PARTS.contains(part)) {
        let remedy = format!("Write {name}, {name}:action, {name}:verb or {name}:noun");
        return Err(Error::new(format!("`subsets` has `{name}:{part}`"), remedy));
    }
    Ok(Segment { video, start_s, end_s, verb, noun, split, id, subsets, line })
}

pub fn span_s(start: &str, end: &str, time_format: TimeFormat) -> Result<(f64, f64)> {
    let start_s = time_format.seconds(start).map_err(|error| error.at("`start_s`"))?;
    let end_s = time_format.seconds(end).map_err(|error| error.at("`end_s`"))?;
    if end_s < start_s {
        let cause = format!("it ends at {end_s} s, before it starts at {start_s} s");
        return Err(Error::new(cause, "Correct `start_s` or `end_s`"));
    }
    Ok((start_s, end_s))
}

/// `Cut` and `cut` are one class, spelt in lower case. A name with one spelling keeps it.
fn unify_case(names: Vec<&mut String>) {
    let mut spellings = HashMap::new();
    for name in &names {
        let spelling = spellings.entry(name.to_lowercase()).or_insert_with(|| name.to_string());
        if spelling != *name {
            *spelling = name.to_lowercase();
        }
    }
    for name in names {
        name.clone_from(&spellings[&name.to_lowercase()]);
    }
}
