//! Scores another method's predictions on the clips that were exported for it. They come as a CSV
//! file, with a row for each action that the method gives a probability.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use forelook_core::Action;

use super::export::clip_ids;
use super::{Outcome, Scored, Trial};
use crate::corruption::{Condition, Severity};
use crate::dataset::{Classes, Segment};
use crate::text::table::{self, Row};
use crate::{Error, Result};

/// The last is not needed where no action has a noun.
const COLUMNS: [&str; 5] = ["id", "condition", "verb", "p", "noun"];

/// Holds one row of the file. Names are in lower case.
struct Guess {
    verb: String,
    noun: String,
    p: f64,
    line: u64,
}

/// Every clip needs a row under each of the trial's conditions, which are at `severity`.
pub fn score(trial: &Trial, severity: Severity, path: &Path) -> Result<Scored> {
    let dataset = trial.clips.dataset;
    let required = COLUMNS.len() - usize::from(!dataset.has_nouns());
    let needs_noun = dataset.segments.iter().all(|segment| !segment.noun.is_empty());
    let (ids, rows) = (clip_ids(trial, severity), table::read(path, COLUMNS, required)?.rows);
    let place_of: HashMap<&str, usize> = ids.iter().map(String::as_str).zip(0..).collect();
    let mut guesses = HashMap::<(usize, String), Vec<Guess>>::new();
    for Row { line, cells: [id, condition, verb, p, noun] } in rows {
        let condition = condition.to_lowercase();
        let parse = || {
            let clip = place_of.get(id.as_str()).ok_or_else(|| unknown_id(&id, &ids[0]))?;
            if !Condition::all(&[severity]).iter().any(|known| known.name() == condition) {
                let remedy = "Give the name of an exported array, such as clean or mask";
                return Err(Error::new(format!("`{condition}` is no condition"), remedy));
            }
            if verb.is_empty() || (needs_noun && noun.is_empty()) {
                return Err(Error::new(
                    "`verb` or `noun` is empty",
                    "Fill it in, or remove the row",
                ));
            }
            Ok((*clip, probability(&p)?))
        };
        let (clip, p) = parse().map_err(|error| error.on_line(line).in_file(path))?;
        let guess = Guess { verb: verb.to_lowercase(), noun: noun.to_lowercase(), p, line };
        guesses.entry((clip, condition)).or_default().push(guess);
    }

    let find = Classes::of(&trial.clips.dataset.segments.iter().collect::<Vec<_>>()).finder();
    let mut found = guesses.values().flatten().map(|guess| find(&guess.verb, &guess.noun));
    if !guesses.is_empty() && !found.any(|(verb, noun)| verb.is_some() && noun.is_some()) {
        let remedy = "Give their names as clips.csv has them, each in its own column";
        return Err(
            Error::new("no row has a verb and a noun of this dataset", remedy).in_file(path)
        );
    }

    let mut scored = Scored::blank(trial, None);
    for (condition, outcomes) in trial.conditions.iter().zip(&mut scored.outcomes) {
        for (clip, segment) in trial.clips.segments.iter().enumerate() {
            let own = guesses.remove(&(clip, condition.name().to_owned())).ok_or_else(|| {
                let cause =
                    format!("it has no row for `{}` under `{}`", ids[clip], condition.name());
                Error::new(cause, "Give each exported clip at least one row under each condition")
            });
            outcomes[clip] = own
                .and_then(|own| outcome_of(own, segment))
                .map_err(|error| error.in_file(path))?;
        }
    }
    Ok(scored)
}

fn unknown_id(id: &str, known: &str) -> Error {
    let tag = |id: &str| id.rsplit_once('#').map(|(_, tag)| tag.trim_end_matches('+').to_owned());
    if tag(id).is_some_and(|own| Some(own) != tag(known)) {
        let cause =
            format!("`{id}` is from an export with another severity, seed, horizon or step");
        return Error::new(cause, "Score it with the flags that it was exported with");
    }
    let remedy =
        "Use the ids in the export's clips.csv, with the same --data, --split and --config";
    Error::new(format!("`{id}` is no clip of this split"), remedy)
}

/// A comma can only be a decimal mark here.
fn probability(cell: &str) -> Result<f64> {
    let p = cell.replace(',', ".").parse().ok().filter(|p| (0.0..=1.0 + 1e-6).contains(p));
    let remedy = "Give a probability from 0 to 1. If you have logits, take their softmax";
    p.ok_or_else(|| Error::new(format!("`p` is `{cell}`"), remedy))
}

/// A tie goes to the name that sorts first, so that the order of rows makes no difference.
fn outcome_of(mut guesses: Vec<Guess>, segment: &Segment) -> Result<Outcome> {
    let mut seen = HashSet::new();
    if let Some(Guess { verb, noun, line, .. }) =
        guesses.iter().find(|guess| !seen.insert((&guess.verb, &guess.noun)))
    {
        let cause = format!("it repeats `{verb} {noun}` for its clip and condition");
        return Err(Error::new(cause, "Give each action once").on_line(*line));
    }
    guesses.sort_by(|a, b| b.p.total_cmp(&a.p).then((&a.verb, &a.noun).cmp(&(&b.verb, &b.noun))));
    let (verb, noun) = (segment.verb.to_lowercase(), segment.noun.to_lowercase());
    let place = |truth: &str, name_of: fn(&Guess) -> &str| {
        let mut sums = HashMap::<&str, f64>::new();
        guesses.iter().for_each(|guess| *sums.entry(name_of(guess)).or_default() += guess.p);
        let own = *sums.get(truth)?;
        Some(sums.iter().filter(|&(&name, &sum)| sum > own || (sum == own && name < truth)).count())
    };
    let action = guesses.iter().position(|guess| guess.verb == verb && guess.noun == noun);
    let best =
        |guess: &Guess| Action::new(guess.verb.as_str(), guess.noun.as_str(), guess.p as f32);
    Ok(Outcome {
        best: guesses.first().map(best),
        ranks: [action, place(&verb, |guess| &guess.verb), place(&noun, |guess| &guess.noun)],
    })
}
