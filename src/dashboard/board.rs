//! What the dashboard knows of the run. It holds only the newest of everything.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use serde::Serialize;

use super::{Preview, Version};
use crate::Result;
use crate::corruption::Fault;
use crate::dataset::Truth;
use crate::model::Model;
use crate::pipeline::output::{Strip, View};
use crate::pipeline::record::{Event, Happening, Notice, PredictionRecord, Record, StreamId};
use crate::pipeline::{Faults, Forgetting, Ledger, Stream};
use crate::video::{Incident, picture};

const POINTS_KEPT: usize = 240;
const EVENTS_KEPT: usize = 3;
const THUMBNAIL_SIDE: u32 = 192;

pub struct Shared {
    board: Mutex<Board>,
    /// Counts changes to anything but the pictures.
    pub version: Version,
    /// One for each stream.
    pub previews: Vec<Preview>,
}

pub struct Board {
    pub ledger: Option<Arc<Ledger>>,
    pub start: Option<Event>,
    pub streams: Vec<StreamBoard>,
    pub events: VecDeque<Event>,
    pub latency_s: Histogram,
    pub has_ended: bool,
}

pub struct StreamBoard {
    pub source: String,
    pub has_pictures: bool,
    pub faults: Faults,
    pub forgetting: Forgetting,
    pub truth: Option<Truth>,
    pub link: Link,
    /// Why the link is as it is, if an event said.
    pub reason: Option<String>,
    pub fault: Option<Fault>,
    pub prediction: Option<PredictionRecord>,
    /// As `data:` URLs.
    pub thumbnails: Strip<String>,
    pub history: VecDeque<Point>,
    pub outages: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    Waiting,
    Running,
    Lost,
    Ended,
    Failed,
}

#[derive(Serialize)]
pub struct Point {
    t: f64,
    latency_ms: f64,
    /// Both are totals so far.
    dropped: u64,
    padded: u64,
    has_fault: bool,
}

impl Shared {
    pub fn new(model: &Model, streams: &[Stream]) -> Self {
        let board_of = |stream: &Stream| StreamBoard {
            source: stream.name.clone(),
            has_pictures: stream.has_pictures(),
            faults: stream.faults.clone(),
            forgetting: stream.forgetting.clone(),
            truth: stream.truth.clone(),
            link: Link::Waiting,
            reason: None,
            fault: None,
            prediction: None,
            thumbnails: Strip::new(model.step_s()),
            history: VecDeque::new(),
            outages: 0,
        };
        let board = Board {
            ledger: None,
            start: None,
            streams: streams.iter().map(board_of).collect(),
            events: VecDeque::new(),
            latency_s: Histogram::new(exponential_buckets(0.0005, 2.0, 14)),
            has_ended: false,
        };
        let previews = streams.iter().map(|_| Preview::default()).collect();
        Self { board: Mutex::new(board), version: Version::default(), previews }
    }

    pub fn lock(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn post_record(&self, record: Record) {
        match record {
            Record::Prediction(prediction) => self.lock().predicted(prediction),
            Record::Event(event) => self.lock().happened(event),
            Record::Summary(_) => {}
        }
        self.version.advance();
    }

    pub fn post_view(&self, View { stream, t_s, step_s, picture }: View) -> Result<()> {
        self.previews[stream].show(picture.clone(), t_s);
        if let Some(step_s) = step_s {
            let jpeg = picture::jpeg(&*picture::shrunk(&picture, THUMBNAIL_SIDE)?)?;
            let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg));
            self.lock().streams[stream].thumbnails.push(step_s, url);
        }
        Ok(())
    }

    pub fn post_end(&self) {
        self.lock().has_ended = true;
        self.version.advance();
        self.previews.iter().for_each(Preview::wake);
    }
}

impl Board {
    fn predicted(&mut self, prediction: PredictionRecord) {
        let StreamId(index) = prediction.stream;
        let counts = self.ledger.as_ref().map(|ledger| ledger.counts(index)).unwrap_or_default();
        let stream = &mut self.streams[index];
        stream.history.drain(..stream.history.len().saturating_sub(POINTS_KEPT - 1));
        stream.history.push_back(Point {
            t: prediction.t_s,
            latency_ms: prediction.latency_ms,
            dropped: counts.dropped.for_speed(),
            padded: counts.padded.missing.saturating_add(counts.padded.unusable),
            has_fault: stream.fault.is_some(),
        });
        self.latency_s.observe(prediction.latency_ms / 1e3);
        (stream.link, stream.reason, stream.prediction) = (Link::Running, None, Some(prediction));
    }

    fn happened(&mut self, event: Event) {
        if let Happening::Start { .. } = event.happening {
            self.start = Some(event);
            return;
        }
        if let Some(StreamId(index)) = event.stream {
            self.streams[index].note(&event);
        }
        self.events.drain(..self.events.len().saturating_sub(EVENTS_KEPT - 1));
        self.events.push_back(event);
    }
}

impl StreamBoard {
    fn note(&mut self, event: &Event) {
        match event.happening {
            Happening::Notice(Notice::FaultStarted { fault }) => self.fault = Some(fault),
            Happening::Notice(Notice::FaultEnded) => self.fault = None,
            Happening::StreamEnded => (self.link, self.reason) = (Link::Ended, None),
            Happening::StreamFailed { .. } => self.halt(Link::Failed, event),
            Happening::EmptyWindow
            | Happening::Notice(Notice::Capture(Incident::SourceLost { .. })) => {
                self.outages += u64::from(self.link == Link::Running);
                self.halt(Link::Lost, event);
            }
            _ => {}
        }
    }

    /// An old prediction must not pass for a current one.
    fn halt(&mut self, link: Link, event: &Event) {
        (self.link, self.reason, self.prediction) = (link, Some(event.message.clone()), None);
    }
}
