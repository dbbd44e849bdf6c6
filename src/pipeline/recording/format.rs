//! A recording's files, header, topics and messages.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::encoder::Precision;
use crate::files::{self, array, versioned};
use crate::model::{Extractor, Model};
use crate::pipeline::source::Frame;
use crate::{Error, Result};

/// The version that this release writes, and the newest that it reads.
pub const FORMAT: u64 = 1;
/// The name of the metadata record, and its one key.
pub const HEADER_KEY: &str = "forelook";

/// CDR, so that Foxglove and ROS tools can read the features.
pub const FEATURES_SCHEMA: &str = "float64 t\nint64 seq\nfloat32[] features\n";
const CDR_LITTLE_ENDIAN: [u8; 4] = [0, 1, 0, 0];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    /// The same in all parts of one recording.
    pub id: String,
    /// From 1.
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
    /// The step that its video was sampled at. Absent where every frame was recorded.
    pub sampled_step_s: Option<f64>,
    pub has_video: bool,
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
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(cause, "Copy it again from where it was recorded")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    Events,
    Features(usize),
    Notices(usize),
    Predictions(usize),
}

impl Topic {
    pub fn name(self) -> String {
        match self {
            Self::Events => "/events".to_owned(),
            Self::Features(stream) => format!("/streams/{stream}/features"),
            Self::Notices(stream) => format!("/streams/{stream}/notices"),
            Self::Predictions(stream) => format!("/streams/{stream}/predictions"),
        }
    }

    /// Only those that a replay reads.
    pub fn parse(name: &str) -> Option<Self> {
        let stream = name.split('/').nth(2)?.parse().ok()?;
        let all = [Self::Features(stream), Self::Notices(stream), Self::Predictions(stream)];
        all.into_iter().find(|topic| topic.name() == name)
    }
}

pub fn encode_frame(Frame { t_s, features }: &Frame, seq: Option<u64>) -> Vec<u8> {
    let (seq, count) = (seq.map_or(-1, |seq| seq as i64), features.len() as u32);
    let values = array::encode_little_endian(features);
    [&CDR_LITTLE_ENDIAN[..], &t_s.to_le_bytes(), &seq.to_le_bytes(), &count.to_le_bytes(), &values]
        .concat()
}

pub fn decode_frame(bytes: &[u8]) -> Option<(Frame, Option<u64>)> {
    let (t_s, rest) = bytes.strip_prefix(&CDR_LITTLE_ENDIAN)?.split_first_chunk()?;
    let (seq, rest) = rest.split_first_chunk()?;
    let (count, values) = rest.split_first_chunk()?;
    let features = array::decode_little_endian(values, size_of::<f32>());
    let is_whole = features.len() == u32::from_le_bytes(*count) as usize;
    let frame = Frame { t_s: f64::from_le_bytes(*t_s), features };
    is_whole.then_some((frame, i64::from_le_bytes(*seq).try_into().ok()))
}

/// The names of one recording's files: `NAME.mcap`, `NAME.part002.mcap`, `NAME.webm`.
#[derive(Clone)]
pub struct Files {
    stem: OsString,
}

impl Files {
    /// From the path of any of its parts.
    pub fn of(path: &Path, part: u32) -> Self {
        let strip = |path: PathBuf, extension: &str| {
            if files::has_extension(&path, &[extension]) { path.with_extension("") } else { path }
        };
        let stem = strip(path.to_owned(), "mcap");
        Self { stem: if part > 1 { strip(stem, &format!("part{part:03}")) } else { stem }.into() }
    }

    pub fn is_kept_video(path: &Path) -> bool {
        let stem = path.with_extension("");
        let is_numbered =
            stem.extension().and_then(|it| it.to_str()?.parse::<usize>().ok()).is_some();
        let mut stems = [Some(stem.clone()), is_numbered.then(|| stem.with_extension(""))]
            .into_iter()
            .flatten();
        let has_video = |stem: PathBuf| {
            let reader = super::reader::Reader::open(&Self { stem: stem.into() }.with(".mcap"));
            reader.is_ok_and(|reader| reader.header.streams.iter().any(|stream| stream.has_video))
        };
        stems.any(has_video)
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
