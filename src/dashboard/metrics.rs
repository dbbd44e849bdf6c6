//! A run's counts and latencies, in the text format that Prometheus scrapes. They are read afresh
//! from the run's state for each request.

use std::sync::atomic::AtomicU64;

use forelook_core::{Camera, Reason, WINDOW};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::state::{RunState, StreamStatus};
use crate::{Error, Result};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

pub fn encode(run: &RunState) -> Result<String> {
    let mut registry = Registry::with_prefix("forelook");
    let mut counter = |name, help| {
        let family = Family::<Labels, Counter>::default();
        registry.register(name, help, family.clone());
        family
    };
    let frames = counter("frames", "Frames read");
    let predictions = counter("predictions", "Predictions written");
    let dropped = counter("dropped_frames", "Frames that gave no prediction, by cause");
    let padded = counter("padded_steps", "Steps that entered the window as padding, by cause");
    let outages = counter("outages", "Times that a running stream lost its frames");
    let camera_faults = counter("camera_faults", "Times that a camera fault began, by kind");
    let mut gauge = |name, help| {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        registry.register(name, help, family.clone());
        family
    };
    let up = gauge("stream_up", "Whether the stream is giving predictions");
    let reliability = gauge("reliability", "That of the newest frame");
    let camera_up = gauge("camera_up", "Whether the camera is free of faults");
    let familiar = gauge("familiar", "Whether the scene is like those that the model knows");
    let unsure = gauge("unsure", "Whether the newest prediction is unsure, by reason");
    registry.register("latency_seconds", "From capture to prediction", run.latency_s.clone());

    for (index, stream) in run.streams.iter().enumerate() {
        let own = vec![("stream", index.to_string())];
        let with = |key, value: &str| [own.clone(), vec![(key, value.to_owned())]].concat();
        let counts = run.ledger.as_ref().map(|ledger| ledger.counts(index)).unwrap_or_default();
        frames.get_or_create(&own).inc_by(counts.frames);
        predictions.get_or_create(&own).inc_by(counts.predictions);
        outages.get_or_create(&own).inc_by(stream.outages);
        // The causes are the summary's own keys.
        for (family, causes) in [
            (&dropped, serde_json::json!(counts.dropped)),
            (&padded, serde_json::json!(counts.padded)),
        ] {
            for (cause, count) in causes.as_object().into_iter().flatten() {
                family.get_or_create(&with("cause", cause)).inc_by(count.as_u64().unwrap_or(0));
            }
        }
        up.get_or_create(&own).set(f64::from(stream.status == StreamStatus::Running));
        for (fault, count) in Camera::FAULTS.into_iter().zip(stream.camera_faults) {
            camera_faults.get_or_create(&with("camera", fault.name())).inc_by(count);
        }
        let Some(newest) = &stream.prediction else { continue };
        reliability.get_or_create(&own).set(f64::from(newest.reliability[WINDOW - 1]));
        let is_up = newest.camera.map(|_| newest.camera_fault.is_none());
        for (family, value) in [(&camera_up, is_up), (&familiar, newest.familiar)] {
            if let Some(value) = value {
                family.get_or_create(&own).set(f64::from(value));
            }
        }
        for reason in Reason::ALL {
            let holds = newest.unsure_because.contains(&reason);
            unsure.get_or_create(&with("reason", reason.name())).set(f64::from(holds));
        }
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::bug)?;
    Ok(text)
}
