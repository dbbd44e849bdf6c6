//! What a method said of each clip under each condition, as CSV.

use super::{Scored, Trial};
use crate::Result;
use crate::files::table::{self, as_text};

const HEADER: &str =
    "video,start_s,verb,noun,condition,said_verb,said_noun,p,action_rank,verb_rank,noun_rank";

pub fn to_csv(trial: &Trial, scored: &Scored) -> Result<Vec<u8>> {
    let rows = trial.segments().enumerate().flat_map(|(clip, segment)| {
        trial.conditions.iter().zip(&scored.outcomes).map(move |(condition, outcomes)| {
            let [video, verb, noun] =
                [&segment.video, &segment.verb, &segment.noun].map(|it| as_text(it));
            let best = outcomes[clip].best.as_ref();
            let said = (
                best.map(|it| as_text(&it.verb)),
                best.map(|it| as_text(&it.noun)),
                best.map(|it| it.p),
            );
            let ranks = outcomes[clip].ranks.map(|rank| rank.map(|rank| rank + 1));
            ((video, segment.start_s, verb, noun, condition.name()), said, ranks)
        })
    });
    table::to_csv(HEADER, rows)
}
