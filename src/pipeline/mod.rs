//! The engine's stages on named threads, joined by bounded channels.
//!
//! ```text
//! source-N ─▶ backbone-N ─▶ scorer-N ─▶ encoder ─▶ decoder ─▶ sink, and any other outputs
//! ```
//!
//! Each stream has its own source and scorer, and a video its own backbone thread. The rest are shared.

pub mod bench;
mod context;
mod counts;
mod faults;
mod feed;
mod forgetting;
mod handover;
mod lane;
mod latency;
mod ledger;
pub mod output;
pub mod record;
pub mod recording;
mod scorer_stage;
mod shared_stages;
pub mod sink;
pub mod source;
mod stop;
mod supervisor;
#[cfg(test)]
mod tests;
pub mod trust;
mod video_stages;
#[cfg(test)]
mod video_tests;

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::bounded;

pub use faults::Faults;
pub use forgetting::Forgetting;
pub use latency::Percentiles;
pub use ledger::Ledger;
pub use source::Stream;
pub use stop::Stop;

use self::context::Context;
use self::feed::Feed;
use self::output::Output;
use self::record::{Event, Happening, ModelInfo, PROTOCOL, Record, StreamInfo, Summary};
use self::scorer_stage::ScorerStage;
use self::shared_stages::DecoderStage;
use self::sink::Sink;
use self::source::{Input, Speed};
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

pub struct Pipeline<'a> {
    pub model: &'a Model,
    pub model_name: String,
    pub backend: Backend,
    pub streams: Vec<Stream>,
    /// If it fails, the run ends.
    pub sink: Box<dyn Sink>,
    pub outputs: Vec<Box<dyn Output>>,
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
        let Self { model, backend, streams, sink, outputs, .. } = self;
        let embedder = Arc::new(Embedder::new(model, backend.kernel)?);
        let ledger = Arc::new(Ledger::new(streams.len())?);
        let mut supervisor = Supervisor::new(stop.clone(), ledger.clone(), patience);

        let (to_sink, records) = bounded(RECORD_QUEUE * streams.len());
        let (outputs, output_stages) = output::connect(outputs);
        outputs.tell(&start, false);
        supervisor.spawn("sink", Role::Sink, {
            let ledger = ledger.clone();
            move || shared_stages::write(sink, &start, &records, &ledger)
        })?;
        for (index, stage) in output_stages.into_iter().enumerate() {
            let (name, ledger, to_sink) =
                (format!("{}-{index}", stage.name), ledger.clone(), to_sink.clone());
            supervisor.spawn(&name, Role::Separate, move || stage.run(&ledger, &to_sink))?;
        }

        let mut lanes = Vec::new();
        for (stream, Stream { name, input, speed, is_live, faults, forgetting, .. }) in
            streams.into_iter().enumerate()
        {
            let (lane, jobs) = lane::new(stream, is_live, ledger.clone());
            lanes.push(jobs);
            let (ledger, outputs, stop) = (ledger.clone(), outputs.clone(), stop.clone());
            let context =
                Context { stream, name, is_live, faults, forgetting, ledger, outputs, stop };
            let scorer =
                ScorerStage::new(context.clone(), Scorer::new(embedder.clone(), model), lane);
            let (feed, fed) = bounded(FRAME_QUEUE);
            supervisor
                .spawn(&format!("scorer-{stream}"), Role::Separate, move || scorer.run(&fed))?;
            start_feeding(&mut supervisor, input, context, speed, model.step_s(), feed)?;
        }

        let (to_decoder, encoded) = bounded(LOGITS_QUEUE);
        let (encoder, shape) = (backend.encoder, model.shape());
        supervisor.spawn("encoder", Role::Shared, move || {
            shared_stages::encode(encoder, shape, &lanes, &to_decoder)
        })?;
        let (decoder, horizon_s) = (Decoder::new(model), model.horizon_s());
        let stage = DecoderStage {
            leads: Default::default(),
            decoder,
            horizon_s,
            to_sink: to_sink.clone(),
            outputs,
            ledger,
        };
        supervisor.spawn("decoder", Role::Shared, move || stage.run(&encoded))?;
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

/// These threads send any failure on to the scorer, which reports it in its turn.
fn start_feeding(
    supervisor: &mut Supervisor,
    input: Input,
    context: Context,
    speed: Speed,
    step_s: f64,
    feed: Feed,
) -> Result<()> {
    let [source_name, backbone_name] =
        ["source", "backbone"].map(|stage| format!("{stage}-{}", context.stream));
    match input {
        Input::Features(source) => {
            let Context { name, stop, .. } = context;
            supervisor.detach(&source_name, move || {
                feed::read_features(source, &name, speed, &feed, &stop)
            })
        }
        Input::Replay(replay) => {
            supervisor.attend(&source_name, move || replay.run(&context, speed, &feed))
        }
        Input::Video(capture, backbone) => {
            let (source, backbone) = video_stages::new(context, backbone, step_s, speed);
            supervisor.attend(&backbone_name, move || backbone.run(&feed))?;
            supervisor.attend(&source_name, move || source.run(capture))
        }
    }
}
