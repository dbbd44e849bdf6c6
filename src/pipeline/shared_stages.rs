//! The threads that all streams share: the encoder, the decoder and the sink.
//!
//! Each ends when its input closes, or quietly when its output does: the stage that went first
//! reports the cause.

use std::slice;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Select, Sender};

use super::lane::Job;
use super::latency::milliseconds;
use super::ledger::Ledger;
use super::record::{PredictionRecord, Record, wall_time_s};
use super::sink::Sink;
use crate::Result;
use crate::encoder::{Encoder, Logits};
use crate::engine::{Decoder, Prediction};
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
        let Ok(job) = ready.recv(&lanes[index]) else {
            select.remove(index);
            open_lanes -= 1;
            continue;
        };
        let mut logits = Logits::new(shape);
        if let Some(step) = &job.step {
            encoder.encode(slice::from_ref(&step.snapshot.window), slice::from_mut(&mut logits))?;
        }
        if to_decoder.send((job, logits)).is_err() {
            break;
        }
    }
    Ok(())
}

pub fn decode(
    mut decoder: Decoder,
    horizon_s: f64,
    encoded: &Receiver<(Job, Logits)>,
    to_sink: &Sender<Record>,
    ledger: &Ledger,
) -> Result<()> {
    for (Job { stream, is_live, events, step }, logits) in encoded {
        if events.into_iter().any(|event| to_sink.send(Record::Event(event)).is_err()) {
            break;
        }
        let Some(step) = step else { continue };
        let mut prediction = Prediction::blank();
        decoder.decode(&step.snapshot, &logits, &mut prediction)?;
        let latency = step.arrived.elapsed();

        // This is the only thread that fills the queue, so room now is room for the send.
        if is_live && to_sink.is_full() {
            ledger.count(stream, |counts| counts.dropped.slow_sink += 1);
            continue;
        }
        let Prediction { t_s, state, actions, reliability, padded } = prediction;
        let record = PredictionRecord {
            stream: stream.into(),
            seq: step.seq,
            t_s,
            horizon_s,
            state,
            actions,
            reliability,
            padded,
            latency_ms: milliseconds(latency),
            wall_time_s: wall_time_s(),
        };
        ledger.record_latency(latency);
        if to_sink.send(Record::Prediction(record)).is_err() {
            break;
        }
    }
    Ok(())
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
                return sink.write(&Record::Summary(ledger.summary()));
            }
        }
    }
}
