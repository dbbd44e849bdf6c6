//! The JSON from which the dashboard's page draws one stream. No other program should read it,
//! since it may change whenever the page does.

use serde_json::{Value, json};

use super::state::{RunState, StreamState};
use crate::corruption::Kind;
use crate::pipeline::record::{PredictionRecord, in_sequence};
use crate::pipeline::trust::Trust;

pub fn of_stream(run: &RunState, index: usize, version: u64) -> Option<Value> {
    let stream = run.streams.get(index)?;
    let summary = run.ledger.as_ref().map(|ledger| ledger.summary());
    let prediction = stream.prediction.as_ref();
    let truth = stream.truth.as_ref().map(|truth| {
        let (now, next) =
            prediction.map(|prediction| truth.around(prediction.t_s)).unwrap_or_default();
        json!({"now": now, "next": next})
    });
    let describe = |(name, kind): (&str, Kind)| {
        let is_possible = stream.faults.has_camera() || !kind.needs_pixels();
        json!({"name": name, "on_pixels": kind.needs_pixels(), "is_possible": is_possible})
    };
    Some(json!({
        "version": version,
        "has_ended": run.has_ended,
        "start": run.start,
        "events": run.events,
        "latency_ms": summary.as_ref().map(|summary| summary.latency_ms),
        "stages_ms": summary.as_ref().map(|summary| &summary.stages_ms),
        "has_pictures": stream.has_pictures,
        "link": stream.status,
        "reason": stream.reason,
        "fault": stream.fault,
        "faults": Kind::ALL.map(describe),
        "prediction": prediction,
        "doubt": prediction.and_then(PredictionRecord::doubt),
        "actions": prediction.map(|prediction| prediction.shown_actions().collect::<Vec<_>>()),
        "words": prediction.map(words),
        "window": prediction.map(|prediction| window(stream, prediction)),
        "truth": truth,
        "history": stream.history,
    }))
}

fn words(prediction: &PredictionRecord) -> Value {
    json!({
        "done": prediction.done.as_deref().map(in_sequence),
        "now": prediction.now_in_words(),
        "wait": prediction.starts_in_s.map(|wait| wait.to_string()),
        "then": prediction.then.as_deref().map(in_sequence),
    })
}

fn window(stream: &StreamState, prediction: &PredictionRecord) -> Vec<Value> {
    let thumbnails = stream.thumbnails.window(prediction.t_s, prediction.padded);
    let frame = |(reliability, thumbnail): (f32, Option<&String>)| {
        let trust = Trust::of(reliability);
        json!({"trust": trust, "thumbnail": thumbnail})
    };
    prediction.reliability.into_iter().zip(thumbnails).map(frame).collect()
}
