//! The engine's stages on named threads, joined by bounded channels.
//!
//! ```text
//! source-N ─▶ scorer-N ─▶ encoder ─▶ decoder ─▶ sink
//! ```
//!
//! Each stream has its own source and scorer; the rest are shared.

pub mod bench;
mod counts;
mod lane;
mod latency;
mod ledger;
pub mod record;
mod shared_stages;
pub mod sink;
pub mod source;
mod stop;
mod stream_stages;
mod supervisor;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::bounded;

pub use latency::Percentiles;
pub use stop::Stop;

use self::ledger::Ledger;
use self::record::{Event, Happening, ModelInfo, PROTOCOL, Record, StreamInfo, Summary};
use self::sink::Sink;
use self::source::{Source, Speed};
use self::stream_stages::ScorerStage;
use self::supervisor::{Role, Supervisor};
use crate::Result;
use crate::encoder::Backend;
use crate::engine::{Decoder, Embedder, Scorer};
use crate::model::Model;

pub const MAX_STREAMS: usize = 256;

/// Short queues keep latency low and a drain quick. They only need to cover a hand-over.
const FRAME_QUEUE: usize = 4;
const LOGITS_QUEUE: usize = 2;
/// For each stream, so that a burst from all of them fits.
const RECORD_QUEUE: usize = 16;

pub struct Stream {
    /// What the user called the source.
    pub name: String,
    pub source: Box<dyn Source>,
    pub speed: Speed,
    /// A live stream skips predictions to keep up. Any other waits, and loses nothing.
    pub is_live: bool,
}

pub struct Pipeline<'a> {
    pub model: &'a Model,
    pub model_name: String,
    pub backend: Backend,
    pub streams: Vec<Stream>,
    pub sink: Box<dyn Sink>,
}

impl Pipeline<'_> {
    /// Runs until every stream ends, or `stop` is requested and the queues have drained.
    ///
    /// Any failure is returned, after the summary has gone to the sink if the sink still works.
    pub fn run(self, stop: &Stop) -> Result<Summary> {
        self.run_with_patience(stop, Duration::from_secs(5))
    }

    /// A drain that makes no progress for `patience` is given up.
    fn run_with_patience(self, stop: &Stop, patience: Duration) -> Result<Summary> {
        let start = Record::Event(self.start_event());
        let Self { model, backend, streams, sink, .. } = self;
        let embedder = Arc::new(Embedder::new(&model.weights, backend.kernel)?);
        let ledger = Arc::new(Ledger::new(streams.len())?);
        let mut supervisor = Supervisor::new(stop.clone(), ledger.clone(), patience);

        let (to_sink, records) = bounded(RECORD_QUEUE * streams.len());
        supervisor.spawn("sink", Role::Sink, {
            let ledger = ledger.clone();
            move || shared_stages::write(sink, &start, &records, &ledger)
        })?;

        let mut lanes = Vec::new();
        for (index, Stream { name, source, speed, is_live }) in streams.into_iter().enumerate() {
            let (to_scorer, frames) = bounded(FRAME_QUEUE);
            let (lane, jobs) = lane::new(index, is_live, ledger.clone());
            lanes.push(jobs);
            let scorer = Scorer::new(embedder.clone(), model.step_s());
            let stage = ScorerStage::new(index, scorer, lane, ledger.clone());
            supervisor.spawn(&format!("scorer-{index}"), Role::Stream, {
                let stop = stop.clone();
                move || stage.run(&frames, &stop)
            })?;
            supervisor.detach(&format!("source-{index}"), {
                let stop = stop.clone();
                move || stream_stages::capture(source, &name, speed, &to_scorer, &stop)
            })?;
        }

        let (to_decoder, encoded) = bounded(LOGITS_QUEUE);
        let (encoder, shape) = (backend.encoder, model.shape());
        supervisor.spawn("encoder", Role::Shared, move || {
            shared_stages::encode(encoder, shape, &lanes, &to_decoder)
        })?;
        supervisor.spawn("decoder", Role::Shared, {
            let (decoder, horizon_s, to_sink) =
                (Decoder::new(model), model.horizon_s(), to_sink.clone());
            move || shared_stages::decode(decoder, horizon_s, &encoded, &to_sink, &ledger)
        })?;
        supervisor.wait(to_sink)
    }

    fn start_event(&self) -> Event {
        let describe = |(index, stream): (usize, &Stream)| StreamInfo {
            stream: index.into(),
            source: stream.name.clone(),
            live: stream.is_live,
        };
        let start = Happening::Start {
            protocol: PROTOCOL,
            version: env!("CARGO_PKG_VERSION"),
            model: Box::new(ModelInfo::new(&self.model_name, self.model)),
            compute: self.backend.description.clone(),
            streams: self.streams.iter().enumerate().map(describe).collect(),
        };
        Event::new(None, None, start)
    }
}
