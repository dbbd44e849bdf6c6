//! Changes `labels.csv` one label at a time.
//!
//! An edit names the label that it changes by its values, and is made to the file as it is at that
//! moment. So what a spreadsheet saved meanwhile is kept, and an edit of a row that the spreadsheet
//! changed is refused.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forelook_core::file::whole;
use serde::{Deserialize, Serialize};

use super::labels::{self, REQUIRED};
use super::names::{self, loosely};
use super::times::TimeFormat;
use super::{LABELS_FILE, Segment, Split};
use crate::text::sheet::Sheet;
use crate::text::table;
use crate::{Error, Result, text};

const MAX_NAME_CHARS: usize = 100;
const MAX_TIME_S: f64 = 1e7;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub video: String,
    pub start_s: f64,
    pub end_s: f64,
    pub verb: String,
    pub noun: String,
    /// These are the row's other cells, by column. They let a row that was deleted come back whole.
    #[serde(default)]
    pub rest: BTreeMap<String, String>,
}

/// An edit from `None` adds a label, and an edit to `None` deletes one. Swapping the two sides
/// undoes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub from: Option<Label>,
    pub to: Option<Label>,
}

impl Edit {
    pub fn adding(label: Label) -> Self {
        Self { from: None, to: Some(label) }
    }

    pub fn deleting(label: Label) -> Self {
        Self { from: Some(label), to: None }
    }

    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

pub struct LabelFile {
    path: PathBuf,
}

struct Contents {
    sheet: Sheet,
    segments: Vec<Segment>,
    times: TimeFormat,
    /// This holds the split of each video's first row, keyed by the name that [`loosely`] gives.
    splits: BTreeMap<String, Split>,
}

impl Label {
    pub fn is_same(&self, other: &Self) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() < 1e-6;
        let names = |label: &Self| {
            [loosely(&label.video), label.verb.to_lowercase(), label.noun.to_lowercase()]
        };
        is_near(self.start_s, other.start_s)
            && is_near(self.end_s, other.end_s)
            && names(self) == names(other)
    }

    /// Gives the label as it will read back from the file. A time of over four decimals is rounded
    /// up to two, which keeps it on its frame.
    pub fn tidied(&self) -> Result<Self> {
        if !(0.0 <= self.start_s && self.start_s <= self.end_s && self.end_s < MAX_TIME_S) {
            return Err(Error::new(
                "a label must start at 0 or later, and not end before it starts",
                "Mark it again",
            ));
        }
        let tidy = |t_s: f64| match (1e4 * t_s).round() / 1e4 {
            short if (short - t_s).abs() < 1e-8 => short.abs(),
            _ => (100.0 * t_s).ceil() / 100.0,
        };
        let (start_s, end_s) = (tidy(self.start_s), tidy(self.end_s).max(tidy(self.start_s)));
        let [verb, noun] = action_names(&self.verb, &self.noun)?;
        Ok(Self { start_s, end_s, verb, noun, ..self.clone() })
    }
}

/// Checks a verb and a noun, and spells them as a table will give them back.
pub fn action_names(verb: &str, noun: &str) -> Result<[String; 2]> {
    let names = [verb, noun].map(|name| table::plain(&table::tidy(name.trim())));
    let is_fit =
        |name: &String| name.chars().count() <= MAX_NAME_CHARS && !name.contains(char::is_control);
    let remedy = format!("Give a verb and any noun, each of up to {MAX_NAME_CHARS} characters");
    (!names[0].is_empty() && names.iter().all(is_fit))
        .then_some(names)
        .ok_or_else(|| Error::new("an action needs a verb, and names that fit", remedy))
}

/// Reads the bytes of a file of labels that a user adds to their own.
pub fn parse_added(bytes: &[u8]) -> Result<Vec<Label>> {
    let added = Contents::parse(bytes)?;
    names::require_distinct(&added.segments)?;
    text::warn_unless_unicode("the added file".as_ref(), bytes);
    Ok(added.labels())
}

/// Gives a test of whether a label is among `known`, as it is or as it would read back.
pub fn is_among(known: Vec<Label>) -> impl Fn(&Label) -> bool {
    let mut by_video = BTreeMap::<_, Vec<_>>::new();
    known.into_iter().for_each(|own| by_video.entry(loosely(&own.video)).or_default().push(own));
    move |label| {
        let (tidy, of_video) = (label.tidied().ok(), by_video.get(&loosely(&label.video)));
        let mut of_video = of_video.into_iter().flatten();
        of_video.any(|own| own.is_same(label) || tidy.as_ref().is_some_and(|it| own.is_same(it)))
    }
}

impl LabelFile {
    pub fn of(folder: &Path) -> Self {
        Self::at(folder.join(LABELS_FILE))
    }

    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// Gives no labels if there is no file yet.
    pub fn read(&self) -> Result<Vec<Label>> {
        Ok(self.contents()?.labels())
    }

    /// Makes all of `edits` or none, and gives them back as they were made. An edit that no retry
    /// could make is an error of usage.
    pub fn apply(&self, edits: &[Edit]) -> Result<Vec<Edit>> {
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let mut contents = self.contents()?;
        let (mut present, mut made, mut removed) =
            (contents.indexed_labels(), Vec::new(), Vec::new());
        for Edit { from, to } in edits {
            let found = from.as_ref().map(|from| {
                let at = present.iter().position(|(_, label)| label.is_same(from));
                at.map(|at| present.swap_remove(at)).ok_or_else(|| changed_meanwhile(from))
            });
            let (found, to) = (
                found.transpose()?,
                to.as_ref().map(|to| to.tidied().map(|tidy| (to, tidy))).transpose()?,
            );
            let to = match (&found, to) {
                (Some((row, now)), Some((asked, tidy))) => {
                    Some(contents.change(*row, now, from.as_ref().unwrap_or(now), asked, tidy))
                }
                (None, Some((_, tidy))) => Some(contents.add(tidy)),
                (_, None) => {
                    removed.extend(found.as_ref().map(|(row, _)| *row));
                    None
                }
            };
            made.push(Edit { from: found.map(|(_, label)| label), to });
        }
        removed.sort_unstable();
        removed.into_iter().rev().for_each(|row| contents.sheet.remove(row));
        let bytes = contents.sheet.to_bytes()?;
        // Never write what could not be read again.
        Contents::parse(&bytes).map_err(|error| error.at("the edit was not made").into_usage())?;
        text::rewrite(&self.path, &bytes).map(|()| made)
    }

    /// Adds those of `labels` that the file lacks, and gives the edits that did so.
    pub fn merge(&self, labels: Vec<Label>) -> Result<Vec<Edit>> {
        let is_there = is_among(self.read()?);
        let new = labels.into_iter().filter(|label| !is_there(label));
        self.apply(&new.map(Edit::adding).collect::<Vec<_>>())
    }

    fn contents(&self) -> Result<Contents> {
        let bytes = match self.path.try_exists() {
            Ok(false) => Ok(Vec::new()),
            _ => whole::read(&self.path, text::MAX_BYTES),
        };
        let header = REQUIRED.join(",");
        let parse = |bytes: Vec<u8>| {
            Contents::parse(if bytes.is_empty() { header.as_bytes() } else { &bytes })
                .inspect(|_| text::warn_unless_unicode(&self.path, &bytes))
        };
        bytes.and_then(parse).map_err(|error| error.in_file(&self.path))
    }
}

impl Contents {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let (segments, times) = labels::parse_all(&text::decode(bytes)?)?;
        let splits = segments
            .iter()
            .rev()
            .filter_map(|segment| segment.split.map(|split| (loosely(&segment.video), split)));
        let splits = splits.collect();
        Ok(Self { sheet: Sheet::parse(bytes, &REQUIRED)?, segments, times, splits })
    }

    fn labels(&self) -> Vec<Label> {
        self.indexed_labels().into_iter().map(|(_, label)| label).collect()
    }

    /// Gives each label with the index of its row.
    fn indexed_labels(&self) -> Vec<(usize, Label)> {
        let is_other = |(column, cell): &(&str, &str)| {
            !cell.is_empty() && !REQUIRED.iter().any(|known| table::same_name(column, known))
        };
        let label = |Segment { video, start_s, end_s, verb, noun, line, .. }: Segment| {
            let rest = self
                .sheet
                .cells(line)
                .filter(is_other)
                .map(|(column, cell)| (column.into(), cell.into()));
            Some((
                self.sheet.find(line)?,
                Label { video, start_s, end_s, verb, noun, rest: rest.collect() },
            ))
        };
        self.segments.iter().cloned().filter_map(label).collect()
    }

    fn add(&mut self, mut label: Label) -> Label {
        // Splits are given for every row or for none, and a video is never divided between them.
        let is_split = |column: &String| table::same_name(column, "split");
        let video_split = self.splits.get(&loosely(&label.video));
        match self.segments.first().map(|first| first.split) {
            Some(None) => label.rest.retain(|column, _| !is_split(column)),
            Some(Some(_)) if !label.rest.keys().any(is_split) => {
                label.rest.insert(
                    "split".into(),
                    video_split.map_or("train", |split| split.name()).into(),
                );
            }
            _ => {}
        }
        let row = self.sheet.append();
        self.sheet.set(row, "video", &table::as_text(&label.video));
        let unset = Label { start_s: f64::NAN, end_s: f64::NAN, ..Label::default() };
        self.change(row, &unset, &unset, &label.clone(), label)
    }

    /// Writes only the cells in which `asked` differs from what its editor had `seen`. `tidy` is
    /// `asked` as it will read back, and `now` is what the row holds now.
    fn change(
        &mut self,
        row: usize,
        now: &Label,
        seen: &Label,
        asked: &Label,
        mut tidy: Label,
    ) -> Label {
        for (column, seen_s, asked_s, tidy_s) in [
            ("start_s", seen.start_s, asked.start_s, &mut tidy.start_s),
            ("end_s", seen.end_s, asked.end_s, &mut tidy.end_s),
        ] {
            match asked_s == seen_s {
                true => *tidy_s = seen_s,
                false => self.sheet.set(row, column, &self.times.write(*tidy_s)),
            }
        }
        for (column, seen, name) in
            [("verb", &seen.verb, &tidy.verb), ("noun", &seen.noun, &tidy.noun)]
        {
            if seen != name {
                self.sheet.set(row, column, &table::as_text(name));
            }
        }
        tidy.rest.clone_from(&now.rest);
        for column in seen
            .rest
            .keys()
            .chain(asked.rest.keys())
            .filter(|column| seen.rest.get(*column) != asked.rest.get(*column))
        {
            self.sheet.set(row, column, asked.rest.get(column).map_or("", String::as_str));
            tidy.rest.remove(column);
            tidy.rest.extend(
                asked.rest.get_key_value(column).map(|(name, cell)| (name.clone(), cell.clone())),
            );
        }
        tidy
    }
}

fn changed_meanwhile(Label { verb, noun, start_s, .. }: &Label) -> Error {
    let cause = format!(
        "`{verb} {noun}` at {start_s} s was changed elsewhere meanwhile, and that change is kept"
    );
    Error::new(cause, "Look at it as it is now, and edit it again").into_usage()
}

#[cfg(test)]
mod tests;
