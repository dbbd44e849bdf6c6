//! Changing `labels.csv` one label at a time.
//!
//! An edit names the label that it changes by its values, and is made to the file as it is at that
//! moment. So what a spreadsheet saved meanwhile is kept, and an edit of a row that it changed is refused.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::labels::{self, REQUIRED};
use super::names::loosely;
use super::times::TimeFormat;
use super::{LABELS_FILE, Segment};
use crate::files::sheet::Sheet;
use crate::files::{atomic, table, text};
use crate::{Error, Result};

const MAX_NAME_CHARS: usize = 100;
const MAX_TIME_S: f64 = 1e7;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub video: String,
    pub start_s: f64,
    pub end_s: f64,
    pub verb: String,
    pub noun: String,
    /// The row's other cells, by column. They let a row that was deleted come back whole.
    #[serde(default)]
    pub rest: BTreeMap<String, String>,
}

/// From `None` it adds a label, and to `None` it deletes one. Swapping the two undoes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub from: Option<Label>,
    pub to: Option<Label>,
}

pub struct LabelFile {
    path: PathBuf,
}

struct Contents {
    sheet: Sheet,
    segments: Vec<Segment>,
    times: TimeFormat,
}

impl Label {
    fn is_same(&self, other: &Self) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() < 1e-6;
        let names =
            |it: &Self| [loosely(&it.video), it.verb.to_lowercase(), it.noun.to_lowercase()];
        is_near(self.start_s, other.start_s)
            && is_near(self.end_s, other.end_s)
            && names(self) == names(other)
    }

    /// As it will read back. A time of over four decimals is rounded up to two, which stays on its frame.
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

/// A verb and a noun as a table will give them back.
pub fn action_names(verb: &str, noun: &str) -> Result<[String; 2]> {
    let names = [verb, noun].map(|name| table::plain(&table::tidy(name.trim())));
    let is_fit = |name: &String| {
        (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control)
    };
    let remedy = format!("Give each from 1 to {MAX_NAME_CHARS} characters");
    names
        .iter()
        .all(is_fit)
        .then_some(names)
        .ok_or_else(|| Error::new("an action needs a verb and a noun", remedy))
}

impl LabelFile {
    pub fn of(folder: &Path) -> Self {
        Self::at(folder.join(LABELS_FILE))
    }

    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// None if there is no file yet.
    pub fn read(&self) -> Result<Vec<Label>> {
        Ok(self.contents()?.labels())
    }

    /// Makes all of `edits` or none, and gives them back as they were made. An edit that no retry
    /// could make is an error of usage.
    pub fn apply(&self, edits: &[Edit]) -> Result<Vec<Edit>> {
        let mut contents = self.contents()?;
        let (mut present, mut made, mut removed) = (contents.placed(), Vec::new(), Vec::new());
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
        atomic::write(&self.path, &bytes).map(|()| made)
    }

    /// Adds the rows of another file of labels that this one lacks, and says how many they were.
    pub fn merge(&self, bytes: &[u8]) -> Result<usize> {
        let mut own = BTreeMap::<_, Vec<_>>::new();
        self.read()?
            .into_iter()
            .for_each(|label| own.entry(loosely(&label.video)).or_default().push(label));
        let is_new = |label: &Label| {
            let (tidy, of_video) = (label.tidied().ok(), own.get(&loosely(&label.video)));
            !of_video
                .into_iter()
                .flatten()
                .any(|own| own.is_same(label) || tidy.as_ref().is_some_and(|it| own.is_same(it)))
        };
        let new = Contents::parse(bytes)?.labels().into_iter().filter(is_new);
        self.apply(&Vec::from_iter(new.map(|label| Edit { from: None, to: Some(label) })))
            .map(|made| made.len())
    }

    fn contents(&self) -> Result<Contents> {
        let bytes = match text::read_bytes(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::unreadable(error)),
            read => Ok(read
                .ok()
                .filter(|bytes| !bytes.is_empty())
                .unwrap_or_else(|| REQUIRED.join(",").into())),
        };
        bytes.and_then(|bytes| Contents::parse(&bytes)).map_err(|error| error.in_file(&self.path))
    }
}

impl Contents {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let (segments, times) = labels::parse_all(&text::decode(bytes)?)?;
        Ok(Self { sheet: Sheet::parse(bytes, &REQUIRED)?, segments, times })
    }

    fn labels(&self) -> Vec<Label> {
        self.placed().into_iter().map(|(_, label)| label).collect()
    }

    /// Each label, with the place of its row.
    fn placed(&self) -> Vec<(usize, Label)> {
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
        let kin = self.segments.iter().find(|it| loosely(&it.video) == loosely(&label.video));
        match self.segments.first().map(|first| first.split) {
            Some(None) => label.rest.retain(|column, _| !is_split(column)),
            Some(Some(_)) if !label.rest.keys().any(is_split) => {
                label.rest.insert(
                    "split".into(),
                    kin.and_then(|it| it.split).map_or("train", |it| it.name()).into(),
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
    /// `asked` as it will read back, and `now` is the row.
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
            .filter(|it| seen.rest.get(*it) != asked.rest.get(*it))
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
mod tests {
    use super::*;

    fn label(start_s: f64, verb: &str) -> Label {
        Label {
            video: "a".into(),
            start_s,
            end_s: 9.0,
            verb: verb.into(),
            noun: "cup".into(),
            ..Label::default()
        }
    }

    fn file(bytes: impl AsRef<[u8]>) -> (tempfile::TempDir, LabelFile) {
        let folder = tempfile::tempdir().unwrap();
        let file = LabelFile::of(folder.path());
        std::fs::write(&file.path, bytes).unwrap();
        (folder, file)
    }

    fn text(file: &LabelFile) -> String {
        std::fs::read_to_string(&file.path).unwrap()
    }

    fn edit(file: &LabelFile, from: Option<&Label>, to: Option<Label>) -> Result<Edit> {
        file.apply(&[Edit { from: from.cloned(), to }]).map(|mut made| made.remove(0))
    }

    #[test]
    fn a_spreadsheets_file_keeps_all_but_the_edited_cells() {
        let before = "\u{feff}Day one;;\r\nNoun;Note;Verb;Video;Start (s);End (s)\r\n# checked\r\n\
            cup;\"slow; wet\";wash;A.mp4;0:01,5;9\r\n\r\ncup;=1+1;dry;a;2,5;9,0";
        let (_folder, file) = file(before);
        let wash = &file.read().unwrap()[0];
        edit(&file, Some(wash), Some(Label { end_s: 1.0 / 0.3, ..wash.clone() })).unwrap();
        edit(&file, None, Some(label(0.0, " =râper  it"))).unwrap();
        assert_eq!(
            text(&file),
            before.replace(";9\r\n\r\n", ";3,34\r\n") + "\r\ncup;;'=râper it;a;0,00;9,00\r\n"
        );
        assert_eq!(file.read().unwrap()[2].verb, "=râper it");
    }

    #[test]
    fn every_encoding_reads_back_with_a_name_that_it_could_not_hold() {
        let plain = "video\tstart_s\tend_s\tverb\tnoun\na\t1\t9\trâper\tcup\n";
        let utf16 = Vec::from_iter(plain.encode_utf16().flat_map(u16::to_be_bytes));
        for bytes in [utf16, encoding_rs::WINDOWS_1252.encode(plain).0.to_vec()] {
            let (_folder, file) = file(bytes);
            edit(&file, None, Some(label(2.0, "切る"))).unwrap();
            assert_eq!(file.read().unwrap(), [label(1.0, "râper"), label(2.0, "切る")]);
        }
    }

    #[test]
    fn a_change_made_meanwhile_is_kept_and_an_edit_of_its_row_is_refused() {
        let (_folder, file) =
            file("video,start_s,end_s,verb,noun,note\na,1,9,wash,cup,old\na,2,9,dry,cup,\n");
        let seen = file.read().unwrap();
        std::fs::write(&file.path, "video,start_s,end_s,verb,noun,note\nb,0,1,cut,it,\na,1,9,wash,cup,new\na,3,9,dry,cup,\n").unwrap();
        edit(&file, Some(&seen[0]), Some(Label { verb: "rinse".into(), ..seen[0].clone() }))
            .unwrap();
        assert!(
            edit(&file, Some(&seen[1]), None)
                .unwrap_err()
                .to_string()
                .contains("changed elsewhere")
        );
        assert!(text(&file).ends_with("b,0,1,cut,it,\na,1,9,rinse,cup,new\na,3,9,dry,cup,\n"));
    }

    #[test]
    fn an_undone_deletion_brings_back_every_cell_and_new_rows_take_their_videos_split() {
        let (_folder, file) = file(
            "video,start_s,end_s,verb,noun,split,who\nb,1,9,dry,cup,train,\na,1,9,wash,cup,val,me\n",
        );
        let deleted = edit(&file, Some(&label(1.0, "wash")), None).unwrap();
        edit(&file, None, deleted.from).unwrap();
        let rest = BTreeMap::from([("suggested".into(), "accepted".into())]);
        edit(&file, None, Some(Label { rest, ..label(2.0, "dry") })).unwrap();
        let rows = "b,1,9,dry,cup,train,,\na,1.00,9.00,wash,cup,val,me,\na,2.00,9.00,dry,cup,val,,accepted\n";
        assert_eq!(
            text(&file),
            format!("video,start_s,end_s,verb,noun,split,who,suggested\n{rows}")
        );
    }

    #[test]
    fn a_bad_edit_or_a_broken_file_changes_nothing() {
        let (_folder, file) = file("");
        edit(&file, None, Some(label(1.0, "wash"))).unwrap();
        let before = text(&file);
        for bad in
            [label(10.0, "dry"), label(f64::NAN, "dry"), label(1.0, " "), label(1.0, "#REF!")]
        {
            let edits = [label(2.0, "fine"), bad].map(|to| Edit { from: None, to: Some(to) });
            assert!(file.apply(&edits).is_err() && text(&file) == before);
        }
        std::fs::write(&file.path, before.replace("1.00", "soon")).unwrap();
        assert!(
            edit(&file, None, Some(label(2.0, "dry"))).unwrap_err().to_string().contains("line 2")
        );
    }

    #[test]
    fn merging_twice_adds_each_row_once() {
        let (_folder, file) = file("video,start_s,end_s,verb,noun\na,1,9,wash,cup\n");
        let other =
            b"video;start_s;end_s;verb;noun;who\nA.mp4;1;9;Wash;cup;\nb;0,0667;2;dry;cup;me\n";
        assert_eq!([file.merge(other).unwrap(), file.merge(other).unwrap()], [1, 0]);
        assert!(text(&file).ends_with("noun,who\na,1,9,wash,cup,\nb,0.0667,2.00,dry,cup,me\n"));
    }
}
