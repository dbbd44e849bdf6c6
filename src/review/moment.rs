//! This is the JSON from which the page draws one moment: the truth, and all that each model said.
//! No other program should read it, since it may change whenever the page does.

use forelook_core::WINDOW;
use forelook_core::engine::action_name;
use serde::Serialize;

use super::opinions::NamedOpinions;
use super::playthrough::Playthrough;
use super::session::Reviewed;
use crate::dataset::Segment;
use crate::evaluate::following::ROUNDING_S;
use crate::pipeline::record::PredictionRecord;
use crate::pipeline::trust::Trust;

#[derive(Serialize)]
pub struct Moment<'a> {
    true_now: Option<String>,
    /// This action starts within the horizon, so it is too near to be the next.
    true_soon: Option<String>,
    true_next: Option<String>,
    true_start_s: Option<f64>,
    /// A model has nothing here at a step that gave no prediction.
    models: Vec<Option<ModelMoment<'a>>>,
}

#[derive(Serialize)]
struct ModelMoment<'a> {
    prediction: &'a PredictionRecord,
    /// Two models with different horizons may have different actions to name.
    true_next: Option<String>,
    is_held: bool,
    doubt: Option<&'static str>,
    now: Option<String>,
    wait: Option<String>,
    trust: [Trust; WINDOW],
    opinions: NamedOpinions,
}

impl<'a> Moment<'a> {
    pub fn at(
        t_s: f64,
        models: &[Reviewed],
        played: &'a [Playthrough],
        labels: &[Segment],
    ) -> Self {
        let describe = |(reviewed, played): (&Reviewed, &'a Playthrough)| {
            let said = played.current(t_s)?;
            let prediction = &said.record;
            Some(ModelMoment {
                prediction,
                true_next: played.true_next(labels, prediction.t_s).map(name_of),
                is_held: prediction.is_held(),
                doubt: prediction.doubt(),
                now: prediction.now_in_words(),
                wait: prediction.starts_in_s.map(|wait| wait.to_string()),
                trust: prediction.reliability.map(Trust::of),
                opinions: said.opinions.named(&reviewed.model),
            })
        };
        // The truth is of the step that is shown, so that it never changes apart from the prediction.
        let step_s = played[0].current(t_s).map_or(t_s, |said| said.record.t_s);
        let started = &labels[..labels.partition_point(|it| it.start_s <= step_s + ROUNDING_S)];
        let next = played[0].true_next(labels, step_s);
        Self {
            true_now: started.iter().rfind(|it| step_s + ROUNDING_S < it.end_s).map(name_of),
            true_soon: labels.get(started.len()).filter(|soon| Some(*soon) != next).map(name_of),
            true_next: next.map(name_of),
            true_start_s: next.map(|next| next.start_s),
            models: models.iter().zip(played).map(describe).collect(),
        }
    }
}

pub fn name_of(label: &Segment) -> String {
    action_name(&label.verb, &label.noun)
}
