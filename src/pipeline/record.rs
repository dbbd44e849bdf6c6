//! These are the records that a run puts out: predictions, events and a final summary. Their JSON
//! is a protocol that other programs read, and `docs/formats.md` describes it.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use forelook_core::compute::Description;
use forelook_core::{Action, Camera, Model, Prediction, Reason, State, WINDOW, Wait};
use serde::{Deserialize, Serialize, Serializer};

use super::counts::Counts;
use super::latency::StageMeans;
use super::{Percentiles, lag};
use crate::corruption::Fault;
use crate::video::Incident;

/// Keys may be added within a version, but never removed or changed.
pub const PROTOCOL: u32 = 1;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Record {
    Prediction(PredictionRecord),
    Event(Event),
    Summary(Box<Summary>),
}

/// A stream's place among the sources. It is text in the output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StreamId(pub usize);

impl From<usize> for StreamId {
    fn from(index: usize) -> Self {
        Self(index)
    }
}

impl Serialize for StreamId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

#[derive(Clone, Debug, Serialize)]
#[doc(hidden)]
pub struct PredictionRecord {
    pub stream: StreamId,
    /// Counts a stream's windows from 0, so a skipped prediction leaves a hole.
    pub seq: u64,
    #[serde(rename = "t")]
    pub t_s: f64,
    pub horizon_s: f64,
    pub state: State,
    pub actions: Vec<Action>,
    pub leading: Action,
    pub now: Option<Action>,
    pub starts_in_s: Option<Wait>,
    /// These two are absent for a model with no follower.
    pub then: Option<Vec<Action>>,
    pub done: Option<Vec<Action>>,
    pub reliability: [f32; WINDOW],
    pub padded: [bool; WINDOW],
    pub camera: Option<Camera>,
    pub camera_fault: Option<Camera>,
    pub familiar: Option<bool>,
    pub unsure_because: Vec<Reason>,
    pub latency_ms: f64,
    pub wall_time_s: f64,
}

#[doc(hidden)]
impl PredictionRecord {
    pub fn new(
        stream: usize,
        seq: u64,
        prediction: Prediction,
        horizon_s: f64,
        latency_ms: f64,
    ) -> Self {
        Self {
            stream: stream.into(),
            seq,
            t_s: prediction.t_s,
            horizon_s,
            state: prediction.state,
            actions: prediction.actions,
            leading: prediction.leading,
            now: prediction.now,
            starts_in_s: prediction.starts_in_s,
            then: prediction.starts_in_s.map(|_| prediction.then),
            done: prediction.starts_in_s.map(|_| prediction.done),
            reliability: prediction.reliability,
            padded: prediction.padded,
            camera: prediction.camera,
            camera_fault: prediction.camera_fault,
            familiar: prediction.familiar,
            unsure_because: prediction.unsure_because,
            latency_ms,
            wall_time_s: wall_time_s(),
        }
    }

    /// Whether the leading action keeps its place though another is likelier.
    pub fn is_held(&self) -> bool {
        self.actions.first().is_some_and(|best| best.p > self.leading.p)
    }

    /// Says in plain words why it is unsure, by the first of its reasons.
    pub fn doubt(&self) -> Option<&'static str> {
        let first = self.unsure_because.first().map(|reason| reason.message());
        self.camera_fault.map(Camera::message).or(first)
    }

    /// Heads the list of next actions, with the wait if the model knows it.
    pub fn next_heading(&self) -> String {
        self.starts_in_s.map_or("Next action".to_owned(), |wait| format!("Next action, {wait}"))
    }

    /// Names the action under way, for a model that follows its task.
    pub fn now_in_words(&self) -> Option<String> {
        let name = |now: &Action| format!("{now} ({:.0}%)", 100.0 * now.p);
        let is_blind = self.unsure_because.iter().any(|reason| *reason != Reason::LowProbability);
        let otherwise = if is_blind { "not known" } else { "between actions" };
        self.starts_in_s.map(|_| self.now.as_ref().map_or(otherwise.to_owned(), name))
    }

    /// Lists the actions as views show them: the leading action, and then the likeliest of the
    /// others.
    pub fn shown_actions(&self) -> impl Iterator<Item = &Action> {
        let others = self.actions.iter().filter(|action| **action != self.leading);
        [&self.leading].into_iter().chain(others).take(self.actions.len())
    }
}

/// Names `actions` one after another.
pub fn in_sequence(actions: &[Action]) -> String {
    let names: Vec<_> = actions.iter().map(Action::to_string).collect();
    if names.is_empty() { "–".to_owned() } else { names.join(" › ") }
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    #[serde(flatten)]
    pub happening: Happening,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<StreamId>,
    #[serde(rename = "t", skip_serializing_if = "Option::is_none")]
    pub t_s: Option<f64>,
    pub message: String,
    pub wall_time_s: f64,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Happening {
    Start {
        protocol: u32,
        version: &'static str,
        model: Box<ModelInfo>,
        compute: Description,
        streams: Vec<StreamInfo>,
    },
    Gap {
        steps: u64,
    },
    UnusableFrame,
    EmptyWindow,
    CameraFaultStarted {
        camera: Camera,
    },
    CameraFaultEnded {
        camera: Camera,
    },
    Announce {
        #[serde(flatten)]
        action: Action,
        starts_in_s: Wait,
    },
    FallingBehind {
        by_s: f64,
    },
    StreamEnded,
    StreamFailed {
        error: String,
    },
    OutputFailed {
        output: &'static str,
        error: String,
    },
    #[serde(untagged)]
    Notice(Notice),
}

/// Something that happened to a stream before its frames reached the scorer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Notice {
    TimeReversed {
        by_s: f64,
    },
    FaultStarted {
        fault: Fault,
    },
    FaultEnded,
    MemoryReset,
    #[serde(untagged)]
    Capture(Incident),
}

impl Event {
    pub fn new(stream: Option<StreamId>, t_s: Option<f64>, happening: Happening) -> Self {
        Self { message: happening.to_string(), happening, stream, t_s, wall_time_s: wall_time_s() }
    }
}

impl fmt::Display for Happening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start { model, compute, .. } => write!(f, "{} on {compute}", model.name),
            Self::Gap { steps: 1 } => f.write_str("a step had no frame, and is padded"),
            Self::Gap { steps } => write!(f, "{steps} steps had no frame, and are padded"),
            Self::Notice(Notice::TimeReversed { by_s }) => {
                write!(f, "the source's time ran back {by_s:.3} s")
            }
            Self::Notice(Notice::FaultStarted { fault }) => write!(f, "injecting {fault}"),
            Self::Notice(Notice::FaultEnded) => f.write_str("the injected fault ended"),
            Self::Notice(Notice::MemoryReset) => f.write_str("the memory was emptied"),
            Self::Notice(Notice::Capture(incident)) => incident.fmt(f),
            Self::OutputFailed { output, error } => write!(f, "the {output} stopped: {error}"),
            Self::UnusableFrame => {
                f.write_str("a frame with NaN, infinite or huge values is padded")
            }
            Self::EmptyWindow => {
                f.write_str("the whole window is lost: no predictions until a frame comes")
            }
            Self::CameraFaultStarted { camera } => f.write_str(&camera.message().to_lowercase()),
            Self::CameraFaultEnded { camera } => {
                write!(f, "the camera's fault ({}) ended", camera.name())
            }
            Self::Announce { action, starts_in_s } => write!(f, "next: {action}, {starts_in_s}"),
            Self::FallingBehind { by_s } => write!(f, "it is {by_s} s behind. {}", lag::REMEDY),
            Self::StreamEnded => f.write_str("the stream ended"),
            Self::StreamFailed { error } => write!(f, "the stream failed: {error}"),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ModelInfo {
    pub name: String,
    pub recipe: Option<String>,
    pub extractor: Option<String>,
    pub dim: usize,
    pub window: usize,
    pub step_s: f64,
    pub horizon_s: f64,
    pub has_encoder: bool,
    pub has_memory: bool,
    pub has_follower: bool,
}

impl ModelInfo {
    pub fn new(name: &str, model: &Model) -> Self {
        Self {
            name: name.to_owned(),
            recipe: model.metadata.recipe.clone(),
            extractor: model.metadata.extractor.as_ref().map(|extractor| extractor.name.clone()),
            dim: model.feature_dim(),
            window: WINDOW,
            step_s: model.step_s(),
            horizon_s: model.horizon_s(),
            has_encoder: model.has_encoder(),
            has_memory: model.memory.is_some(),
            has_follower: model.procedure.is_some(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct StreamInfo {
    pub stream: StreamId,
    pub source: String,
    pub live: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub status: Status,
    #[serde(flatten)]
    pub total: Counts,
    pub latency_ms: Option<Percentiles>,
    pub stages_ms: Option<StageMeans>,
    pub elapsed_s: f64,
    pub streams: Vec<StreamCounts>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Finished,
    Interrupted,
    Failed,
}

#[derive(Clone, Debug, Serialize)]
pub struct StreamCounts {
    pub stream: StreamId,
    #[serde(flatten)]
    pub counts: Counts,
}

/// Seconds since the Unix epoch, to the microsecond.
pub fn wall_time_s() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as f64 / 1e6
}
