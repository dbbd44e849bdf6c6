//! The page's scores are made by the code of `forelook eval`. They are those of clean streams in which
//! every prediction is ready at once, so they do not depend on this machine's speed.

use super::session::{Reviewed, Session};
use crate::Result;
use crate::corruption::{Condition, Severity};
use crate::dataset::Split;
use crate::evaluate::streaming::{self, Playing};
use crate::evaluate::{Report, Runner, Trial};

/// Scores each model on a split of the dataset folder, or with none on the one `video`.
pub fn of(session: &Session, video: usize, split: Option<Split>) -> Result<Vec<Report>> {
    let name = &session.listed(video)?.name;
    let observer = &|_| session.stop.check("Forelook was stopped", "Start it again");
    let score = |reviewed: &Reviewed| {
        let Reviewed { model, task, dataset, .. } = reviewed;
        let clips = &match split {
            Some(split) => task.clips(dataset, split, observer)?,
            None => task.clips_of(dataset, reviewed.labels(name)?, observer)?,
        };
        let trial = &Trial { clips, conditions: &[Condition::Clean], seed: 0 };
        let runner = Runner { model, compute: &session.compute, observer };
        let (scored, timing) = streaming::score(runner, trial, Playing::instant(model))?;
        Ok(Report {
            streaming: Some(timing),
            trained_on: clips.videos().iter().any(|video| reviewed.has_learnt_from(video)),
            ..Report::new(trial, &scored, split.unwrap_or(Split::Test), Severity::High)
        })
    };
    session.models.iter().map(score).collect()
}
