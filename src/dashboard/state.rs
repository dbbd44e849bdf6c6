//! What the dashboard knows of a run. It holds only the newest picture and prediction of each stream
//! and a short history, so its memory does not grow however long the run lasts.

use std::collections::VecDeque;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use forelook_core::{Camera, Model};
use parking_lot::{Mutex, MutexGuard};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use serde::Serialize;

use crate::corruption::Fault;
use crate::dataset::Truth;
use crate::pipeline::output::{Strip, View};
use crate::pipeline::record::{Event, Happening, Notice, PredictionRecord, Record, StreamId};
use crate::pipeline::{Faults, Forgetting, Ledger, Stream};
use crate::video::Incident;
use crate::web::{Preview, Version};
use crate::{Result, picture};

const POINTS_KEPT: usize = 240;

/// The run that the page shows, if one has started.
#[derive(Clone, Default)]
pub struct CurrentRun(Arc<Mutex<Option<Arc<PublishedRun>>>>);

/// One run's state and pictures. The pipeline's output writes them, and the routes read them.
pub struct PublishedRun {
    state: Mutex<RunState>,
    /// Counts changes to anything but the pictures.
    pub version: Version,
    /// Each stream has one preview.
    pub previews: Vec<Preview>,
}

pub struct RunState {
    pub ledger: Option<Arc<Ledger>>,
    pub start: Option<Event>,
    pub streams: Vec<StreamState>,
    pub latency_s: Histogram,
    pub has_ended: bool,
}

pub struct StreamState {
    pub source: String,
    pub has_pictures: bool,
    pub faults: Faults,
    pub forgetting: Forgetting,
    pub truth: Option<Truth>,
    pub status: StreamStatus,
    /// The message of the event that led to this status, if there was one.
    pub reason: Option<String>,
    pub fault: Option<Fault>,
    /// This is the newest event of this stream or of the whole run.
    pub event: Option<Event>,
    /// How many times the memory has been emptied.
    pub resets: u64,
    pub prediction: Option<PredictionRecord>,
    pub announces: bool,
    /// This is the newest `announce` event.
    pub announcement: Option<Event>,
    /// The thumbnails are `data:` URLs.
    pub thumbnails: Strip<String>,
    pub history: VecDeque<HistoryPoint>,
    pub outages: u64,
    /// How many times each of [`Camera::FAULTS`] has begun.
    pub camera_faults: [u64; Camera::FAULTS.len()],
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StreamStatus {
    Waiting,
    Running,
    Lost,
    Ended,
    Failed,
}

#[derive(Serialize)]
pub struct HistoryPoint {
    t: f64,
    pub latency_ms: f64,
    /// `dropped` and `padded` are totals since the start.
    dropped: u64,
    padded: u64,
    has_fault: bool,
}

impl CurrentRun {
    pub fn get(&self) -> Option<Arc<PublishedRun>> {
        self.0.lock().clone()
    }

    /// Puts a run that has not started yet in the place of any before it.
    pub fn replace(&self, model: &Model, streams: &[Stream]) -> Arc<PublishedRun> {
        self.0.lock().insert(Arc::new(PublishedRun::new(model, streams))).clone()
    }
}

impl PublishedRun {
    fn new(model: &Model, streams: &[Stream]) -> Self {
        let state_of = |stream: &Stream| StreamState {
            source: stream.name.clone(),
            has_pictures: stream.has_pictures(),
            faults: stream.faults.clone(),
            forgetting: stream.forgetting.clone(),
            truth: stream.truth.clone(),
            status: StreamStatus::Waiting,
            reason: None,
            fault: None,
            event: None,
            resets: 0,
            prediction: None,
            announces: stream.setup.announce.is_some(),
            announcement: None,
            thumbnails: Strip::new(model.step_s()),
            history: VecDeque::new(),
            outages: 0,
            camera_faults: Default::default(),
        };
        let state = RunState {
            ledger: None,
            start: None,
            streams: streams.iter().map(state_of).collect(),
            latency_s: Histogram::new(exponential_buckets(0.0005, 2.0, 14)),
            has_ended: false,
        };
        let previews = streams.iter().map(|_| Preview::default()).collect();
        Self { state: Mutex::new(state), version: Version::default(), previews }
    }

    pub fn lock(&self) -> MutexGuard<'_, RunState> {
        self.state.lock()
    }

    pub fn publish_record(&self, record: Record) {
        match record {
            Record::Prediction(prediction) => self.lock().add_prediction(prediction),
            Record::Event(event) => self.lock().add_event(event),
            Record::Summary(_) => {}
        }
        self.version.advance();
    }

    pub fn publish_view(&self, View { stream, t_s, step_s, picture }: View) -> Result<()> {
        self.previews[stream].show(picture.clone(), t_s);
        if let Some(step_s) = step_s {
            let jpeg = picture::jpeg(&*picture::shrunk(&picture, picture::THUMBNAIL_SIDE)?)?;
            let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg));
            self.lock().streams[stream].thumbnails.push(step_s, url);
        }
        Ok(())
    }

    pub fn publish_end(&self) {
        self.lock().has_ended = true;
        self.version.advance();
        self.previews.iter().for_each(Preview::wake);
    }
}

impl RunState {
    fn add_prediction(&mut self, prediction: PredictionRecord) {
        let StreamId(index) = prediction.stream;
        let counts = self.ledger.as_ref().map(|ledger| ledger.counts(index)).unwrap_or_default();
        let stream = &mut self.streams[index];
        stream.history.drain(..stream.history.len().saturating_sub(POINTS_KEPT - 1));
        stream.history.push_back(HistoryPoint {
            t: prediction.t_s,
            latency_ms: prediction.latency_ms,
            dropped: counts.dropped.for_speed(),
            padded: counts.padded.missing.saturating_add(counts.padded.unusable),
            has_fault: stream.fault.is_some(),
        });
        self.latency_s.observe(prediction.latency_ms / 1e3);
        (stream.status, stream.reason, stream.prediction) =
            (StreamStatus::Running, None, Some(prediction));
    }

    fn add_event(&mut self, event: Event) {
        if let Happening::Start { .. } = event.happening {
            self.start = Some(event);
            return;
        }
        match event.stream {
            Some(StreamId(index)) => self.streams[index].note(&event),
            None => self.streams.iter_mut().for_each(|stream| stream.event = Some(event.clone())),
        }
    }
}

impl StreamState {
    fn note(&mut self, event: &Event) {
        self.event = Some(event.clone());
        match event.happening {
            Happening::Notice(Notice::MemoryReset) => {
                (self.resets, self.announcement) = (self.resets + 1, None);
            }
            Happening::Notice(Notice::FaultStarted { fault }) => self.fault = Some(fault),
            Happening::Notice(Notice::FaultEnded) => self.fault = None,
            Happening::CameraFaultStarted { camera } => {
                let counts = Camera::FAULTS.into_iter().zip(&mut self.camera_faults);
                counts.for_each(|(fault, count)| *count += u64::from(fault == camera));
            }
            Happening::Announce { .. } => self.announcement = Some(event.clone()),
            Happening::StreamEnded => (self.status, self.reason) = (StreamStatus::Ended, None),
            Happening::StreamFailed { .. } => self.halt(StreamStatus::Failed, event),
            Happening::EmptyWindow
            | Happening::Notice(Notice::Capture(Incident::SourceLost { .. })) => {
                self.outages += u64::from(self.status == StreamStatus::Running);
                self.halt(StreamStatus::Lost, event);
            }
            _ => {}
        }
    }

    /// This drops the last prediction, which must not pass for a current one.
    fn halt(&mut self, status: StreamStatus, event: &Event) {
        (self.status, self.reason, self.prediction) = (status, Some(event.message.clone()), None);
    }
}
