//! These are the lanes of the page's timeline. Steps that say the same are joined into one span, so
//! that an hour is small enough to send at once.

use forelook_core::{State, WINDOW};
use serde::Serialize;

use super::findings::names;
use super::moment::name_of;
use super::playthrough::Playthrough;
use crate::dataset::Segment;
use crate::pipeline::record::PredictionRecord;

/// Two spans that are this close in seconds have no step between them.
const TOUCHING_S: f64 = 1e-6;

#[derive(Serialize)]
pub struct Lanes {
    start_s: f64,
    end_s: f64,
    truth: Vec<Span>,
    models: Vec<ModelLanes>,
    /// These three are as the first model saw them.
    camera: Vec<Span>,
    injected: Vec<Span>,
    gaps: Vec<Span>,
    resets_s: Vec<f64>,
}

#[derive(Serialize)]
struct ModelLanes {
    now: Vec<Span>,
    next: Vec<Span>,
    /// These three have a value for each prediction.
    times_s: Vec<f64>,
    reliability: Vec<f32>,
    latency_ms: Vec<f64>,
}

/// A span has its start, its end, its name, and a mark.
#[derive(Serialize)]
struct Span(f64, f64, String, Mark);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
    Plain,
    Unsure,
    Wrong,
    #[serde(rename = "unsure and wrong")]
    UnsureAndWrong,
}

impl Lanes {
    pub fn of(played: &[Playthrough], labels: &[Segment]) -> Self {
        let first = &played[0];
        let (steps, step_s) = (&first.steps, first.step_s);
        let until_s = |at: usize| {
            let next = steps.get(at + 1).filter(|next| next.missed_steps == 0);
            next.map_or(steps[at].t_s + step_s, |next| next.t_s)
        };
        let (mut injected, mut gaps) = (Vec::new(), Vec::new());
        for (at, step) in steps.iter().enumerate() {
            let span = |name: &str| Span(step.t_s, until_s(at), name.to_owned(), Mark::Plain);
            if step.missed_steps > 0 && at > 0 {
                join(&mut gaps, Span(until_s(at - 1), step.t_s, "lost".to_owned(), Mark::Plain));
            }
            if step.is_unusable || step.is_skipped {
                join(&mut gaps, span(if step.is_unusable { "lost" } else { "skipped" }));
            }
            if let Some(fault) = step.injected {
                join(&mut injected, span(&fault.to_string()));
            }
        }
        let label = |it: &Segment| Span(it.start_s, it.end_s, name_of(it), Mark::Plain);
        Self {
            start_s: steps.first().map_or(0.0, |step| step.t_s),
            end_s: steps.last().map_or(0.0, |step| step.t_s) + step_s,
            truth: labels.iter().map(label).collect(),
            models: played.iter().map(|own| ModelLanes::of(own, labels)).collect(),
            camera: spans(first, |record| {
                let unfamiliar = (record.familiar == Some(false)).then_some("unfamiliar");
                let name = record.camera_fault.map(|fault| fault.name()).or(unfamiliar)?;
                Some((name.to_owned(), Mark::Plain))
            }),
            injected,
            gaps,
            resets_s: steps.iter().filter(|it| it.follows_reset).map(|it| it.t_s).collect(),
        }
    }
}

impl ModelLanes {
    fn of(played: &Playthrough, labels: &[Segment]) -> Self {
        let records = || played.said.iter().map(|said| &said.record);
        let next = |record: &PredictionRecord| {
            let truth = played.true_next(labels, record.t_s);
            let is_wrong = truth.is_some_and(|truth| !names(&record.leading, truth));
            let mark = match (record.state == State::Unsure, is_wrong) {
                (false, false) => Mark::Plain,
                (false, true) => Mark::Wrong,
                (true, false) => Mark::Unsure,
                (true, true) => Mark::UnsureAndWrong,
            };
            Some((record.leading.to_string(), mark))
        };
        let hundredths = |value: f32| (100.0 * value).round() / 100.0;
        Self {
            now: spans(played, |record| Some((record.now.as_ref()?.to_string(), Mark::Plain))),
            next: spans(played, next),
            times_s: records().map(|record| record.t_s).collect(),
            reliability: records().map(|it| hundredths(it.reliability[WINDOW - 1])).collect(),
            latency_ms: records().map(|record| record.latency_ms).collect(),
        }
    }
}

fn spans(
    played: &Playthrough,
    describe: impl Fn(&PredictionRecord) -> Option<(String, Mark)>,
) -> Vec<Span> {
    let mut spans = Vec::new();
    for (at, said) in played.said.iter().enumerate() {
        if let Some((name, mark)) = describe(&said.record) {
            join(&mut spans, Span(said.record.t_s, played.until_s(at), name, mark));
        }
    }
    spans
}

fn join(spans: &mut Vec<Span>, new: Span) {
    match spans.last_mut() {
        Some(Span(_, end_s, name, mark))
            if new.0 - *end_s < TOUCHING_S && *name == new.2 && *mark == new.3 =>
        {
            *end_s = new.1;
        }
        _ => spans.push(new),
    }
}
