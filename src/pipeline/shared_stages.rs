//! All streams share three threads: the encoder, the decoder and the sink. Each ends when its input
//! closes. It also ends, quietly, when its output closes, since the stage that ended first reports
//! the cause.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, never, select_biased};
use forelook_core::Prediction;
use forelook_core::encoder::{Encoder, Logits};
use forelook_core::engine::{Decoder, Lead};
use forelook_core::model::Shape;

use super::batching::{Batcher, ScoredStep, StreamUpdate};
use super::delivery::Delivery;
use super::handover::Closed;
use super::latency::{Stages, milliseconds};
use super::ledger::Ledger;
use super::record::{PredictionRecord, Record};
use super::sink::Sink;
use crate::Result;

const IDLE_AFTER: Duration = Duration::from_millis(100);

/// A batch of updates, and the logits of each update that has a step.
pub type Batch = (Vec<StreamUpdate>, Vec<Logits>);

pub struct EncoderStage {
    pub encoder: Box<dyn Encoder>,
    pub shape: Shape,
    pub batch_wait: Duration,
}

impl EncoderStage {
    pub fn run(mut self, batcher: &Batcher, to_decoder: &Sender<Batch>) -> Result<()> {
        loop {
            let mut updates = batcher.next_batch(self.encoder.batch_size(), self.batch_wait);
            let started = Instant::now();
            let windows: Vec<_> = updates
                .iter()
                .flat_map(|update| &update.step)
                .map(|step| &step.snapshot.window)
                .collect();
            let mut logits = vec![Logits::new(self.shape); windows.len()];
            if !windows.is_empty() {
                self.encoder.encode(&windows, &mut logits)?;
            }
            let took = started.elapsed();
            updates
                .iter_mut()
                .flat_map(|update| &mut update.step)
                .for_each(|step| step.stages.encoder = took);
            if updates.is_empty() || to_decoder.send((updates, logits)).is_err() {
                return Ok(());
            }
        }
    }
}

pub struct DecoderStage {
    pub decoder: Decoder,
    /// Each stream's leading action. A replay skips the same predictions as the recorded run, so it
    /// has the same leads.
    pub leads: Vec<Lead>,
    pub horizon_s: f64,
    pub delivery: Delivery,
    pub ledger: Arc<Ledger>,
}

impl DecoderStage {
    pub fn run(mut self, encoded: &Receiver<Batch>) -> Result<()> {
        for (updates, logits) in encoded {
            self.ledger.record_batch(logits.len());
            let mut logits = logits.iter();
            for StreamUpdate { stream, is_live, events, step } in updates {
                let step = step.and_then(|step| Some((step, logits.next()?)));
                let prediction =
                    step.map(|(step, logits)| self.decode(stream, &step, logits)).transpose()?;
                let records = events.into_iter().map(Record::Event).chain(prediction);
                if let Err(Closed) = self.delivery.send(records, stream, is_live) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn decode(&mut self, stream: usize, step: &ScoredStep, logits: &Logits) -> Result<Record> {
        let (started, mut prediction) = (Instant::now(), Prediction::blank());
        self.decoder.decode(&step.snapshot, logits, &mut self.leads[stream], &mut prediction)?;
        let (stages, latency) =
            (Stages { decoder: started.elapsed(), ..step.stages }, step.arrived.elapsed());
        self.ledger.record_latency(stream, latency, stages);
        let latency_ms = milliseconds(latency);
        let record =
            PredictionRecord::new(stream, step.seq, prediction, self.horizon_s, latency_ms);
        Ok(Record::Prediction(record))
    }
}

/// The records that have `waited` come after any others, so they never crowd out a live stream's.
pub fn write(
    mut sink: Box<dyn Sink>,
    first: &Record,
    [records, waited]: [Receiver<Record>; 2],
    ledger: &Ledger,
) -> Result<()> {
    sink.write(first)?;
    let (mut queues, mut open) = ([records, waited], 2);
    while open > 0 {
        let (queue, received) = select_biased! {
            recv(queues[0]) -> received => (0, received),
            recv(queues[1]) -> received => (1, received),
            default(IDLE_AFTER) => {
                sink.idle()?;
                continue;
            }
        };
        let Ok(record) = received else {
            (queues[queue], open) = (never(), open - 1);
            continue;
        };
        sink.write(&record)?;
        if let Record::Prediction(prediction) = record {
            ledger.count(prediction.stream.0, |counts| counts.predictions += 1);
        }
    }
    sink.write(&Record::Summary(Box::new(ledger.summary())))
}
