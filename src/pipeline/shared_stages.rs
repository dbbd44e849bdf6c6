//! The threads that all streams share: the encoder, the decoder and the sink.
//!
//! Each ends when its input closes, or quietly when its output does: the stage that went first
//! reports the cause.

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Select, Sender, TrySendError};

use super::counts::Counts;
use super::handover::Closed;
use super::lane::{Job, Step};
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

pub fn encode(
    mut encoder: Box<dyn Encoder>,
    shape: Shape,
    lanes: &[Receiver<Job>],
    to_decoder: &Sender<(Job, Logits)>,
) -> Result<()> {
    // Picks at random among the lanes that are ready, so no stream starves.
    let mut select = Select::new();
    lanes.iter().for_each(|lane| _ = select.recv(lane));
    let mut open_lanes = lanes.len();
    while open_lanes > 0 {
        let ready = select.select();
        let index = ready.index();
        let Ok(mut job) = ready.recv(&lanes[index]) else {
            select.remove(index);
            open_lanes -= 1;
            continue;
        };
        let mut logits = Logits::new(shape);
        if let Some(step) = &mut job.step {
            let started = Instant::now();
            encoder.encode(slice::from_ref(&step.snapshot.window), slice::from_mut(&mut logits))?;
            step.stages.encoder = started.elapsed();
        }
        if to_decoder.send((job, logits)).is_err() {
            break;
        }
    }
    Ok(())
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
    pub fn run(mut self, encoded: &Receiver<(Job, Logits)>) -> Result<()> {
        for (Job { stream, is_live, events, step }, logits) in encoded {
            let prediction = step.map(|step| self.decode(stream, &step, &logits)).transpose()?;
            let mut records = events.into_iter().map(Record::Event).chain(prediction);
            if let Err(Closed) = records.try_for_each(|record| self.send(record, stream, is_live)) {
                break;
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
