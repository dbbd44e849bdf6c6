//! Writes what a method predicted for each clip under each condition, as CSV. A row also gives the
//! ranks of the true action, verb and noun, counted from 1.

use super::{Scored, Trial};
use crate::Result;
use crate::text::table::{self, as_text};

const COLUMNS: [&str; 11] = [
    "video",
    "start_s",
    "verb",
    "noun",
    "condition",
    "said_verb",
    "said_noun",
    "p",
    "action_rank",
    "verb_rank",
    "noun_rank",
];

/// Where no action has a noun, the columns of nouns are left out.
pub fn to_csv(trial: &Trial, scored: &Scored) -> Result<Vec<u8>> {
    let has_nouns = trial.clips.dataset.has_nouns();
    let kept = |cells: [String; COLUMNS.len()]| {
        let each = cells.into_iter().zip(COLUMNS);
        each.filter(|(_, name)| has_nouns || !name.contains("noun"))
            .map(|it| it.0)
            .collect::<Vec<_>>()
    };
    let rows = trial.segments().enumerate().flat_map(|(clip, segment)| {
        trial.conditions.iter().zip(&scored.outcomes).map(move |(condition, outcomes)| {
            let [video, verb, noun] =
                [&segment.video, &segment.verb, &segment.noun].map(|name| as_text(name));
            let [said_verb, said_noun, p] =
                outcomes[clip].best.as_ref().map_or_else(Default::default, |best| {
                    [as_text(&best.verb), as_text(&best.noun), format!("{:?}", best.p)]
                });
            let [of_action, of_verb, of_noun] = outcomes[clip]
                .ranks
                .map(|rank| rank.map(|rank| (rank + 1).to_string()).unwrap_or_default());
            let (start_s, condition) =
                (format!("{:?}", segment.start_s), condition.name().to_owned());
            kept([
                video, start_s, verb, noun, condition, said_verb, said_noun, p, of_action, of_verb,
                of_noun,
            ])
        })
    });
    table::to_csv(&kept(COLUMNS.map(str::to_owned)).join(","), rows)
}
