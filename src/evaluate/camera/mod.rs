//! The camera suite streams a split's videos with faults in their pictures. It measures how soon and
//! how surely a model catches each, and what that is worth. `docs/evaluation.md` has its method.

mod footage;

use forelook_core::compute::Compute;
use forelook_core::engine::Setup;
use forelook_core::{Engine, Model, WINDOW};
use serde::Serialize;

pub use self::footage::{Played, Videos};
use super::metrics::mean;
use super::whole::StepOutcome;
use crate::Result;
use crate::corruption::PictureFault;
use crate::report::table::{Table, figure};

/// A frame is flagged if its reliability on arrival is under this.
const FLAGGED_BELOW: f32 = 0.5;
/// A fault should be flagged from this far into its spell, and no longer this long after it.
const CAUGHT_FROM_S: f64 = 0.5;
const CLEAR_AFTER_S: f64 = 1.0;

/// The figures of one fault, or of the clean videos. Shares are in percent.
#[derive(Serialize)]
pub struct CameraFigures {
    pub fault: &'static str,
    /// How often the best action is the next to start, over every step.
    pub top1: Option<f64>,
    pub top1_without_checks: Option<f64>,
    /// The share of spoiled frames that are flagged.
    pub caught: Option<f64>,
    /// The mean time to the first flagged frame, over the spells that have one.
    pub delay_s: Option<f64>,
    /// How often a run of flagged frames begins where the pictures are clean.
    pub false_alarms_per_min: Option<f64>,
}

#[derive(Default)]
struct Tally {
    /// These are 100 for each step that was right, with the checks and without.
    hits: [Vec<f64>; 2],
    caught: Vec<f64>,
    delays_s: Vec<f64>,
    /// Each clean step has 1 if a false alarm began there.
    false_alarms: Vec<f64>,
}

/// Gives the clean videos' figures and then each fault's, pooled over `models`. With no video played,
/// there are none.
pub fn score(models: &[Model], played: &[Played], compute: &Compute) -> Result<Vec<CameraFigures>> {
    if played.is_empty() {
        return Ok(Vec::new());
    }
    let names = ["clean"].into_iter().chain(PictureFault::ALL.map(|(name, _)| name));
    let mut tallies: Vec<_> = names.map(|name| (name, Tally::default())).collect();
    for model in models {
        let mut engine = Engine::with(model, compute, Setup::default())?;
        for (version, (_, tally)) in tallies.iter_mut().enumerate() {
            for (video, has_checks) in played.iter().flat_map(|it| [(it, true), (it, false)]) {
                tally.play(&mut engine, model, video, version, has_checks)?;
            }
        }
    }
    let steps_per_min = models.first().map_or(0.0, |model| 60.0 / model.step_s());
    let average = |all: &[f64]| (!all.is_empty()).then(|| mean(all.iter().copied()));
    let figures = |(fault, tally): (&'static str, Tally)| CameraFigures {
        fault,
        top1: average(&tally.hits[0]),
        top1_without_checks: average(&tally.hits[1]),
        caught: average(&tally.caught),
        delay_s: average(&tally.delays_s),
        false_alarms_per_min: average(&tally.false_alarms).map(|share| share * steps_per_min),
    };
    Ok(tallies.into_iter().map(figures).collect())
}

pub fn table(figures: &[CameraFigures]) -> Table {
    let mut table = Table::new([
        "Camera fault",
        "top-1",
        "without checks",
        "caught",
        "delay, s",
        "false alarms a minute",
    ]);
    for row in figures {
        let delay = row.delay_s.map_or("-".to_owned(), |delay_s| format!("{delay_s:.2}"));
        let shares = [row.top1, row.top1_without_checks, row.caught].map(figure);
        table.push(row.fault, shares.into_iter().chain([delay, figure(row.false_alarms_per_min)]));
    }
    table
}

impl Tally {
    fn play(
        &mut self,
        engine: &mut Engine,
        model: &Model,
        video: &Played,
        version: usize,
        has_checks: bool,
    ) -> Result<()> {
        let percent = |is_so: bool| 100.0 * f64::from(u8::from(is_so));
        let (mut clear_from_s, mut was_flagged, mut is_caught) = (0.0, false, false);
        engine.reset();
        for step in &video.versions[version] {
            let (frame, t_s) = (&step.frame, step.frame.t_s);
            let evidence = frame.evidence.filter(|_| has_checks);
            let Some(prediction) = engine.push_frame(t_s, &frame.features, evidence)? else {
                continue;
            };
            let next = video.segments.iter().find(|next| next.start_s - model.horizon_s() >= t_s);
            let hit = next.map(|next| percent(StepOutcome::new(prediction, next, None).is_right()));
            self.hits[usize::from(!has_checks)].extend(hit);
            if !has_checks {
                continue;
            }
            let is_flagged = prediction.reliability[WINDOW - 1] < FLAGGED_BELOW;
            if let Some(for_s) = step.spoiled_for_s {
                self.caught.extend((for_s >= CAUGHT_FROM_S).then(|| percent(is_flagged)));
                self.delays_s.extend((is_flagged && !is_caught).then_some(for_s));
                clear_from_s = t_s + CLEAR_AFTER_S;
            } else if t_s >= clear_from_s {
                self.false_alarms.push(f64::from(u8::from(is_flagged && !was_flagged)));
            }
            is_caught = step.spoiled_for_s.is_some() && (is_caught || is_flagged);
            // A flag that outlasts its spell by too long is a false alarm of its own.
            was_flagged = is_flagged && t_s >= clear_from_s;
        }
        Ok(())
    }
}
