//! The pipeline runs the engine's stages on named threads, which are joined by bounded channels.
//! Each stream has its own source and scorer, and a video also has its own backbone thread. All
//! streams share the rest.
//!
//! ```text
//! source-N ─▶ backbone-N ─▶ scorer-N ─▶ encoder ─▶ decoder ─▶ sink, and any other outputs
//! ```

mod batching;
mod context;
mod counts;
mod delivery;
mod faults;
mod feed;
mod forgetting;
mod handover;
mod lag;
mod latency;
mod ledger;
pub mod output;
pub mod record;
pub mod recording;
mod scorer_stage;
mod shared_stages;
pub mod sink;
pub mod source;
mod supervisor;
#[cfg(test)]
mod tests;
pub mod trust;
mod video_stages;
#[cfg(test)]
mod video_tests;

use std::sync::Arc;
use std::time::Duration;

pub use counts::Counts;
use crossbeam_channel::bounded;
pub use faults::Faults;
use forelook_core::Model;
use forelook_core::compute::Backend;
use forelook_core::engine::{Decoder, Embedder, Lead, Scorer};
pub use forgetting::Forgetting;
pub use latency::{ByStage, Distribution, Latencies, Percentiles, Timings, milliseconds};
pub use ledger::Ledger;
pub use source::Stream;
pub use supervisor::catch_panic;

use self::context::Context;
use self::delivery::Delivery;
use self::feed::Feed;
use self::lag::Lag;
use self::output::Output;
use self::record::{Event, Happening, ModelInfo, PROTOCOL, Record, StreamInfo, Summary};
use self::scorer_stage::ScorerStage;
use self::shared_stages::{DecoderStage, EncoderStage};
use self::sink::Sink;
use self::source::{Input, Speed};
use self::supervisor::{Role, Supervisor};
use crate::Result;
use crate::stop::Stop;

pub const MAX_STREAMS: usize = 1024;

/// Short queues keep latency low and a drain quick. They only need to cover a hand-over.
const FRAME_QUEUE: usize = 4;
/// The length of the queue from the encoder to the decoder, in batches.
const LOGITS_QUEUE: usize = 2;
/// The sink's queue holds this many records for each stream, so that a burst from all of them fits.
const RECORD_QUEUE: usize = 16;

pub struct Pipeline<'a> {
    pub model: &'a Model,
    pub model_name: String,
    pub backend: Backend,
    /// How long a live window may wait to share a batch.
    pub batch_wait: Duration,
    pub streams: Vec<Stream>,
    /// If the sink fails, the run ends.
    pub sink: Box<dyn Sink>,
    pub outputs: Vec<Box<dyn Output>>,
}

impl Pipeline<'_> {
    /// Runs until every stream ends, or `stop` is requested and the queues have drained.
    ///
    /// Any failure is returned, after the summary has gone to the sink if the sink still works.
    pub fn run(self, stop: &Stop) -> Result<(Summary, Timings)> {
        self.run_with_drain_timeout(stop, Duration::from_secs(5))
    }

    /// Gives up on a drain that makes no progress for `drain_timeout`.
    fn run_with_drain_timeout(
        self,
        stop: &Stop,
        drain_timeout: Duration,
    ) -> Result<(Summary, Timings)> {
        let start = Record::Event(self.start_event());
        let Self { model, backend, batch_wait, streams, sink, outputs, .. } = self;
        let embedder = Arc::new(Embedder::new(model, &backend)?);
        let scorers: Vec<_> = streams
            .iter()
            .map(|stream| Scorer::new(embedder.clone(), model, stream.setup))
            .collect();
        let ledger = Arc::new(Ledger::new(streams.len())?);
        let mut supervisor = Supervisor::new(stop.clone(), ledger.clone(), drain_timeout);

        let (to_sink, records) = bounded(RECORD_QUEUE * streams.len());
        let (waited_to_sink, waited) = bounded(1);
        let (outputs, output_stages) = output::connect(outputs);
        outputs.publish(&start, false);
        supervisor.spawn("sink", Role::Sink, {
            let ledger = ledger.clone();
            move || shared_stages::write(sink, &start, [records, waited], &ledger)
        })?;
        for (index, stage) in output_stages.into_iter().enumerate() {
            let (name, ledger, to_sink) =
                (format!("{}-{index}", stage.name), ledger.clone(), to_sink.clone());
            supervisor.spawn(&name, Role::Separate, move || stage.run(&ledger, &to_sink))?;
        }

        let are_live: Vec<_> = streams.iter().map(|stream| stream.is_live).collect();
        let (mut senders, batcher) = batching::connect(&are_live, &ledger);
        let mut delivery = Delivery::new(to_sink.clone(), outputs.clone(), ledger.clone());
        if are_live.len() > 1 && are_live.contains(&true) {
            let (stage, credits) = delivery.never_wait(are_live.len(), waited_to_sink);
            senders.iter_mut().zip(credits).for_each(|(sender, own)| sender.credits = Some(own));
            supervisor.spawn("delivery", Role::Shared, move || stage.run())?;
        } else {
            drop(waited_to_sink);
        }
        let (to_decoder, encoded) = bounded(LOGITS_QUEUE);
        let stage = EncoderStage { encoder: backend.encoder, shape: model.shape(), batch_wait };
        supervisor.spawn("encoder", Role::Shared, move || stage.run(&batcher, &to_decoder))?;
        let stage = DecoderStage {
            leads: vec![Lead::of(model); streams.len()],
            decoder: Decoder::new(model),
            horizon_s: model.horizon_s(),
            delivery,
            ledger: ledger.clone(),
        };
        supervisor.spawn("decoder", Role::Shared, move || stage.run(&encoded))?;

        let followed: Arc<[_]> = model.followed_actions().into();
        let videos = streams.iter().filter(|it| matches!(it.input, Input::Video(..))).count();
        let each = streams.into_iter().zip(senders).zip(scorers).enumerate();
        for (index, ((stream, to_encoder), scorer)) in each {
            let Stream { name, input, speed, is_live, faults, forgetting, .. } = stream;
            let (ledger, outputs, stop) = (ledger.clone(), outputs.clone(), stop.clone());
            let context =
                Context { stream: index, name, is_live, faults, forgetting, ledger, outputs, stop };
            let lag = Lag::new(speed, is_live);
            let scorer =
                ScorerStage::new(context.clone(), scorer, followed.clone(), lag, to_encoder);
            let (feed, items) = bounded(FRAME_QUEUE);
            supervisor
                .spawn(&format!("scorer-{index}"), Role::Separate, move || scorer.run(&items))?;
            start_feeding(&mut supervisor, input, context, speed, (model.step_s(), videos), feed)?;
        }
        // The outputs end once the last stage that sends to them has ended.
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

/// Starts the threads that feed one stream's scorer. They send any failure on to the scorer, which
/// reports it after the frames that came before.
fn start_feeding(
    supervisor: &mut Supervisor,
    input: Input,
    context: Context,
    speed: Speed,
    (step_s, videos): (f64, usize),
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
            if let Some(demuxer) = replay.demuxer.take() {
                let (name, stop) = (format!("demuxer-{}", context.stream), context.stop.clone());
                supervisor.spawn(&name, Role::Separate, move || demuxer.run(&stop))?;
            }
            supervisor
                .spawn_self_reporting(&source_name, move || replay.run(&context, speed, &feed))
        }
        Input::Video(capture, backbone) => {
            let (source, backbone) = video_stages::new(context, backbone, step_s, speed, videos);
            supervisor.spawn_self_reporting(&backbone_name, move || backbone.run(&feed))?;
            supervisor.spawn_self_reporting(&source_name, move || source.run(capture))
        }
    }
}
