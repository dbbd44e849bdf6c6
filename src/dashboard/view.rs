//! The JSON that the page draws itself from. It serves that page alone, and may change with it.

use serde_json::{Value, json};

use super::board::{Board, StreamBoard};
use crate::corruption::Kind;
use crate::pipeline::record::PredictionRecord;
use crate::pipeline::trust::Trust;

pub fn of_stream(board: &Board, index: usize, version: u64) -> Option<Value> {
    let stream = board.streams.get(index)?;
    let summary = board.ledger.as_ref().map(|ledger| ledger.summary());
    let prediction = stream.prediction.as_ref();
    let truth = stream.truth.as_ref().map(|truth| {
        let (now, next) = prediction.map(|it| truth.around(it.t_s)).unwrap_or_default();
        json!({"now": now, "next": next})
    });
    let describe = |(name, kind): (&str, Kind)| {
        let is_possible = stream.faults.has_camera() || !kind.needs_pixels();
        json!({"name": name, "on_pixels": kind.needs_pixels(), "is_possible": is_possible})
    };
    Some(json!({
        "version": version,
        "has_ended": board.has_ended,
        "start": board.start,
        "events": board.events,
        "latency_ms": summary.as_ref().map(|summary| summary.latency_ms),
        "stages_ms": summary.as_ref().map(|summary| &summary.stages_ms),
        "has_pictures": stream.has_pictures,
        "link": stream.link,
        "reason": stream.reason,
        "fault": stream.fault,
        "faults": Kind::ALL.map(describe),
        "prediction": prediction,
        "actions": prediction.map(|prediction| Vec::from_iter(prediction.shown_actions())),
        "window": prediction.map(|prediction| window(stream, prediction)),
        "truth": truth,
        "history": stream.history,
    }))
}

fn window(stream: &StreamBoard, prediction: &PredictionRecord) -> Vec<Value> {
    let thumbnails = stream.thumbnails.window(prediction.t_s, prediction.padded);
    let frame = |(reliability, thumbnail): (f32, Option<&String>)| json!({"trust": Trust::of(reliability), "thumbnail": thumbnail});
    prediction.reliability.into_iter().zip(thumbnails).map(frame).collect()
}
