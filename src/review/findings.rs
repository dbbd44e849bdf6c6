//! Findings are the moments that are worth a look: a model's mistakes, and where two models disagree.
//! The most confident come first, since those mislead a wearer most.

use forelook_core::{Action, WINDOW};
use serde::Serialize;

use super::moment::name_of;
use super::playthrough::Playthrough;
use crate::dataset::Segment;

/// Nobody reads further, and a page with more grows slow.
const MOST_LISTED: usize = 500;

#[derive(Serialize)]
pub struct Findings {
    count: usize,
    listed: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    t_s: f64,
    /// Each model that is concerned has its place among the models, and what it said.
    said: Vec<(usize, Action)>,
    truth: Option<String>,
    #[serde(skip)]
    confidence: f32,
}

impl Findings {
    /// A mistake is what `eval` counts as one: the best action a horizon before a label is not its.
    pub fn mistakes(played: &[Playthrough], labels: &[Segment]) -> Self {
        let mistake = |(model, played, label): (usize, &Playthrough, &Segment)| {
            let cutoff_s = label.start_s - played.horizon_s;
            let record = &played.latest(cutoff_s)?.record;
            let best = record.actions.first()?;
            let is_in_window = cutoff_s - record.t_s < WINDOW as f64 * played.step_s;
            (is_in_window && !names(best, label)).then(|| Finding {
                t_s: record.t_s,
                said: vec![(model, best.clone())],
                truth: Some(name_of(label)),
                confidence: best.p,
            })
        };
        let each = played.iter().enumerate();
        let each =
            each.flat_map(|(model, own)| labels.iter().map(move |label| (model, own, label)));
        Self::of(each.filter_map(mistake).collect())
    }

    /// A stretch over which the same two leading actions differ is one disagreement. It is listed at
    /// the step at which the less sure model is surest.
    pub fn disagreements(played: &[Playthrough], labels: &[Segment]) -> Option<Self> {
        let [first, second] = played else { return None };
        let pairs = first.said.iter().filter_map(|said| {
            let t_s = said.record.t_s;
            Some((t_s, &said.record.leading, &second.current(t_s)?.record.leading))
        });
        let pairs: Vec<_> = pairs.collect();
        let stretches = pairs.chunk_by(|a, b| is_same(a.1, b.1) && is_same(a.2, b.2));
        let disagreement = |stretch: &[(f64, &Action, &Action)]| {
            let confidence = |(_, a, b): &&(f64, &Action, &Action)| a.p.min(b.p);
            let surest = stretch.iter().max_by(|a, b| confidence(a).total_cmp(&confidence(b)))?;
            let &(t_s, a, b) = surest;
            (!is_same(a, b)).then(|| Finding {
                t_s,
                said: vec![(0, a.clone()), (1, b.clone())],
                truth: first.true_next(labels, t_s).map(name_of),
                confidence: confidence(&surest),
            })
        };
        Some(Self::of(stretches.filter_map(disagreement).collect()))
    }

    fn of(mut listed: Vec<Finding>) -> Self {
        let count = listed.len();
        listed.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        listed.truncate(MOST_LISTED);
        Self { count, listed }
    }
}

pub fn names(action: &Action, label: &Segment) -> bool {
    is_spelt(&action.verb, &label.verb) && is_spelt(&action.noun, &label.noun)
}

fn is_same(a: &Action, b: &Action) -> bool {
    is_spelt(&a.verb, &b.verb) && is_spelt(&a.noun, &b.noun)
}

/// Letter case is overlooked, as in a file of labels.
fn is_spelt(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}
