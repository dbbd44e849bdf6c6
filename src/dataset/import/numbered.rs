//! Holds what the readers of the public label files share. Those files give their classes by
//! number, and mark their subsets with separate lists.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::dataset::{Classes, Segment};
use crate::text::table::{self, Row};
use crate::{Error, Result, text};

/// This is a class's number. Sixteen bits keep a mistyped one from asking for a model with billions
/// of outputs.
pub type Id = u16;

pub fn number<T: std::str::FromStr>(cell: &str, what: &str) -> Result<T> {
    // pandas writes whole numbers as floats once a column has had a gap.
    cell.strip_suffix(".0").unwrap_or(cell).parse().map_err(|_| {
        Error::new(format!("`{cell}` is no {what}"), "Correct it, or copy the file again")
    })
}

/// Parses each of a file's rows, of which it must have some.
pub fn each<const N: usize, T>(
    path: &Path,
    rows: Vec<Row<N>>,
    mut parse: impl FnMut([String; N]) -> Result<T>,
) -> Result<Vec<T>> {
    if rows.is_empty() {
        return Err(Error::new("it has no rows", "Copy it again").in_file(path));
    }
    let parse =
        |row: Row<N>| parse(row.cells).map_err(|error| error.on_line(row.line).in_file(path));
    rows.into_iter().map(parse).collect()
}

/// Gives a name to every number up to the highest. A number that has several names takes its
/// commonest.
pub fn names(kind: &str, named: impl IntoIterator<Item = (Id, String)>) -> Vec<Arc<str>> {
    let mut counts = BTreeMap::<Id, BTreeMap<String, usize>>::new();
    for (id, name) in named.into_iter().filter(|(_, name)| !name.is_empty()) {
        *counts.entry(id).or_default().entry(name).or_default() += 1;
    }
    let mut taken = BTreeSet::new();
    let name = |id: Id| {
        let commonest =
            counts.get(&id).and_then(|names| names.iter().rev().max_by_key(|(_, count)| **count));
        let name = commonest.map_or(kind, |(name, _)| name);
        let is_own = commonest.is_some() && taken.insert(name.to_lowercase());
        Arc::from(if is_own { name.to_owned() } else { format!("{name} #{id}") })
    };
    counts.keys().last().into_iter().flat_map(|highest| 0..=*highest).map(name).collect()
}

/// Gives `segment` the names of a verb's and a noun's number.
pub fn label(segment: Segment, classes: &Classes, verb: Id, noun: Id) -> Result<Segment> {
    let name = |names: &[Arc<str>], id: Id, kind: &str| {
        names.get(usize::from(id)).map(|name| name.to_string()).ok_or_else(|| {
            let cause = format!("its {kind} is not among the {} that are listed", names.len());
            Error::new(cause, "Use label files of one release")
        })
    };
    let (verb, noun) = (name(&classes.verbs, verb, "verb")?, name(&classes.nouns, noun, "noun")?);
    Ok(Segment { verb, noun, ..segment })
}

pub fn segment(id: String, video: String, start_s: f64, end_s: f64) -> Result<Segment> {
    if id.is_empty() || video.is_empty() || end_s < start_s {
        let cause =
            if end_s < start_s { "it ends before it starts" } else { "it has no id or no video" };
        return Err(Error::new(cause, "Correct it, or copy the file again"));
    }
    Ok(Segment { id, video, start_s, end_s, ..Segment::default() })
}

/// Says whether an optional file is there. If it is not, a warning says what is lost.
pub fn is_there(path: &Path, loss: &str) -> bool {
    if !path.exists() {
        tracing::warn!("there is no {}, so {loss}.", path.display());
    }
    path.exists()
}

pub fn tag(segment: &mut Segment, tag: &str) {
    let gap = if segment.subsets.is_empty() { "" } else { " " };
    segment.subsets = format!("{}{gap}{tag}", segment.subsets);
}

/// Marks a subset from a list of verbs and one of nouns, each a file and its column. An action is
/// in it if its verb or its noun is.
pub fn tag_by_class(
    segments: &mut [Segment],
    classes: &Classes,
    subset: &str,
    lists: [(&Path, &str); 2],
) -> Result<()> {
    if !lists.iter().all(|(path, _)| is_there(path, &format!("there is no `{subset}` subset"))) {
        return Ok(());
    }
    let [verbs, nouns] = lists.map(|(path, column)| {
        let rows = table::read(path, [column], 1)?.rows;
        each(path, rows, |[id]| number::<usize>(&id, "class number"))
            .map(|ids| ids.into_iter().collect::<BTreeSet<_>>())
    });
    let (verbs, nouns, find) = (verbs?, nouns?, classes.finder());
    for segment in segments {
        let (verb, noun) = find(&segment.verb, &segment.noun);
        let by_verb = verb.is_some_and(|verb| verbs.contains(&verb));
        let by_noun = noun.is_some_and(|noun| nouns.contains(&noun));
        for (part, is_in) in [("action", by_verb || by_noun), ("verb", by_verb), ("noun", by_noun)]
        {
            if is_in {
                tag(segment, &format!("{subset}:{part}"));
            }
        }
    }
    Ok(())
}

/// Reads the lines that are neither blank nor comments, with runs of spaces collapsed.
pub fn lines(path: &Path) -> Result<Vec<Row<1>>> {
    let text = text::read(path)?;
    let tidy = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let filled = (1..).zip(tidy).filter(|(_, text)| !text.is_empty() && !text.starts_with('#'));
    Ok(filled.map(|(line, text)| Row { line, cells: [text] }).collect())
}
