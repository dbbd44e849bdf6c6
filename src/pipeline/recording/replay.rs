//! A replay plays one stream of a recording back into the pipeline. It keeps the recorded run's
//! timing and gaps, and skips the predictions that the run skipped.

use std::path::{Path, PathBuf};

use forelook_core::{Model, Precision};

use super::demuxer::{Demuxer, EntryReceiver};
use super::format::RecordedStream;
use super::reader::{Body, Entry, Reader};
use super::replay_video::{ReplayPacer, ReplayVideo};
use crate::pipeline::Context;
use crate::pipeline::feed::{Captured, Feed, FeedItem, no_frames, report_failure};
use crate::pipeline::output::Logged;
use crate::pipeline::source::Speed;
use crate::{Error, Result};

/// Pictures go on a little past the last step, or stop short of it if some were lost.
const VIDEO_END_SLACK_S: f64 = 2.0;

/// One stream of a recording.
pub struct Replay {
    pub recorded: RecordedStream,
    pub video: Option<PathBuf>,
    /// Only the first stream has the demuxer. It must run for any stream to play.
    pub demuxer: Option<Demuxer>,
    receiver: EntryReceiver,
    index: StreamIndex,
    /// When the first frame of any stream arrived.
    origin_ns: u64,
    /// Whether the recording was closed, or why it could be read no further.
    ending: Result<bool>,
}

/// What a first pass over the recording found for one stream.
#[derive(Clone, Default)]
struct StreamIndex {
    /// The number of frames and notices.
    entries: usize,
    /// The windows that gave a prediction, in rising order.
    predicted: Vec<u64>,
}

/// Opens a replay of each stream. It reads the recording through once, to learn which windows gave
/// predictions.
pub fn open(path: &Path, model: &Model, precision: Precision) -> Result<Vec<Replay>> {
    let mut reader = Reader::open(path)?;
    let header = reader.header.clone();
    header.check(model).map_err(|error| error.in_file(path))?;
    if header.precision != precision {
        let (path, recorded) = (path.display(), header.precision);
        tracing::warn!(
            "{path}: its predictions may differ in {precision}. Use --precision {recorded} for the recorded ones."
        );
    }
    if header.part > 1 {
        let lacking =
            if model.memory.is_some() { "the memory lacks" } else { "its first windows lack" };
        tracing::warn!(
            "{}: it is part {}, so {lacking} the frames before it. Replay the first part to have them.",
            path.display(),
            header.part
        );
    }
    let streams = header.streams.len();
    let (mut indexes, mut origin_ns) = (vec![StreamIndex::default(); streams], None);
    // Damage is reported by each stream when it gets there, after all that came before.
    let ending = loop {
        let Entry { stream, at_ns, body } = match reader.next_entry() {
            Ok(Some(entry)) => entry,
            ended => break ended.map(|_| !reader.is_unclosed),
        };
        match body {
            Body::Predicted { seq, .. } => indexes[stream].predicted.push(seq),
            Body::Logged(logged) => {
                indexes[stream].entries += 1;
                origin_ns = origin_ns.or(matches!(logged, Logged::Frame { .. }).then_some(at_ns));
            }
        }
    };
    if reader.is_unclosed {
        tracing::warn!("{}: it was not closed, so it plays up to its last flush.", path.display());
    }

    let (demuxer, receivers) =
        Demuxer::new(path, streams, indexes.iter().map(|index| index.entries).sum());
    let mut demuxer = Some(demuxer);
    let replay = |(stream, ((recorded, index), receiver)): (
        usize,
        ((RecordedStream, StreamIndex), EntryReceiver),
    )| {
        let video =
            recorded.has_video.then(|| reader.files.video(stream, streams)).filter(|video| {
                let is_there = video.exists();
                if !is_there {
                    tracing::warn!("{} is gone, so the replay has no pictures.", video.display());
                }
                is_there
            });
        let origin_ns = origin_ns.unwrap_or(u64::MAX);
        let (demuxer, ending) = (demuxer.take(), ending.clone());
        Replay { recorded, video, demuxer, receiver, index, origin_ns, ending }
    };
    Ok(header.streams.into_iter().zip(indexes).zip(receivers).enumerate().map(replay).collect())
}

impl Replay {
    pub fn run(self, context: &Context, speed: Speed, feed: &Feed) {
        report_failure(feed, || self.play(context, speed, feed));
    }

    fn play(&self, context: &Context, speed: Speed, feed: &Feed) -> Result<()> {
        let path = self.video.as_ref().filter(|_| context.outputs.want_pictures(context.stream));
        let mut video = path.and_then(|path| ReplayVideo::open(path, context));
        let mut pacer = ReplayPacer::new(speed);
        pacer.wait(0.0, context);

        let mut last_frame = None;
        for _ in 0..self.index.entries {
            let (at_ns, logged) = self.receiver.recv().map_err(|_| {
                Error::new("it changed while it was played", "Run it again").at(&context.name)
            })?;
            let at_s = at_ns.saturating_sub(self.origin_ns) as f64 / 1e9;
            if let (Logged::Frame { frame, .. }, Some(video)) = (&logged, &mut video) {
                video.play(Some(frame.t_s), at_s - frame.t_s, &mut pacer, context)?;
            }
            let Some(due) = pacer.wait(at_s, context) else { return Ok(()) };
            let item = match logged {
                Logged::Notice(notice) => FeedItem::Notice(notice),
                Logged::Frame { frame, seq } => {
                    last_frame = Some((frame.t_s, at_s));
                    let is_withheld =
                        seq.is_some_and(|seq| self.index.predicted.binary_search(&seq).is_err());
                    FeedItem::Frame(Captured { is_withheld, ..Captured::new(frame, due) })
                }
            };
            if feed.send(Ok(item)).is_err() {
                return Ok(());
            }
        }
        let is_closed = self.ending.clone()?;
        let (t_s, at_s) = last_frame.ok_or_else(|| no_frames().at(&context.name))?;
        let Some(video) = video.as_mut().filter(|_| is_closed) else { return Ok(()) };
        let slack_s = self.recorded.sampled_step_s.unwrap_or(0.0) + VIDEO_END_SLACK_S;
        match video.capture.length_s().filter(|length_s| (length_s - t_s).abs() > slack_s) {
            Some(length_s) => {
                let path = video.path.display();
                let warning = format!(
                    "{path} is {length_s:.1} s long and the recording {t_s:.1} s, so it may be another video."
                );
                context.ledger.record_warning(warning);
                Ok(())
            }
            None => video.play(None, at_s - t_s, &mut pacer, context),
        }
    }
}
