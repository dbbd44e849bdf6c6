//! The JSON from which the dashboard's page, or a wearer's, draws one stream. No other program should
//! read it, since it may change whenever the pages do.

use serde_json::{Value, json};

use super::state::{RunState, StreamState, StreamStatus};
use crate::camera_page::{Announcement, WearerView};
use crate::corruption::Kind;
use crate::pipeline::record::{Event, Happening, PredictionRecord, in_sequence};
use crate::pipeline::trust::Trust;

pub fn of_stream(run: &RunState, index: usize, version: u64) -> Option<Value> {
    let stream = run.streams.get(index)?;
    let prediction = stream.prediction.as_ref();
    let truth = stream.truth.as_ref().map(|truth| {
        let now = prediction.and_then(|it| truth.under_way(it.t_s));
        let [soon, next] =
            prediction.map(|it| truth.to_come(it.t_s, it.horizon_s)).unwrap_or_default();
        json!({"now": now, "soon": soon, "next": next})
    });
    let describe = |(name, kind): (&str, Kind)| {
        let is_possible = stream.faults.has_camera() || !kind.needs_pixels();
        json!({"name": name, "on_pixels": kind.needs_pixels(), "is_possible": is_possible})
    };
    Some(json!({
        "version": version,
        "has_ended": run.has_ended,
        "start": run.start,
        "conditions": run.streams.iter().map(condition).collect::<Vec<_>>(),
        "events": stream.event.as_slice(),
        "latency_ms": recent_latency(stream),
        "resets": stream.resets,
        "stages_ms": run.ledger.as_ref().and_then(|ledger| ledger.stage_means(index)),
        "has_pictures": stream.has_pictures,
        "link": stream.status,
        "reason": stream.reason,
        "fault": stream.fault,
        "faults": Kind::ALL.map(describe),
        "prediction": prediction,
        "doubt": prediction.and_then(PredictionRecord::doubt),
        "actions": prediction.map(|prediction| prediction.shown_actions().collect::<Vec<_>>()),
        "is_held": prediction.is_some_and(PredictionRecord::is_held),
        "words": prediction.map(words),
        "window": prediction.map(|prediction| window(stream, prediction)),
        "truth": truth,
        "history": stream.history,
    }))
}

pub fn for_wearer(run: &RunState, index: usize) -> WearerView {
    let Some(stream) = run.streams.get(index).filter(|_| !run.has_ended) else {
        return WearerView::default();
    };
    let prediction = stream.prediction.as_ref();
    let spoken = |event: &Event| match &event.happening {
        Happening::Announce { action, .. } => {
            Some(Announcement { at_s: event.wall_time_s, words: format!("Next: {action}") })
        }
        _ => None,
    };
    WearerView {
        has_model: true,
        now: prediction.and_then(PredictionRecord::now_in_words),
        next: prediction.map(|prediction| prediction.leading.to_string()),
        wait: prediction.and_then(|prediction| Some(prediction.starts_in_s?.to_string())),
        doubt: prediction.and_then(PredictionRecord::doubt),
        has_camera_fault: prediction.is_some_and(|prediction| prediction.camera_fault.is_some()),
        announces: stream.announces,
        announcement: stream.announcement.as_ref().and_then(spoken),
        is_recording: false,
    }
}

/// Gives the state of a running stream's prediction, and otherwise the stream's status.
fn condition(stream: &StreamState) -> Value {
    match &stream.prediction {
        Some(prediction) if stream.status == StreamStatus::Running => json!(prediction.state),
        _ => json!(stream.status),
    }
}

/// The percentiles are of the stream's history, so they follow what the chart shows.
fn recent_latency(stream: &StreamState) -> Option<Value> {
    let mut sorted_ms: Vec<_> = stream.history.iter().map(|point| point.latency_ms).collect();
    sorted_ms.sort_by(f64::total_cmp);
    let (count, max) = (sorted_ms.len(), sorted_ms.last()?);
    let [p50, p90, p99] =
        [50, 90, 99].map(|percent| sorted_ms[(count * percent).div_ceil(100) - 1]);
    Some(json!({"count": count, "p50": p50, "p90": p90, "p99": p99, "max": max}))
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
