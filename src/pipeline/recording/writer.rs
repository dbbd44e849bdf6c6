//! The recorder is the output that writes a recording. It flushes often, so that whatever ends the
//! run loses at most the last second, and it starts a new part when one grows too large.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcap::records::{MessageHeader, Metadata};
use mcap::{McapError, McapResult, WriteOptions};
use serde_json::json;

use super::format::{Files, HEADER_KEY, Header, TimedEvidence, Topic, encode_frame};
use super::schemas::{self, Schema};
use crate::files::atomic;
use crate::pipeline::output::{Logged, Note, Output, Subscription, View};
use crate::pipeline::record::Record;
use crate::{Error, Result, picture};

/// This is under a second, to leave time to wait for the next message and for the disk.
const FLUSH_EVERY: Duration = Duration::from_millis(500);
/// Pictures are for viewers, and small, since the video beside the recording has them in full.
const PICTURE_SIDE: u32 = 480;

/// These are the most that MCAP adds to a file, with its indexes and summary, for each part, topic,
/// message and flush.
const PART_OVERHEAD_BYTES: u64 = 1024;
const TOPIC_OVERHEAD_BYTES: u64 = 512;
const MESSAGE_OVERHEAD_BYTES: u64 = 80;
const FLUSH_OVERHEAD_BYTES: u64 = 160;
/// MCAP holds an index of every flush in memory until its file ends, so a part ends at this much.
/// One stream gets there in about twelve hours.
const MAX_INDEX_BYTES: usize = 32 << 20;
const INDEX_BYTES_A_FLUSH: usize = 256;
const INDEX_BYTES_A_TOPIC: usize = 32;

pub struct Recorder {
    header: Header,
    files: Files,
    max_part_bytes: Option<u64>,
    part: Part,
    /// One moment on both clocks, so that times stay steady if the wall clock is set.
    started: (Instant, Duration),
    flushed: Instant,
    has_frames: bool,
}

struct Part {
    path: PathBuf,
    writer: mcap::Writer<File>,
    file: File,
    channels: HashMap<Topic, u16>,
    bytes: u64,
    index_bytes: usize,
    has_unflushed: bool,
}

impl Recorder {
    /// Fails if the file is there, or one that this recording might grow into.
    pub fn create(path: &Path, header: Header, max_part_bytes: Option<u64>) -> Result<Self> {
        let files = Files::of(path, 1);
        atomic::check_unused(&files.later_part(2))?;
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self {
            part: Part::create(path, &header)?,
            header,
            files,
            max_part_bytes,
            started: (Instant::now(), since_epoch),
            flushed: Instant::now(),
            has_frames: false,
        })
    }

    fn write(&mut self, topic: Topic, at: Instant, data: &[u8]) -> Result<()> {
        let needed = data.len() as u64
            + MESSAGE_OVERHEAD_BYTES
            + FLUSH_OVERHEAD_BYTES
            + self.part.bytes_to_add(topic);
        let is_full = self.max_part_bytes.is_some_and(|max| self.part.bytes + needed > max)
            || self.part.index_bytes >= MAX_INDEX_BYTES;
        if is_full && !self.part.channels.is_empty() {
            self.part.close()?;
            self.header.part += 1;
            self.part = Part::create(&self.files.later_part(self.header.part), &self.header)?;
        }
        let time = self.since_epoch(at);
        self.part
            .write(topic, time.as_nanos() as u64, data)
            .map_err(|error| failed(error, &self.part.path))?;
        self.idle()
    }

    fn since_epoch(&self, at: Instant) -> Duration {
        self.started.1 + at.saturating_duration_since(self.started.0)
    }

    fn write_picture(&mut self, View { stream, picture, .. }: &View) -> Result<()> {
        let now = Instant::now();
        let time = self.since_epoch(now);
        let jpeg = picture::jpeg(&*picture::shrunk(picture, PICTURE_SIDE)?)?;
        let image = json!({
            "timestamp": {"sec": time.as_secs(), "nsec": time.subsec_nanos()},
            "frame_id": format!("stream_{stream}"),
            "data": BASE64_STANDARD.encode(jpeg),
            "format": "jpeg",
        });
        self.write_json(Topic::Image(*stream), now, &image)
    }

    fn write_json(
        &mut self,
        topic: Topic,
        at: Instant,
        value: &impl serde::Serialize,
    ) -> Result<()> {
        self.write(topic, at, &serde_json::to_vec(value).map_err(Error::bug)?)
    }
}

impl Output for Recorder {
    fn name(&self) -> &'static str {
        "recording"
    }

    fn subscription(&self) -> Subscription {
        Subscription::Log { has_pictures: self.header.streams.iter().any(|it| it.has_video) }
    }

    fn take(&mut self, note: Note) -> Result<()> {
        match note {
            Note::Logged { stream, arrived, logged: Logged::Frame { frame, seq } } => {
                self.has_frames = true;
                if let Some(evidence) = frame.evidence {
                    let timed = TimedEvidence { t_s: frame.t_s, evidence };
                    self.write_json(Topic::Evidence(stream), arrived, &timed)?;
                }
                self.write(Topic::Features(stream), arrived, &encode_frame(&frame, seq))
            }
            Note::Logged { stream, arrived, logged: Logged::Notice(notice) } => {
                self.write_json(Topic::Notices(stream), arrived, &notice)
            }
            Note::Record(Record::Prediction(prediction)) => {
                let topic = Topic::Predictions(prediction.stream.0);
                let mut message = json_of(&Record::Prediction(prediction))?;
                message.retain(|_, value| !value.is_null());
                self.write_json(topic, Instant::now(), &message)
            }
            Note::Record(record) => self.write_json(Topic::Events, Instant::now(), &record),
            Note::View(view) => self.write_picture(&view),
        }
    }

    fn idle(&mut self) -> Result<()> {
        if self.part.has_unflushed && self.flushed.elapsed() >= FLUSH_EVERY {
            self.flushed = Instant::now();
            self.part.flush().map_err(|error| failed(error, &self.part.path))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.part.close()?;
        // An empty recording has nothing to replay, and would stand in the way of the next try.
        if !self.has_frames && self.header.part == 1 {
            let _ = fs::remove_file(&self.part.path);
        }
        Ok(())
    }
}

impl Part {
    fn create(path: &Path, header: &Header) -> Result<Self> {
        atomic::check_unused(path)?;
        let json = serde_json::to_string(header).map_err(Error::bug)?;
        let create = || {
            let file = File::create_new(path)?;
            // Without seeking, each chunk reaches the file whole, with its length and checksum.
            let options = WriteOptions::new().disable_seeking(true).library("forelook");
            let mut writer = options.create(file.try_clone()?)?;
            let bytes = PART_OVERHEAD_BYTES + json.len() as u64;
            let metadata = BTreeMap::from([(HEADER_KEY.to_owned(), json)]);
            writer.write_metadata(&Metadata { name: HEADER_KEY.to_owned(), metadata })?;
            let channels = HashMap::new();
            Ok(Self {
                path: path.to_owned(),
                writer,
                file,
                channels,
                bytes,
                index_bytes: 0,
                has_unflushed: false,
            })
        };
        create().map_err(|error| failed(error, path))
    }

    fn write(&mut self, topic: Topic, log_time: u64, data: &[u8]) -> McapResult<()> {
        let channel_id = self.channels.get(&topic).copied().map_or_else(|| self.add(topic), Ok)?;
        let header = MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time };
        self.bytes += data.len() as u64 + MESSAGE_OVERHEAD_BYTES;
        self.has_unflushed = true;
        self.writer.write_to_known_channel(&header, data)
    }

    /// A topic's schema is written with its first message, and again in the file's summary.
    fn bytes_to_add(&self, topic: Topic) -> u64 {
        match self.channels.contains_key(&topic) {
            true => 0,
            false => TOPIC_OVERHEAD_BYTES + 2 * schemas::of(topic).text.len() as u64,
        }
    }

    fn add(&mut self, topic: Topic) -> McapResult<u16> {
        let Schema { name, language, text, encoding } = schemas::of(topic);
        let schema = self.writer.add_schema(name, language, text.as_bytes())?;
        let channel = self.writer.add_channel(schema, &topic.name(), encoding, &BTreeMap::new())?;
        self.bytes += self.bytes_to_add(topic);
        self.channels.insert(topic, channel);
        Ok(channel)
    }

    /// Also syncs the file, which `mcap` never does, since a wearable's battery can run out.
    fn flush(&mut self) -> McapResult<()> {
        (self.bytes, self.has_unflushed) = (self.bytes + FLUSH_OVERHEAD_BYTES, false);
        self.index_bytes += INDEX_BYTES_A_FLUSH + INDEX_BYTES_A_TOPIC * self.channels.len();
        self.writer.flush()?;
        Ok(self.file.sync_data()?)
    }

    /// Dropping the writer would finish it too, but hide any error.
    fn close(&mut self) -> Result<()> {
        let closed = self.writer.finish().and_then(|_| Ok(self.file.sync_all()?));
        closed.map_err(|error| failed(error, &self.path))
    }
}

/// It goes through text, since a direct conversion would write each float32 with a float64's digits.
fn json_of(record: &Record) -> Result<serde_json::Map<String, serde_json::Value>> {
    serde_json::to_vec(record).and_then(|text| serde_json::from_slice(&text)).map_err(Error::bug)
}

fn failed(error: McapError, path: &Path) -> Error {
    match error {
        McapError::Io(error) => Error::io("write it", &error),
        other => Error::new(format!("cannot write it: {other}"), "Check that the disk has room"),
    }
    .in_file(path)
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::{SMALL, lively_model};

    use super::*;

    #[test]
    fn a_long_recording_goes_on_in_a_new_part_before_its_index_grows_large() {
        let folder = tempfile::tempdir().unwrap();
        let header = Header::new(&lively_model(SMALL, 0), Default::default(), Vec::new());
        let mut recorder = Recorder::create(&folder.path().join("r.mcap"), header, None).unwrap();
        recorder.part.index_bytes = MAX_INDEX_BYTES - 1;
        for has_second in [false, true] {
            recorder.write(Topic::Events, Instant::now(), b"{}").unwrap();
            assert_eq!(folder.path().join("r.part002.mcap").exists(), has_second);
            recorder.part.flush().unwrap();
        }
    }
}
