//! What the model said of each clip under each condition, as CSV.

use super::Scored;
use super::report::condition_name;
use crate::{Error, Result};

const HEADER: &str =
    "video,start_s,verb,noun,condition,said_verb,said_noun,p,action_rank,verb_rank,noun_rank";

pub fn to_csv(scored: &Scored) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER.split(',')).map_err(Error::bug)?;
    for (clip, segment) in scored.segments.iter().enumerate() {
        for (corruption, outcomes) in &scored.conditions {
            let (said, ranks) = (&outcomes[clip].best, outcomes[clip].ranks);
            let truth = (
                as_text(&segment.video),
                segment.start_s,
                as_text(&segment.verb),
                as_text(&segment.noun),
            );
            let said =
                (condition_name(*corruption), as_text(&said.verb), as_text(&said.noun), said.p);
            let ranks = ranks.map(|rank| rank.map(|rank| rank + 1));
            writer.serialize((truth, said, ranks)).map_err(Error::bug)?;
        }
    }
    writer.into_inner().map_err(Error::bug)
}

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(name: &str) -> String {
    let guard = if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    format!("{guard}{name}")
}
