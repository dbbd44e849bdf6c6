//! The engine's stages on named threads, joined by bounded channels.
//!
//! ```text
//! source-N ─▶ backbone-N ─▶ scorer-N ─▶ encoder ─▶ decoder ─▶ sink, and any other outputs
//! ```
//!
//! Each stream has its own source and scorer, and a video its own backbone thread. The rest are shared.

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

pub use counts::Counts;
pub use faults::Faults;
pub use forgetting::Forgetting;
pub use latency::{ByStage, Distribution, Latencies, Percentiles, Timings};
pub use ledger::Ledger;
pub use source::Stream;
pub use stop::Stop;
pub use supervisor::catch_panic;

use self::context::Context;
use self::feed::Feed;
use self::output::Output;
use self::record::{Event, Happening, ModelInfo, PROTOCOL, Record, StreamInfo, Summary};
use self::scorer_stage::ScorerStage;
use self::shared_stages::{DecoderStage, EncoderStage};
use self::sink::Sink;
use self::source::{Input, Speed};
use self::supervisor::{Role, Supervisor};
use crate::Result;
use crate::encoder::Backend;
use crate::engine::{Decoder, Embedder, Scorer};
use crate::model::Model;

pub const MAX_STREAMS: usize = 1024;

/// Short queues keep latency low and a drain quick. They only need to cover a hand-over.
const FRAME_QUEUE: usize = 4;
/// In batches.
const LOGITS_QUEUE: usize = 2;
/// For each stream, so that a burst from all of them fits.
const RECORD_QUEUE: usize = 16;

pub struct Pipeline<'a> {
    pub model: &'a Model,
    pub model_name: String,
    pub backend: Backend,
    /// How long a live window may wait to share a batch.
    pub batch_wait: Duration,
    pub streams: Vec<Stream>,
    /// If it fails, the run ends.
    pub sink: Box<dyn Sink>,
    pub outputs: Vec<Box<dyn Output>>,
}

impl Pipeline<'_> {
    /// Runs until every stream ends, or `stop` is requested and the queues have drained.
    ///
    /// Any failure is returned, after the summary has gone to the sink if the sink still works.
    pub fn run(self, stop: &Stop) -> Result<(Summary, Timings)> {
        self.run_with_patience(stop, Duration::from_secs(5))
    }

    /// A drain that makes no progress for `patience` is given up.
    fn run_with_patience(self, stop: &Stop, patience: Duration) -> Result<(Summary, Timings)> {
        let start = Record::Event(self.start_event());
        let Self { model, backend, batch_wait, streams, sink, outputs, .. } = self;
        let embedder = Arc::new(Embedder::new(model, &backend)?);
        let scorers = Vec::from_iter(streams.iter().map(|_| Scorer::new(embedder.clone(), model)));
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

        let are_live = Vec::from_iter(streams.iter().map(|stream| stream.is_live));
        let ((lanes, junction), (to_decoder, encoded)) =
            (lane::connect(&are_live, &ledger), bounded(LOGITS_QUEUE));
        let stage = EncoderStage { encoder: backend.encoder, shape: model.shape(), batch_wait };
        supervisor.spawn("encoder", Role::Shared, move || stage.run(&junction, &to_decoder))?;
        let stage = DecoderStage {
            leads: Default::default(),
            decoder: Decoder::new(model),
            horizon_s: model.horizon_s(),
            to_sink: to_sink.clone(),
            outputs: outputs.clone(),
            ledger: ledger.clone(),
        };
        supervisor.spawn("decoder", Role::Shared, move || stage.run(&encoded))?;

        let each = streams.into_iter().zip(lanes).zip(scorers).enumerate();
        for (
            stream,
            ((Stream { name, input, speed, is_live, faults, forgetting, .. }, lane), scorer),
        ) in each
        {
            let (ledger, outputs, stop) = (ledger.clone(), outputs.clone(), stop.clone());
            let context =
                Context { stream, name, is_live, faults, forgetting, ledger, outputs, stop };
            let (scorer, (feed, fed)) =
                (ScorerStage::new(context.clone(), scorer, lane), bounded(FRAME_QUEUE));
            supervisor
                .spawn(&format!("scorer-{stream}"), Role::Separate, move || scorer.run(&fed))?;
            start_feeding(&mut supervisor, input, context, speed, model.step_s(), feed)?;
        }
        // The outputs end when the last of those that feed them has.
        drop(outputs);
        supervisor.wait(to_sink).map(|summary| (summary, ledger.timings()))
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
        Input::Replay(mut replay) => {
            if let Some(dealer) = replay.dealer.take() {
                let (name, stop) = (format!("dealer-{}", context.stream), context.stop.clone());
                supervisor.spawn(&name, Role::Separate, move || dealer.run(&stop))?;
            }
            supervisor.attend(&source_name, move || replay.run(&context, speed, &feed))
        }
        Input::Video(capture, backbone) => {
            let (source, backbone) = video_stages::new(context, backbone, step_s, speed);
            supervisor.attend(&backbone_name, move || backbone.run(&feed))?;
            supervisor.attend(&source_name, move || source.run(capture))
        }
    }
}
