//! The threads that all streams share: the encoder, the decoder and the sink.
//!
//! Each ends when its input closes, or quietly when its output does: the stage that went first
//! reports the cause.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TrySendError};

use super::counts::Counts;
use super::handover::Closed;
use super::lane::{Job, Junction, Step};
use super::latency::{Stages, milliseconds};
use super::ledger::Ledger;
use super::output::Outputs;
use super::record::{PredictionRecord, Record, wall_time_s};
use super::sink::Sink;
use crate::Result;
use crate::encoder::{Encoder, Logits};
use crate::engine::{Decoder, Lead, Prediction};
use crate::model::Shape;

const IDLE_AFTER: Duration = Duration::from_millis(100);

/// Jobs, and the logits of those that have a step.
pub type Batch = (Vec<Job>, Vec<Logits>);

pub struct EncoderStage {
    pub encoder: Box<dyn Encoder>,
    pub shape: Shape,
    pub batch_wait: Duration,
}

impl EncoderStage {
    pub fn run(mut self, junction: &Junction, to_decoder: &Sender<Batch>) -> Result<()> {
        loop {
            let mut jobs = junction.next_batch(self.encoder.batch_size(), self.batch_wait);
            let started = Instant::now();
            let windows = Vec::from_iter(
                jobs.iter().flat_map(|job| &job.step).map(|step| &step.snapshot.window),
            );
            let mut logits = vec![Logits::new(self.shape); windows.len()];
            if !windows.is_empty() {
                self.encoder.encode(&windows, &mut logits)?;
            }
            let took = started.elapsed();
            jobs.iter_mut()
                .flat_map(|job| &mut job.step)
                .for_each(|step| step.stages.encoder = took);
            if jobs.is_empty() || to_decoder.send((jobs, logits)).is_err() {
                return Ok(());
            }
        }
    }
}

pub struct DecoderStage {
    pub decoder: Decoder,
    /// By stream. A replay skips the predictions that its run did, so it has the same leads.
    pub leads: HashMap<usize, Lead>,
    pub horizon_s: f64,
    pub to_sink: Sender<Record>,
    pub outputs: Arc<Outputs>,
    pub ledger: Arc<Ledger>,
}

impl DecoderStage {
    pub fn run(mut self, encoded: &Receiver<Batch>) -> Result<()> {
        for (jobs, logits) in encoded {
            self.ledger.record_batch(logits.len());
            let mut logits = logits.iter();
            for Job { stream, is_live, events, step } in jobs {
                let step = step.and_then(|step| Some((step, logits.next()?)));
                let prediction =
                    step.map(|(step, logits)| self.decode(stream, &step, logits)).transpose()?;
                let mut records = events.into_iter().map(Record::Event).chain(prediction);
                if let Err(Closed) =
                    records.try_for_each(|record| self.send(record, stream, is_live))
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn decode(&mut self, stream: usize, step: &Step, logits: &Logits) -> Result<Record> {
        let (started, mut prediction) = (Instant::now(), Prediction::blank());
        self.decoder.decode(
            &step.snapshot,
            logits,
            self.leads.entry(stream).or_default(),
            &mut prediction,
        )?;
        let (stages, latency) =
            (Stages { decoder: started.elapsed(), ..step.stages }, step.arrived.elapsed());
        self.ledger.record_latency(latency, stages);
        let Prediction { t_s, state, actions, leading, reliability, padded } = prediction;
        Ok(Record::Prediction(PredictionRecord {
            stream: stream.into(),
            seq: step.seq,
            t_s,
            horizon_s: self.horizon_s,
            state,
            actions,
            leading,
            reliability,
            padded,
            latency_ms: milliseconds(latency),
            wall_time_s: wall_time_s(),
        }))
    }

    /// A live stream waits for no sink, so a blocked one stalls neither it nor the other outputs.
    fn send(&self, record: Record, stream: usize, is_live: bool) -> Result<(), Closed> {
        self.outputs.tell(&record, is_live);
        if !is_live {
            return self.to_sink.send(record).map_err(|_| Closed);
        }
        let count_loss: fn(&mut Counts) = match self.to_sink.try_send(record) {
            Ok(()) => return Ok(()),
            Err(TrySendError::Disconnected(_)) => return Err(Closed),
            Err(TrySendError::Full(Record::Prediction(_))) => {
                |counts| counts.dropped.slow_sink += 1
            }
            Err(TrySendError::Full(_)) => |counts| counts.events_lost += 1,
        };
        self.ledger.count(stream, count_loss);
        Ok(())
    }
}

pub fn write(
    mut sink: Box<dyn Sink>,
    first: &Record,
    records: &Receiver<Record>,
    ledger: &Ledger,
) -> Result<()> {
    sink.write(first)?;
    loop {
        match records.recv_timeout(IDLE_AFTER) {
            Ok(record) => {
                sink.write(&record)?;
                if let Record::Prediction(prediction) = record {
                    ledger.count(prediction.stream.0, |counts| counts.predictions += 1);
                }
            }
            Err(RecvTimeoutError::Timeout) => sink.idle()?,
            Err(RecvTimeoutError::Disconnected) => {
                return sink.write(&Record::Summary(Box::new(ledger.summary())));
            }
        }
    }
}
