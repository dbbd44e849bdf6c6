//! A sample holds the follower's clues at one step of a take that it has not learnt from, with the
//! true answers there.

use forelook_core::Model;
use forelook_core::engine::ClipEncoder;
use forelook_core::follower::{CLUES, GAP, Question, WAIT_CLUES};
use forelook_core::model::ProcedureFacts;

use super::Take;
use super::takes::Span;
use crate::Result;

/// A take gives this many evenly spaced samples for each of its actions, and one just before each.
pub const EVEN_SAMPLES: usize = 6;

pub struct Sample {
    pub rows: Vec<[f32; CLUES]>,
    pub wait_clues: [f32; WAIT_CLUES],
    pub answers: [Answer; Question::ALL.len()],
    /// The wait until the next action, in paces, if there is one.
    pub wait: Option<f64>,
    pub is_just_before: bool,
    pub is_joined: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Action(usize),
    None,
    /// It is an action that this follower does not know.
    Unknown,
}

/// Only one sample in `thinning` is kept.
pub fn of_take(
    take: &Take,
    (model, facts): (&Model, &ProcedureFacts),
    thinning: usize,
    encoder: &mut ClipEncoder,
) -> Result<Vec<Sample>> {
    let (horizon_s, first) = (model.horizon_s(), take.first_labelled_step());
    let last_before = |span: &Span| {
        take.steps.partition_point(|step| step.1 <= span.start_s - horizon_s).checked_sub(1)
    };
    let count = (EVEN_SAMPLES * take.spans.len()).div_ceil(thinning);
    let even = (0..count)
        .map(|at| (first + (2 * at + 1) * (take.steps.len() - first) / (2 * count), false));
    let just_before = take.spans.iter().step_by(thinning).filter_map(last_before);
    let mut wanted: Vec<_> = just_before.map(|step| (step, true)).chain(even).collect();
    wanted.sort_unstable();

    let answer = |span: Option<&Span>| match span {
        Some(span) => span
            .action
            .and_then(|action| facts.actions.binary_search(&action).ok())
            .map_or(Answer::Unknown, Answer::Action),
        None => Answer::None,
    };
    let (mut wanted, mut samples) = (wanted.into_iter().peekable(), Vec::new());
    let mut snapshot = encoder.scorer().blank_snapshot();
    take.play(encoder, |step, scorer| {
        while let Some((_, is_just_before)) = wanted.next_if(|wanted| wanted.0 == step) {
            scorer.read_past(&mut snapshot);
            let Some(clues) = scorer.past().and_then(|past| past.clues()) else { return };
            let t_s = take.steps[step].1;
            let (now, to_come) =
                (take.phase_at(t_s).filter(|it| it.1 < GAP), take.to_come(t_s, horizon_s));
            samples.push(Sample {
                rows: clues.rows.clone(),
                wait_clues: clues.wait,
                answers: Question::ALL.map(|question| match question {
                    Question::Now => answer(now.as_ref().map(|(span, _)| span)),
                    Question::Next => answer(to_come.first()),
                    Question::Then(places) => answer(to_come.get(places)),
                }),
                wait: to_come.first().map(|next| (next.start_s - t_s) / facts.pace_s),
                is_just_before,
                is_joined: take.is_joined,
            });
        }
    })?;
    Ok(samples)
}
