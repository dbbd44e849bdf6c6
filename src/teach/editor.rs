//! The editor makes every change that the page can undo: to labels, to names and to takes. It gives
//! each back as a [`Change`], which the page keeps, and sends again to have it reversed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::discarded::Discarded;
use super::session::Session;
use super::{corrections, hotkeys};
use crate::dataset::{Edit, Footage, Label, action_names, is_among, loosely, parse_added};
use crate::{Error, Result};

type Action = [String; 2];

/// This is all that one step of the user's did.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    labels: Vec<Edit>,
    /// These edits are of the labels of discarded takes, by the name of each.
    discarded_labels: Vec<(String, Vec<Edit>)>,
    /// Each hot key that changed has its place, and its action before and after.
    hotkeys: Vec<(usize, Action, Action)>,
    moved: Option<Move>,
    /// The labels had no video even before the change, so reversing it may bring them back so.
    had_no_video: bool,
}

#[derive(Serialize, Deserialize)]
struct Move {
    take: String,
    /// This is the take's name among those that are discarded.
    discarded: String,
    is_discarded: bool,
}

/// This says what became of the rows of an added file.
#[derive(Serialize)]
pub struct Added {
    pub count: usize,
    /// This many were deleted or changed since they were last among the labels.
    corrected: usize,
    /// This many start after their video's end.
    too_late: usize,
    /// The rows of these videos were left out, since no take has their name.
    absent: BTreeSet<String>,
    change: Change,
}

pub struct Editor<'a>(pub &'a Session);

impl Editor<'_> {
    /// Makes the user's own edits. A label that is new or moved must lie within its take.
    pub fn edit(&self, mut edits: Vec<Edit>) -> Result<Vec<Edit>> {
        let takes = self.0.folder.takes()?;
        for Edit { from, to } in &mut edits {
            let Some(to) = to else { continue };
            let is_in_place = from.as_ref().is_some_and(|from| {
                (loosely(&from.video), from.start_s, from.end_s)
                    == (loosely(&to.video), to.start_s, to.end_s)
            });
            if !is_in_place {
                self.fit(to, take_of(to, &takes)?)?;
            }
        }
        self.apply(&edits, false)
    }

    /// Gives an action another name in every label and hot key. That may be another action's.
    pub fn rename(&self, from: &Action, to: &Action) -> Result<Change> {
        let (folder, to) = (&self.0.folder, action_names(&to[0], &to[1])?);
        let is_from = |verb: &str, noun: &str| {
            [verb, noun].map(str::to_lowercase) == from.each_ref().map(|it| it.to_lowercase())
        };
        let edits = |labels: Vec<Label>| -> Vec<Edit> {
            let rename = |label: Label| {
                let [verb, noun] = to.clone();
                Edit { to: Some(Label { verb, noun, ..label.clone() }), from: Some(label) }
            };
            labels.into_iter().filter(|it| is_from(&it.verb, &it.noun)).map(rename).collect()
        };
        let mut change = Change { labels: edits(folder.labels()?), ..Change::default() };
        let discarded = Discarded::of(folder);
        for take in discarded.takes()? {
            let own = edits(discarded.labels_of(&take).read()?);
            change.discarded_labels.extend((!own.is_empty()).then_some((take.name, own)));
        }
        let keys = self.0.library.hotkeys().into_iter().enumerate();
        let keys = keys.filter_map(|(at, action)| Some((at, action?, to.clone())));
        change.hotkeys = keys.filter(|(_, [verb, noun], _)| is_from(verb, noun)).collect();
        self.make(change, false)
    }

    /// Deletes the labels of a video that the folder lacks.
    pub fn remove_labels_of(&self, video: &str) -> Result<Change> {
        let own =
            self.0.folder.labels()?.into_iter().filter(|it| loosely(&it.video) == loosely(video));
        let labels = self.0.folder.edit(&own.map(Edit::deleting).collect::<Vec<_>>())?;
        Ok(Change { labels, had_no_video: true, ..Change::default() })
    }

    pub fn move_take(&self, name: String, is_discarded: bool) -> Result<Change> {
        let moved = Some(Move { take: name.clone(), discarded: name, is_discarded });
        self.make(Change { moved, ..Change::default() }, false)
    }

    pub fn add_labels(&self, bytes: &[u8]) -> Result<Added> {
        let (folder, rows) = (&self.0.folder, parse_added(bytes)?);
        let (takes, is_there) = (folder.takes()?, is_among(folder.labels()?));
        let was_corrected = is_among(corrections::read(folder)?);
        let (mut new, mut absent, mut corrected, mut too_late) =
            (Vec::new(), BTreeSet::new(), 0, 0);
        let mut rows: Vec<_> = rows.into_iter().filter(|row| !is_there(row)).collect();
        // Each video is then opened once, to find its length.
        rows.sort_by_cached_key(|row| loosely(&row.video));
        for row in rows {
            match take_of(&row, &takes) {
                Err(_) => _ = absent.insert(row.video),
                Ok(_) if was_corrected(&row) => corrected += 1,
                Ok(take) if self.length_s(take).is_some_and(|it| row.start_s >= it) => {
                    too_late += 1
                }
                Ok(_) => new.push(Edit::adding(row)),
            }
        }
        let change = Change { labels: folder.edit(&new)?, ..Change::default() };
        Ok(Added { count: new.len(), corrected, too_late, absent, change })
    }

    /// Does the opposite of `change`, and gives that as it was done.
    pub fn reverse(&self, change: Change, is_undo: bool) -> Result<Change> {
        let Change { labels, discarded_labels, hotkeys, moved, had_no_video } = change;
        let reversed = |edits: Vec<Edit>| edits.into_iter().map(Edit::reversed).collect::<Vec<_>>();
        let opposite = Change {
            labels: reversed(labels),
            discarded_labels: discarded_labels
                .into_iter()
                .map(|it| (it.0, reversed(it.1)))
                .collect(),
            hotkeys: hotkeys.into_iter().map(|(at, from, to)| (at, to, from)).collect(),
            moved: moved.map(|moved| Move { is_discarded: !moved.is_discarded, ..moved }),
            had_no_video,
        };
        let takes = self.0.folder.takes()?;
        let added = opposite.labels.iter().filter(|edit| edit.from.is_none() && !had_no_video);
        added.flat_map(|edit| &edit.to).try_for_each(|label| take_of(label, &takes).map(drop))?;
        self.make(opposite, is_undo)
    }

    fn make(&self, mut change: Change, is_undo: bool) -> Result<Change> {
        let (folder, discarded) = (&self.0.folder, Discarded::of(&self.0.folder));
        let mut keys = self.0.library.hotkeys();
        change.labels = self.apply(&change.labels, is_undo)?;
        for (name, edits) in &mut change.discarded_labels {
            *edits = discarded.labels_of(&discarded.take(name)?).apply(edits)?;
            corrections::note(folder, edits, is_undo);
        }
        // A key that the user has set meanwhile is left as it is.
        change
            .hotkeys
            .retain(|(at, from, _)| keys.get(*at).is_some_and(|it| it.as_ref() == Some(from)));
        if !change.hotkeys.is_empty() {
            change.hotkeys.iter().for_each(|(at, _, to)| keys[*at] = Some(to.clone()));
            hotkeys::write(folder.path(), &keys)?;
        }
        match &mut change.moved {
            Some(Move { take, is_discarded: true, .. }) if self.0.recorder.is_recording(take) => {
                return Err(Error::new("it is being recorded", "Stop it first"));
            }
            Some(Move { take, discarded: name, is_discarded: true }) => {
                *name = discarded.discard(&folder.take(take)?)?;
            }
            Some(moved) => discarded.restore(&discarded.take(&moved.discarded)?, &moved.take)?,
            None => {}
        }
        Ok(change)
    }

    fn apply(&self, edits: &[Edit], is_undo: bool) -> Result<Vec<Edit>> {
        self.0.library.keep_hotkeys()?;
        let made = self.0.folder.edit(edits)?;
        let _lock = self.0.folder.label_file();
        corrections::note(&self.0.folder, &made, is_undo);
        Ok(made)
    }

    /// Ends the label with its take, if it runs past that. One with no length left is refused.
    fn fit(&self, label: &mut Label, take: &Footage) -> Result<()> {
        // Times are saved in hundredths of a second, rounded up.
        let end_s = self.length_s(take).map_or(f64::INFINITY, |it| (100.0 * it).floor() / 100.0);
        if label.start_s >= end_s {
            let cause = format!("the label would start after its take ends, at {end_s} s");
            return Err(Error::new(cause, "Mark it earlier"));
        }
        label.end_s = label.end_s.min(end_s);
        let Label { start_s, end_s, .. } = label.tidied()?;
        if end_s <= start_s {
            return Err(Error::new("a label needs a length", "Go to where it ends, and press O"));
        }
        Ok(())
    }

    fn length_s(&self, take: &Footage) -> Option<f64> {
        if self.0.recorder.is_recording(&take.name) {
            return None;
        }
        let stated_s = self.0.frames.stated_length_s(&take.path).ok().flatten();
        stated_s.or_else(|| self.0.features.length_s(take))
    }
}

fn take_of<'a>(label: &Label, takes: &'a [Footage]) -> Result<&'a Footage> {
    let name = loosely(&label.video);
    takes.iter().find(|take| loosely(&take.name) == name).ok_or_else(|| {
        Error::new(format!("there is no take `{}`", label.video), "Restore or add its video first")
    })
}
