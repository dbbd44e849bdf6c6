//! Reads RULSTM's label files for EGTEA Gaze+, EPIC-KITCHENS-55 and EPIC-KITCHENS-100. Their
//! "validation" rows are what papers report on, so here they are the test split.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::numbered::{self, Id, each, number};
use super::{Labels, RULSTM_FPS};
use crate::dataset::{Benchmark, Classes, Segment, Split};
use crate::text::table;
use crate::{Error, Result};

const ACTIONS_FILE: &str = "actions.csv";
const EK100_SUBSETS: [(&str, &str); 4] = [
    ("unseen", "validation_unseen_participants_ids.csv"),
    ("tail:action", "validation_tail_actions_ids.csv"),
    ("tail:verb", "validation_tail_verbs_ids.csv"),
    ("tail:noun", "validation_tail_nouns_ids.csv"),
];

/// Maps an action's number to its verb's number, its noun's number and its name.
type Actions = BTreeMap<u32, (Id, Id, String)>;

pub fn read_egtea(folder: &Path, split: u8) -> Result<Labels> {
    let path = folder.join(ACTIONS_FILE);
    let actions = each(&path, table::read_headerless(&path)?, |[id, pair, name]| {
        let (verb, noun) = pair.split_once('_').unwrap_or((&pair, ""));
        action([&id, verb, noun], name)
    })?;
    let files = ["training", "validation"].map(|stem| format!("{stem}{split}.csv"));
    let (classes, segments) =
        read_splits(folder, files, &actions.into_iter().collect::<Actions>())?;
    Ok(Labels {
        source: format!("RULSTM's labels for EGTEA Gaze+, split {split}"),
        benchmark: Some(Benchmark::Egtea),
        classes: Some(classes),
        segments,
        ..Labels::default()
    })
}

pub fn read_epic(folder: &Path) -> Result<Labels> {
    let path = folder.join(ACTIONS_FILE);
    let rows = table::read(&path, ["id", "verb", "noun", "action"], 4)?.rows;
    let actions = each(&path, rows, |[id, verb, noun, name]| action([&id, &verb, &noun], name))?;
    let files = ["training.csv", "validation.csv"].map(str::to_owned);
    let (classes, mut segments) =
        read_splits(folder, files, &actions.into_iter().collect::<Actions>())?;
    let first_tested = segments.partition_point(|segment| segment.split == Some(Split::Train));
    // EK55 numbers its segments, and EK100 names them after their video.
    let is_ek100 = segments[0].id.starts_with(&segments[0].video);
    let tested = &mut segments[first_tested..];

    let (name, benchmark, unlabelled) = if is_ek100 {
        EK100_SUBSETS
            .iter()
            .try_for_each(|(tag, file)| tag_by_id(tested, tag, &folder.join(file)))?;
        (
            "EPIC-KITCHENS-100",
            Benchmark::Ek100,
            read_unlabelled(&folder.join("test_timestamps.csv"))?,
        )
    } else {
        let [verbs, nouns] =
            ["verbs", "nouns"].map(|kind| folder.join(format!("EPIC_many_shot_{kind}.csv")));
        let lists = [(&*verbs, "verb_class"), (&*nouns, "noun_class")];
        numbered::tag_by_class(tested, &classes, "many_shot", lists)?;
        ("EPIC-KITCHENS-55", Benchmark::Ek55, Vec::new())
    };
    Ok(Labels {
        source: format!("RULSTM's labels for {name}"),
        benchmark: Some(benchmark),
        classes: Some(classes),
        segments,
        unlabelled,
        has_timestamps: false,
        ..Labels::default()
    })
}

fn action([id, verb, noun]: [&str; 3], name: String) -> Result<(u32, (Id, Id, String))> {
    let (verb, noun) = (number(verb, "verb number")?, number(noun, "noun number")?);
    Ok((number(id, "action number")?, (verb, noun, name)))
}

/// Reads the training rows, and then the test rows.
fn read_splits(
    folder: &Path,
    files: [String; 2],
    actions: &Actions,
) -> Result<(Classes, Vec<Segment>)> {
    let mut rows = Vec::new();
    for (file, split) in files.iter().zip([Split::Train, Split::Test]) {
        let path = folder.join(file);
        rows.extend(each(&path, table::read_headerless(&path)?, |cells| {
            let [id, video, start, end, verb, noun, action] = cells;
            let pair: (Id, Id) = (number(&verb, "verb number")?, number(&noun, "noun number")?);
            let listed = actions.get(&number(&action, "action number")?);
            let listed = listed.filter(|entry| (entry.0, entry.1) == pair).ok_or_else(|| {
                let cause =
                    format!("{ACTIONS_FILE} has no action {action} of verb {verb} and noun {noun}");
                Error::new(
                    cause,
                    "Use whole label files of one dataset, with their columns in RULSTM's order",
                )
            })?;
            Ok((Segment { split: Some(split), ..timed([id, video, start, end])? }, listed))
        })?);
    }
    // EK55 gives one class several names. Counting each row's too finds the usual one.
    let named = actions.values().chain(rows.iter().map(|(_, action)| *action));
    let (verbs, nouns): (Vec<_>, Vec<_>) = named
        .map(|(verb, noun, name)| {
            let names = name.split_once('_').or(name.split_once(' ')).unwrap_or((name, ""));
            ((*verb, names.0.to_owned()), (*noun, names.1.to_owned()))
        })
        .unzip();
    let classes =
        Classes { verbs: numbered::names("verb", verbs), nouns: numbered::names("noun", nouns) };
    let label = |(segment, action): (_, &(Id, Id, _))| {
        numbered::label(segment, &classes, action.0, action.1)
    };
    let segments = rows.into_iter().map(label).collect::<Result<_>>()?;
    Ok((classes, segments))
}

fn read_unlabelled(path: &Path) -> Result<Vec<Segment>> {
    if !numbered::is_there(path, "no challenge submission can be made") {
        return Ok(Vec::new());
    }
    each(path, table::read_headerless(path)?, timed)
}

fn timed([id, video, start, end]: [String; 4]) -> Result<Segment> {
    let seconds =
        |frame| number::<u32>(frame, "frame number").map(|index| f64::from(index) / RULSTM_FPS);
    numbered::segment(id, video, seconds(&start)?, seconds(&end)?)
}

fn tag_by_id(segments: &mut [Segment], tag: &str, path: &Path) -> Result<()> {
    if !numbered::is_there(path, &format!("there is no `{tag}` subset")) {
        return Ok(());
    }
    let known: BTreeSet<_> = segments.iter().map(|segment| segment.id.clone()).collect();
    let listed = each(path, table::read_headerless(path)?, |[id]| match known.contains(&id) {
        true => Ok(id),
        false => Err(Error::new(
            format!("validation.csv has no `{id}`"),
            "Use whole label files of one release, or take the row out of this list too",
        )),
    });
    let listed: BTreeSet<_> = listed?.into_iter().collect();
    segments
        .iter_mut()
        .filter(|segment| listed.contains(&segment.id))
        .for_each(|segment| numbered::tag(segment, tag));
    Ok(())
}
