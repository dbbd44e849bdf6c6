//! Writes what a method predicted for each clip under each condition, as CSV. A row also gives the
//! ranks of the true action, verb and noun, counted from 1.

use super::{Scored, Trial};
use crate::Result;
use crate::text::table::{self, as_text};

const HEADER: &str =
    "video,start_s,verb,noun,condition,said_verb,said_noun,p,action_rank,verb_rank,noun_rank";

pub fn to_csv(trial: &Trial, scored: &Scored) -> Result<Vec<u8>> {
    let rows = trial.segments().enumerate().flat_map(|(clip, segment)| {
        trial.conditions.iter().zip(&scored.outcomes).map(move |(condition, outcomes)| {
            let [video, verb, noun] =
                [&segment.video, &segment.verb, &segment.noun].map(|name| as_text(name));
            let best = outcomes[clip].best.as_ref();
            let predicted = (
                best.map(|action| as_text(&action.verb)),
                best.map(|action| as_text(&action.noun)),
                best.map(|action| action.p),
            );
            let ranks = outcomes[clip].ranks.map(|rank| rank.map(|rank| rank + 1));
            ((video, segment.start_s, verb, noun, condition.name()), predicted, ranks)
        })
    });
    table::to_csv(HEADER, rows)
}
