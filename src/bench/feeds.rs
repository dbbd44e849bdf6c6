//! The benchmark's sources: random features or a stored video, on schedule or back to back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::machine::resident_mb;
use super::report::MemorySample;
use super::{Bench, Video};
use crate::engine::Sampler;
use crate::model::Model;
use crate::pipeline::source::{Frame, Input, Source, Speed};
use crate::random::gaussian;
use crate::video::{Capture, Polled, Timing};
use crate::{Error, Result};

const DISTINCT_ROWS: usize = 64;
/// A source of pictures must look up this often to see a stop.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

pub fn speed(bench: &Bench) -> Speed {
    bench.rate_hz.map_or(Speed::Max, |rate_hz| Speed::Times(rate_hz * bench.model.step_s()))
}

#[derive(Clone)]
pub struct RandomRows {
    values: Arc<[f32]>,
    step_s: f64,
}

impl RandomRows {
    pub fn new(model: &Model) -> Self {
        let values = gaussian(0, "bench", DISTINCT_ROWS * model.feature_dim()).into();
        Self { values, step_s: model.step_s() }
    }

    pub fn frame(&self, step: u64) -> Frame {
        let dim = self.values.len() / DISTINCT_ROWS;
        let features = self.values[step as usize % DISTINCT_ROWS * dim..][..dim].to_vec();
        Frame { t_s: step as f64 * self.step_s, features }
    }
}

/// Says when a stream may send its next step.
pub struct Gate {
    pub sent: u64,
    pub total: u64,
    /// When the stream starts, once all are ready. The pipeline paces it from there.
    pub start: Receiver<Instant>,
    /// Back to back, each step waits for the last one's prediction. Otherwise the queues would
    /// fill, and latency would only measure their length.
    pub answers: Option<Receiver<()>>,
    /// Told the process's size after a tenth of the steps, and after all.
    pub memory: Option<Sender<MemorySample>>,
}

impl Gate {
    /// False if it is still shut after a while.
    fn await_turn(&mut self) -> bool {
        let waited = match &self.answers {
            _ if self.sent == 0 => self
                .start
                .recv_timeout(LONGEST_WAIT)
                .map(|start| std::thread::sleep(start.saturating_duration_since(Instant::now()))),
            Some(answers) => answers.recv_timeout(LONGEST_WAIT),
            None => Ok(()),
        };
        if waited == Err(RecvTimeoutError::Timeout) {
            return false;
        }
        if let Some(memory) =
            self.memory.as_ref().filter(|_| [self.total / 10, self.total].contains(&self.sent))
            && let Some(resident_mb) = resident_mb()
        {
            let _ = memory.try_send(MemorySample { after_frames: self.sent, resident_mb });
        }
        true
    }

    pub fn before_features(self, rows: RandomRows) -> Input {
        Input::Features(Box::new(Features { gate: self, rows }))
    }

    pub fn before_video(self, video: &Video, step_s: f64) -> Result<Input> {
        let capture = video.location.open(video.settings)?;
        if capture.timing() != Timing::Stored {
            return Err(not_stored());
        }
        let footage =
            Footage { gate: self, capture, sampler: Sampler::new(step_s), is_open: false };
        Ok(Input::Video(Box::new(footage), video.backbone.clone()))
    }
}

pub fn not_stored() -> Error {
    let remedy = "Give a stored video; `forelook run` ends with a live source's latency";
    Error::new("it is live, so it cannot be timed twice alike", remedy).into_usage()
}

struct Features {
    gate: Gate,
    rows: RandomRows,
}

impl Source for Features {
    fn next_frame(&mut self) -> Result<Option<Frame>> {
        while !self.gate.await_turn() {}
        self.gate.sent += 1;
        Ok((self.gate.sent <= self.gate.total).then(|| self.rows.frame(self.gate.sent - 1)))
    }
}

struct Footage {
    gate: Gate,
    capture: Box<dyn Capture>,
    /// Picks the frames that the pipeline's own will.
    sampler: Sampler,
    is_open: bool,
}

impl Capture for Footage {
    fn poll(&mut self) -> Result<Polled> {
        self.is_open = self.is_open || self.gate.await_turn();
        if !self.is_open {
            return Ok(Polled::Nothing);
        }
        let polled =
            if self.gate.sent == self.gate.total { Polled::End } else { self.capture.poll()? };
        if matches!(&polled, Polled::Shot(shot) if self.sampler.place(shot.t_s).step.is_some()) {
            (self.gate.sent, self.is_open) = (self.gate.sent + 1, false);
        }
        Ok(polled)
    }

    fn timing(&self) -> Timing {
        Timing::Stored
    }
}
