//! This reads a whole recording into memory, for `review` and `eval`, which go back and forth in it.
//! Each stream becomes a video of a dataset.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forelook_core::Model;
use forelook_core::secrets::redact;

use super::format::{Header, RecordedStream};
use super::reader::{Body, Entry, Reader};
use crate::corruption::Fault;
use crate::dataset::{Manifest, RecordedFrame, RecordedSteps, Video, stem};
use crate::pipeline::output::Logged;
use crate::pipeline::record::Notice;
use crate::{Error, Result};

/// This holds a day of one camera with the default backbone.
const MAX_BYTES: usize = 2 << 30;

pub struct Contents {
    path: PathBuf,
    header: Header,
    pub streams: Vec<StreamContents>,
    /// This says why the recording could be read no further than it was.
    pub damage: Option<Error>,
    /// Its run was killed, or its end was cut off.
    pub is_unclosed: bool,
}

pub struct StreamContents {
    /// No other stream of the recording has this name.
    pub name: String,
    /// Labels may call the stream by any of these: its source, its kept video, or the recording.
    pub aliases: Vec<String>,
    pub video: Option<PathBuf>,
    index: usize,
    frames: Arc<[RecordedFrame]>,
}

/// What has been read of one stream so far.
#[derive(Default)]
struct Reading {
    frames: Vec<RecordedFrame>,
    /// The place in `frames` of each window that has no prediction yet, by its number.
    unpredicted: HashMap<u64, usize>,
    fault: Option<Fault>,
    is_reset: bool,
}

impl Contents {
    /// A stream that got no frame is left out.
    pub fn read(path: &Path, models: &[&Model]) -> Result<Self> {
        let mut reader = Reader::open(path)?;
        let header = reader.header.clone();
        models.iter().try_for_each(|it| header.check(it)).map_err(|error| error.in_file(path))?;
        let mut readings: Vec<_> = header.streams.iter().map(|_| Reading::default()).collect();
        let mut bytes = 0;
        let damage = loop {
            match reader.next_entry() {
                Ok(Some(Entry { stream, body, .. })) => bytes += readings[stream].add(body),
                ended => break ended.err(),
            }
            if bytes > MAX_BYTES {
                let cause = format!("it has over {} GB of features", MAX_BYTES >> 30);
                let remedy =
                    "Copy a few of its parts to another folder, and give the first of those";
                return Err(Error::new(cause, remedy).in_file(path));
            }
        };
        if reader.is_unclosed {
            tracing::warn!("{}: it was not closed, so it ends at its last flush.", path.display());
        }

        // A recording of the first release may name its source with its password.
        let name = |recorded: &RecordedStream| stem(&redact(&recorded.source)).to_owned();
        let (count, sources) =
            (readings.len(), header.streams.iter().map(name).collect::<Vec<_>>());
        let stream = |(index, reading): (usize, Reading)| {
            let (recorded, video) = (&header.streams[index], reader.files.video(index, count));
            let (source, own_name) = (&sources[index], (count == 1).then_some(path));
            let is_unique = sources.iter().filter(|other| *other == source).count() == 1;
            let files = [video.as_path()].into_iter().chain(own_name);
            let files = files.map(|file| file.display().to_string());
            StreamContents {
                name: if is_unique { source.to_owned() } else { format!("{source} ({index})") },
                aliases: [recorded.source.clone()].into_iter().chain(files).collect(),
                video: recorded.has_video.then_some(video),
                index,
                frames: reading.frames.into(),
            }
        };
        let streams = readings.into_iter().enumerate().map(stream);
        let streams: Vec<_> = streams.filter(|stream| !stream.frames.is_empty()).collect();
        if streams.is_empty() {
            let empty = || Error::new("it has no frames", "Record a longer run").in_file(path);
            return Err(damage.unwrap_or_else(empty));
        }
        Ok(Self { path: path.to_owned(), header, streams, damage, is_unclosed: reader.is_unclosed })
    }

    /// Gives each stream as `model` would step through it, and a manifest that suits them all.
    pub fn videos(&self, model: &Model) -> Result<(Manifest, Vec<Video>)> {
        let starts_s = self.streams.iter().map(|stream| stream.frames[0].frame.t_s);
        let mut manifest =
            Manifest::of_videos(model.step_s().recip(), self.header.extractor.clone());
        manifest.first_frame_s = starts_s.fold(f64::INFINITY, f64::min);
        let video = |stream: &StreamContents| {
            let setup = self.header.streams[stream.index].setup;
            let steps = RecordedSteps::new(stream.frames.clone(), setup, model, &manifest);
            let steps = steps.map_err(|error| error.in_file(&self.path))?;
            Ok(Video::of_recording(stream.name.clone(), self.path.clone(), steps))
        };
        let videos = self.streams.iter().map(video).collect::<Result<_>>()?;
        Ok((manifest, videos))
    }
}

impl Reading {
    /// Gives the number of bytes that this takes.
    fn add(&mut self, body: Body) -> usize {
        match body {
            Body::Logged(Logged::Frame { frame, seq }) => {
                let bytes = size_of::<RecordedFrame>() + size_of_val(&frame.features[..]);
                self.unpredicted.extend(seq.map(|seq| (seq, self.frames.len())));
                self.frames.push(RecordedFrame {
                    frame,
                    is_skipped: seq.is_some(),
                    latency_ms: None,
                    follows_reset: std::mem::take(&mut self.is_reset),
                    fault: self.fault,
                });
                return bytes;
            }
            Body::Predicted { seq, latency_ms } => {
                if let Some(at) = self.unpredicted.remove(&seq) {
                    let frame = &mut self.frames[at];
                    (frame.is_skipped, frame.latency_ms) = (false, Some(latency_ms));
                }
            }
            Body::Logged(Logged::Notice(notice)) => match notice {
                Notice::FaultStarted { fault } => self.fault = Some(fault),
                Notice::FaultEnded => self.fault = None,
                Notice::MemoryReset => self.is_reset = true,
                Notice::TimeReversed { .. } | Notice::Capture(_) => {}
            },
        }
        0
    }
}
