//! Holds a dataset's verbs and nouns, each in the order of their numbers. They come from a file of
//! classes where the dataset has one, and otherwise from its labels.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use super::Segment;
use crate::text::table::{self, Row};
use crate::{Error, Result};

/// Holds a verb's and a noun's number, where each is known.
pub type Found = (Option<usize>, Option<usize>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classes {
    pub verbs: Vec<Arc<str>>,
    pub nouns: Vec<Arc<str>>,
}

impl Classes {
    /// Collects the verbs and nouns that `segments` have, sorted by name.
    pub fn of(segments: &[&Segment]) -> Self {
        let names = |name_of: fn(&Segment) -> &str| {
            let names: BTreeSet<&str> = segments.iter().map(|segment| name_of(segment)).collect();
            names.into_iter().map(Arc::from).collect()
        };
        Self { verbs: names(|segment| &segment.verb), nouns: names(|segment| &segment.noun) }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut numbered = [Vec::new(), Vec::new()];
        for Row { line, cells: [kind, id, name] } in
            table::read(path, ["kind", "id", "name"], 3)?.rows
        {
            let kind = ["verb", "noun"].iter().position(|known| kind.eq_ignore_ascii_case(known));
            let Some((kind, id)) = kind.zip(id.parse::<usize>().ok()).filter(|_| !name.is_empty())
            else {
                let error = Error::new("it is not a class", "Write it like verb,0,take");
                return Err(error.on_line(line).in_file(path));
            };
            numbered[kind].push((id, line, name));
        }
        let [verbs, nouns] =
            numbered.map(|rows| in_order(rows).map_err(|error| error.in_file(path)));
        Ok(Self { verbs: verbs?, nouns: nouns? })
    }

    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let kinds = [("verb", &self.verbs), ("noun", &self.nouns)].into_iter();
        let rows = kinds.flat_map(|(kind, names)| {
            names.iter().enumerate().map(move |(id, name)| (kind, id, table::as_text(name)))
        });
        table::to_csv("kind,id,name", rows)
    }

    /// Finds a verb's and a noun's number. Letter case is overlooked, as within one labels file.
    pub fn finder(&self) -> impl Fn(&str, &str) -> Found + Sync + use<> {
        let [verbs, nouns] = [&self.verbs, &self.nouns].map(|names| {
            let loose = names.iter().map(|name| name.to_lowercase()).zip(0..);
            loose
                .chain(names.iter().map(|name| name.to_string()).zip(0..))
                .collect::<HashMap<_, _>>()
        });
        let find = |names: &HashMap<String, usize>, name: &str| {
            names.get(name).or_else(|| names.get(&name.to_lowercase())).copied()
        };
        move |verb, noun| (find(&verbs, verb), find(&nouns, noun))
    }

    /// Gives each labelled segment this list's spelling, and refuses a label that is not on it.
    pub(super) fn respell(&self, segments: &mut [Segment]) -> Result<()> {
        let find = self.finder();
        for segment in segments.iter_mut().filter(|segment| !segment.verb.is_empty()) {
            let (verb, noun) = find(&segment.verb, &segment.noun);
            let Some((verb, noun)) = verb.zip(noun) else {
                let name = if verb.is_none() { &segment.verb } else { &segment.noun };
                let cause = format!("`{name}` is not among the dataset's `classes`");
                return Err(Error::new(cause, "Correct it, or add it there").on_line(segment.line));
            };
            (segment.verb, segment.noun) =
                (self.verbs[verb].to_string(), self.nouns[noun].to_string());
        }
        Ok(())
    }
}

/// Puts names in the order of their numbers. Each row holds a number, a line and a name.
fn in_order(mut rows: Vec<(usize, u64, String)>) -> Result<Vec<Arc<str>>> {
    rows.sort();
    let mut seen = BTreeSet::new();
    let check = |(expected, (id, line, name)): (usize, (usize, u64, String))| {
        let cause = match id == expected {
            true if seen.insert(name.to_lowercase()) => return Ok(name.into()),
            true => format!("`{name}` is listed twice"),
            false => format!("`id` is {id} where {expected} is next"),
        };
        Err(Error::new(cause, "List each class once, numbered from 0 with no gap").on_line(line))
    };
    rows.into_iter().enumerate().map(check).collect()
}
