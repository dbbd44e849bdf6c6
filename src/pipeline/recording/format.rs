//! This file defines a recording's format: its file names, header, topics and messages. The writer
//! and the reader both build on it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use forelook_core::camera::Evidence;
use forelook_core::engine::Setup;
use forelook_core::features::Frame;
use forelook_core::file::{decode_little_endian, encode_little_endian, versioned};
use forelook_core::model::Extractor;
use forelook_core::{Model, Precision};
use serde::{Deserialize, Serialize};

use crate::pipeline::MAX_STREAMS;
use crate::{Error, Result, files};

/// The version that this release writes, and the newest that it reads.
pub const FORMAT: u64 = 1;
/// The name of the metadata record, and its one key.
pub const HEADER_KEY: &str = "forelook";

const CDR_LITTLE_ENDIAN: [u8; 4] = [0, 1, 0, 0];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    /// The id is the same in all parts of one recording.
    pub id: String,
    /// Parts are numbered from 1.
    pub part: u32,
    pub dim: usize,
    pub extractor: Option<Extractor>,
    #[serde(default)]
    pub precision: Precision,
    pub streams: Vec<RecordedStream>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedStream {
    pub source: String,
    /// The step that the stream's video was sampled at. It is absent where every frame was
    /// recorded.
    pub sampled_step_s: Option<f64>,
    pub has_video: bool,
    #[serde(flatten)]
    pub setup: Setup,
}

/// A frame's evidence is written just before its features, which keep the schema that readers know.
#[derive(Serialize, Deserialize)]
pub struct TimedEvidence {
    #[serde(rename = "t")]
    pub t_s: f64,
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl Header {
    pub fn new(model: &Model, precision: Precision, streams: Vec<RecordedStream>) -> Self {
        let id = format!("{:032x}", rand::random::<u128>());
        let (dim, extractor) = (model.feature_dim(), model.metadata.extractor.clone());
        Self { format: FORMAT, id, part: 1, dim, extractor, precision, streams }
    }

    pub fn parse(json: &str) -> Result<Self> {
        versioned::parse(json, FORMAT, |error| damaged(format!("its header is invalid: {error}")))
    }

    /// Refuses a recording that `model` cannot play.
    pub fn check(&self, model: &Model) -> Result<()> {
        if !(1..=MAX_STREAMS).contains(&self.streams.len()) {
            return Err(damaged(format!("it claims {} streams", self.streams.len())));
        }
        model.require_extractor(self.extractor.as_ref())?;
        model.require_width(self.dim)?;
        let mut steps_s = self.streams.iter().filter_map(|stream| stream.sampled_step_s);
        steps_s.try_for_each(|step_s| model.require_rate(step_s.recip()))
    }
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(cause, "Copy it again from where it was recorded")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    Events,
    Evidence(usize),
    Features(usize),
    Image(usize),
    Notices(usize),
    Predictions(usize),
}

impl Topic {
    pub fn name(self) -> String {
        match self {
            Self::Events => "/events".to_owned(),
            Self::Evidence(stream) => format!("/streams/{stream}/evidence"),
            Self::Features(stream) => format!("/streams/{stream}/features"),
            Self::Image(stream) => format!("/streams/{stream}/image"),
            Self::Notices(stream) => format!("/streams/{stream}/notices"),
            Self::Predictions(stream) => format!("/streams/{stream}/predictions"),
        }
    }

    /// Recognises only the topics that a replay reads.
    pub fn parse(name: &str) -> Option<Self> {
        let stream = name.split('/').nth(2)?.parse().ok()?;
        let all = [Self::Evidence, Self::Features, Self::Notices, Self::Predictions];
        all.into_iter().map(|topic| topic(stream)).find(|topic| topic.name() == name)
    }
}

pub fn encode_frame(Frame { t_s, features, .. }: &Frame, seq: Option<u64>) -> Vec<u8> {
    let (seq, count) = (seq.map_or(-1, |seq| seq as i64), features.len() as u32);
    let values = encode_little_endian(features);
    [&CDR_LITTLE_ENDIAN[..], &t_s.to_le_bytes(), &seq.to_le_bytes(), &count.to_le_bytes(), &values]
        .concat()
}

pub fn decode_frame(bytes: &[u8]) -> Option<(Frame, Option<u64>)> {
    let (t_s, rest) = bytes.strip_prefix(&CDR_LITTLE_ENDIAN)?.split_first_chunk()?;
    let (seq, rest) = rest.split_first_chunk()?;
    let (count, values) = rest.split_first_chunk()?;
    let features = decode_little_endian(values, size_of::<f32>());
    let is_whole = features.len() == u32::from_le_bytes(*count) as usize;
    let frame = Frame::new(f64::from_le_bytes(*t_s), features);
    is_whole.then_some((frame, i64::from_le_bytes(*seq).try_into().ok()))
}

/// The names of one recording's files: `NAME.mcap`, `NAME.part002.mcap`, `NAME.webm`.
#[derive(Clone)]
pub struct Files {
    stem: OsString,
}

impl Files {
    /// Finds the names from the path and number of any of the recording's parts.
    pub fn of(path: &Path, part: u32) -> Self {
        let strip = |path: PathBuf, extension: &str| {
            if files::has_extension(&path, &[extension]) { path.with_extension("") } else { path }
        };
        let stem = strip(path.to_owned(), "mcap");
        Self { stem: if part > 1 { strip(stem, &format!("part{part:03}")) } else { stem }.into() }
    }

    /// Lists the recordings that could keep a video at `video`, by the path of their first part.
    pub fn recordings_for_video(video: &Path) -> Vec<PathBuf> {
        let stem = video.with_extension("");
        let stream = stem.extension().and_then(|number| number.to_str()?.parse::<usize>().ok());
        let unnumbered = stream.map(|_| stem.with_extension(""));
        let stems = [stem].into_iter().chain(unnumbered);
        stems.map(|stem| Self { stem: stem.into() }.with(".mcap")).collect()
    }

    pub fn later_part(&self, part: u32) -> PathBuf {
        self.with(&format!(".part{part:03}.mcap"))
    }

    pub fn video(&self, stream: usize, streams: usize) -> PathBuf {
        self.with(&if streams == 1 { ".webm".to_owned() } else { format!(".{stream}.webm") })
    }

    fn with(&self, ending: &str) -> PathBuf {
        let mut name = self.stem.clone();
        name.push(ending);
        name.into()
    }
}
