//! The reader goes through a recording from its start, across all its parts. A recording that was
//! never closed is read as far as it goes, and damage is reported where it is met.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use forelook_core::camera::Evidence;
use forelook_core::file::starts_with;
use mcap::McapError;
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use serde::Deserialize;

use super::format::{Files, HEADER_KEY, Header, TimedEvidence, Topic, damaged, decode_frame};
use crate::pipeline::output::Logged;
use crate::{Error, Result, files};

/// This limit is far above any chunk that we write. It stops a damaged length from asking for
/// gigabytes.
const MAX_RECORD_BYTES: usize = 64 << 20;

pub fn is_recording(path: &Path) -> bool {
    files::has_extension(path, &["mcap"]) || starts_with(path, mcap::MAGIC)
}

/// Whether `path` is where an existing recording keeps its video.
pub fn is_kept_video(path: &Path) -> bool {
    let has_video = |reader: Reader| reader.header.streams.iter().any(|stream| stream.has_video);
    let recordings = Files::recordings_for_video(path);
    recordings.iter().any(|recording| Reader::open(recording).is_ok_and(has_video))
}

pub struct Entry {
    pub stream: usize,
    /// When the entry was logged, counted from the Unix epoch.
    pub at_ns: u64,
    pub body: Body,
}

pub enum Body {
    Logged(Logged),
    Predicted { seq: u64, latency_ms: f64 },
}

pub struct Reader {
    pub header: Header,
    pub files: Files,
    /// Whether the recording ended without MCAP's footer, as when the run was killed.
    pub is_unclosed: bool,
    part: Part,
    /// Each stream's evidence waits here for its frame, which may be in the next part.
    evidence: HashMap<usize, Evidence>,
}

struct Part {
    path: PathBuf,
    file: BufReader<File>,
    records: LinearReader,
    topics: HashMap<u16, Topic>,
}

enum Found {
    Header(Header),
    Entry(Entry),
    Evidence { stream: usize, evidence: Evidence },
    End { is_closed: bool },
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let (part, header) = Part::open(path)?.ok_or_else(|| not_a_recording().in_file(path))?;
        let files = Files::of(path, header.part);
        Ok(Self { files, header, is_unclosed: false, part, evidence: HashMap::new() })
    }

    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        loop {
            match self.part.next().map_err(|error| error.in_file(&self.part.path))? {
                Found::Evidence { stream, evidence } => _ = self.evidence.insert(stream, evidence),
                Found::Entry(mut entry) if entry.stream < self.header.streams.len() => {
                    if let Body::Logged(Logged::Frame { frame, .. }) = &mut entry.body {
                        frame.evidence = self.evidence.remove(&entry.stream);
                    }
                    return Ok(Some(entry));
                }
                Found::Entry(_) | Found::Header(_) => {}
                Found::End { is_closed } => {
                    self.is_unclosed = !is_closed;
                    if !is_closed || !self.open_next_part()? {
                        return Ok(None);
                    }
                }
            }
        }
    }

    fn open_next_part(&mut self) -> Result<bool> {
        let number = self.header.part.saturating_add(1);
        let path = self.files.later_part(number);
        let is_there = path.exists();
        let Some((part, header)) = is_there.then(|| Part::open(&path)).transpose()?.flatten()
        else {
            if self.files.later_part(number.saturating_add(1)).exists() {
                return Err(damaged("this part is missing, or empty").in_file(&path));
            }
            // A disk that fills as a part is begun leaves it with no header.
            self.is_unclosed = is_there;
            return Ok(false);
        };
        // The file may be left from an older recording of the same name.
        let is_ours = header.id == self.header.id && header.part == number;
        if is_ours {
            (self.part, self.header.part) = (part, number);
        }
        Ok(is_ours)
    }
}

impl Part {
    /// Gives `None` if the file is cut off before the end of its header.
    fn open(path: &Path) -> Result<Option<(Self, Header)>> {
        let open = || {
            let options = LinearReaderOptions::default()
                .with_prevalidate_chunk_crcs(true)
                .with_record_length_limit(MAX_RECORD_BYTES);
            let mut part = Self {
                path: path.to_owned(),
                file: BufReader::new(File::open(path).map_err(Error::unreadable)?),
                records: LinearReader::new_with_options(options),
                topics: HashMap::new(),
            };
            match part.next()? {
                Found::Header(header) => Ok(Some((part, header))),
                Found::End { is_closed: false } => Ok(None),
                _ => Err(not_a_recording()),
            }
        };
        open().map_err(|error: Error| error.in_file(path))
    }

    fn next(&mut self) -> Result<Found> {
        loop {
            match self.records.next_event() {
                None => return Ok(Found::End { is_closed: true }),
                Some(Err(McapError::UnexpectedEof)) => return Ok(Found::End { is_closed: false }),
                Some(Err(McapError::BadMagic | McapError::UnsupportedCompression(_))) => {
                    return Err(not_a_recording());
                }
                Some(Err(error)) => return Err(damaged(format!("it is damaged: {error}"))),
                Some(Ok(LinearReadEvent::ReadRequest(bytes))) => {
                    let buffer = self.records.insert(bytes.min(1 << 20));
                    let read = self.file.read(buffer).map_err(Error::unreadable)?;
                    self.records.notify_read(read);
                }
                Some(Ok(LinearReadEvent::Record { opcode, data })) => {
                    let record = mcap::parse_record(opcode, data);
                    let record =
                        record.map_err(|error| damaged(format!("it is damaged: {error}")))?;
                    if let Some(found) = interpret(record, &mut self.topics)? {
                        return Ok(found);
                    }
                }
            }
        }
    }
}

fn interpret(record: Record, topics: &mut HashMap<u16, Topic>) -> Result<Option<Found>> {
    match record {
        Record::Metadata(found) => found
            .metadata
            .get(HEADER_KEY)
            .map(|json| Header::parse(json).map(Found::Header))
            .transpose(),
        Record::Channel(channel) => {
            topics.extend(Topic::parse(&channel.topic).map(|topic| (channel.id, topic)));
            Ok(None)
        }
        Record::Message { header, data } => {
            let Some(&topic) = topics.get(&header.channel_id) else { return Ok(None) };
            let unreadable = || damaged(format!("a message on {} is damaged", topic.name()));
            decode(topic, &data, header.log_time).ok_or_else(unreadable).map(Some)
        }
        _ => Ok(None),
    }
}

fn decode(topic: Topic, data: &[u8], at_ns: u64) -> Option<Found> {
    #[derive(Deserialize)]
    struct Predicted {
        seq: u64,
        #[serde(default)]
        latency_ms: f64,
    }
    let (stream, body) = match topic {
        Topic::Evidence(stream) => {
            let TimedEvidence { evidence, .. } = serde_json::from_slice(data).ok()?;
            return Some(Found::Evidence { stream, evidence });
        }
        Topic::Features(stream) => {
            let (frame, seq) = decode_frame(data)?;
            (stream, Body::Logged(Logged::Frame { frame, seq }))
        }
        Topic::Notices(stream) => {
            (stream, Body::Logged(Logged::Notice(serde_json::from_slice(data).ok()?)))
        }
        Topic::Predictions(stream) => {
            let Predicted { seq, latency_ms } = serde_json::from_slice(data).ok()?;
            (stream, Body::Predicted { seq, latency_ms })
        }
        Topic::Events | Topic::Image(_) => return None,
    };
    Some(Found::Entry(Entry { stream, at_ns, body }))
}

fn not_a_recording() -> Error {
    Error::new(
        "it is not a Forelook recording, or is cut off at its start",
        "Give a file that `--record` wrote",
    )
}
