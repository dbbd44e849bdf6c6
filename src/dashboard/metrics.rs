//! A run's counts and latencies, in the text format that Prometheus scrapes. They are read afresh
//! from the run's state for each request.

use std::sync::atomic::AtomicU64;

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
    let [up, reliability]: [Family<Labels, Gauge<f64, AtomicU64>>; 2] = Default::default();
    registry.register("stream_up", "Whether the stream is giving predictions", up.clone());
    registry.register("reliability", "That of the newest frame", reliability.clone());
    registry.register("latency_seconds", "From capture to prediction", run.latency_s.clone());

    for (index, stream) in run.streams.iter().enumerate() {
        let own = vec![("stream", index.to_string())];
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
                let labels = [own.clone(), vec![("cause", cause.clone())]].concat();
                family.get_or_create(&labels).inc_by(count.as_u64().unwrap_or(0));
            }
        }
        up.get_or_create(&own).set(f64::from(stream.status == StreamStatus::Running));
        if let Some(newest) =
            stream.prediction.as_ref().and_then(|record| record.reliability.last())
        {
            reliability.get_or_create(&own).set(f64::from(*newest));
        }
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::bug)?;
    Ok(text)
}
