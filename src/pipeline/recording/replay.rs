//! Playing a recording back, with its own timing, drops and gaps.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::format::{Header, RecordedStream};
use super::reader::{Body, Entry, Reader};
use crate::Result;
use crate::encoder::Precision;
use crate::model::Model;
use crate::pipeline::feed::{Captured, Fed, Feed, no_frames, report_failure};
use crate::pipeline::output::Logged;
use crate::pipeline::source::{Pacer, Speed};
use crate::pipeline::{Context, MAX_STREAMS};
use crate::video::{Capture, CaptureSettings, Location, Polled, Shot};

/// WebM keeps times to the millisecond.
const VIDEO_TIME_ERROR_S: f64 = 1.5e-3;

/// Pictures go on a little past the last step, or stop short of it if some were lost.
const VIDEO_END_SLACK_S: f64 = 2.0;

/// One stream of a recording.
pub struct Replay {
    pub recorded: RecordedStream,
    pub video: Option<PathBuf>,
    path: PathBuf,
    stream: usize,
    /// When the first frame of any stream arrived.
    origin_ns: u64,
    /// The windows that gave a prediction, in rising order.
    predicted: Vec<u64>,
}

/// Reads it through once, to learn which windows gave predictions.
pub fn open(path: &Path, model: &Model, precision: Precision) -> Result<Vec<Replay>> {
    let mut reader = Reader::open(path)?;
    let header = reader.header.clone();
    check(&header, model).map_err(|error| error.in_file(path))?;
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
    let (mut predicted, mut origin_ns) = (vec![Vec::new(); header.streams.len()], None);
    // Damage is reported by each stream when it gets there, after all that came before.
    while let Ok(Some(Entry { stream, at_ns, body })) = reader.next_entry() {
        match body {
            Body::Predicted { seq } => predicted[stream].push(seq),
            Body::Logged(Logged::Frame { .. }) => _ = origin_ns.get_or_insert(at_ns),
            Body::Logged(Logged::Notice(_)) => {}
        }
    }
    if reader.is_unclosed {
        tracing::warn!("{}: it was not closed, so it plays up to its last flush.", path.display());
    }

    let streams = header.streams.len();
    let replay = |(stream, (recorded, predicted)): (usize, (RecordedStream, Vec<u64>))| {
        let video =
            recorded.has_video.then(|| reader.files.video(stream, streams)).filter(|video| {
                let is_there = video.exists();
                if !is_there {
                    tracing::warn!("{} is gone, so the replay has no pictures.", video.display());
                }
                is_there
            });
        let origin_ns = origin_ns.unwrap_or(u64::MAX);
        Replay { recorded, video, path: path.to_owned(), stream, origin_ns, predicted }
    };
    Ok(header.streams.into_iter().zip(predicted).enumerate().map(replay).collect())
}

fn check(header: &Header, model: &Model) -> Result<()> {
    if !(1..=MAX_STREAMS).contains(&header.streams.len()) {
        return Err(super::format::damaged(format!("it claims {} streams", header.streams.len())));
    }
    model.require_extractor(header.extractor.as_ref())?;
    model.require_width(header.dim)?;
    let mut steps_s = header.streams.iter().filter_map(|stream| stream.sampled_step_s);
    steps_s.try_for_each(|step_s| model.require_rate(step_s.recip()))
}

impl Replay {
    pub fn run(self, context: &Context, speed: Speed, feed: &Feed) {
        report_failure(feed, || self.play(context, speed, feed));
    }

    fn play(&self, context: &Context, speed: Speed, feed: &Feed) -> Result<()> {
        let mut reader = Reader::open(&self.path)?;
        let video = self.video.as_ref().filter(|_| context.outputs.want_pictures(context.stream));
        let mut reel = video.and_then(|path| Reel::open(path, context));
        let mut clock = Clock { pacer: Pacer::new(speed), played_s: 0.0 };
        clock.wait(0.0, context);

        let mut last_frame = None;
        while let Some(Entry { stream, at_ns, body }) = reader.next_entry()? {
            let Body::Logged(logged) = body else { continue };
            if stream != self.stream {
                continue;
            }
            let at_s = at_ns.saturating_sub(self.origin_ns) as f64 / 1e9;
            if let (Logged::Frame { frame, .. }, Some(reel)) = (&logged, &mut reel) {
                reel.play(Some(frame.t_s), at_s - frame.t_s, &mut clock, context)?;
            }
            let Some(due) = clock.wait(at_s, context) else { return Ok(()) };
            let fed = match logged {
                Logged::Notice(notice) => Fed::Notice(notice),
                Logged::Frame { frame, seq } => {
                    last_frame = Some((frame.t_s, at_s));
                    let is_withheld =
                        seq.is_some_and(|seq| self.predicted.binary_search(&seq).is_err());
                    Fed::Frame(Captured { is_withheld, ..Captured::new(frame, due) })
                }
            };
            if feed.send(Ok(fed)).is_err() {
                return Ok(());
            }
        }
        let (t_s, at_s) = last_frame.ok_or_else(|| no_frames().at(&context.name))?;
        let Some(reel) = reel.as_mut().filter(|_| !reader.is_unclosed) else { return Ok(()) };
        let slack_s = self.recorded.sampled_step_s.unwrap_or(0.0) + VIDEO_END_SLACK_S;
        match reel.capture.length_s().filter(|length_s| (length_s - t_s).abs() > slack_s) {
            Some(length_s) => {
                let video = reel.path.display();
                let warning = format!(
                    "{video} is {length_s:.1} s long and the recording {t_s:.1} s, so it may be another video."
                );
                context.ledger.record_warning(warning);
                Ok(())
            }
            None => reel.play(None, at_s - t_s, &mut clock, context),
        }
    }
}

struct Clock {
    pacer: Pacer,
    played_s: f64,
}

impl Clock {
    /// Sleeps until `at_s` of the recording is due, and says when that was. `None` after a stop.
    fn wait(&mut self, at_s: f64, context: &Context) -> Option<Instant> {
        self.played_s = self.played_s.max(at_s);
        let due = self.pacer.due(self.played_s, Instant::now());
        context.stop.sleep_until(due).then_some(due)
    }
}

/// The video that was kept beside the recording. It is only shown: the features are recorded.
struct Reel {
    path: PathBuf,
    capture: Box<dyn Capture>,
    next: Option<Shot>,
}

impl Reel {
    fn open(path: &Path, context: &Context) -> Option<Self> {
        let capture = Location::File(path.to_owned()).open(CaptureSettings::default());
        let mut reel =
            Self { path: path.to_owned(), capture: or_warn(capture, path, context)?, next: None };
        reel.next = reel.read(context);
        Some(reel)
    }

    fn read(&mut self, context: &Context) -> Option<Shot> {
        loop {
            match or_warn(self.capture.poll(), &self.path, context)? {
                Polled::Shot(shot) => return Some(shot),
                Polled::End => return None,
                Polled::Nothing | Polled::Incident(_) => {}
            }
        }
    }

    /// Shows the pictures up to the step at `step_s`, or with no step all that are left.
    /// `offset_s` takes a stream time to the recording's.
    fn play(
        &mut self,
        step_s: Option<f64>,
        offset_s: f64,
        clock: &mut Clock,
        context: &Context,
    ) -> Result<()> {
        let is_due =
            |shot: &Shot| step_s.is_none_or(|step_s| shot.t_s <= step_s + VIDEO_TIME_ERROR_S);
        while let Some(shot) = self.next.take_if(|shot| is_due(shot)) {
            self.next = self.read(context);
            let step_s = step_s.filter(|_| !self.next.as_ref().is_some_and(is_due));
            if clock.wait(shot.t_s + offset_s, context).is_none() {
                break;
            }
            if step_s.is_some() || context.is_watched() {
                context.show(&Arc::new((shot.develop)()?), shot.t_s, step_s)?;
            }
        }
        Ok(())
    }
}

/// A video that a kill or a full disk has ruined must not cost the predictions.
fn or_warn<T>(result: Result<T>, video: &Path, context: &Context) -> Option<T> {
    let warn = |error: &crate::Error| {
        let warning =
            format!("{}: {}, so the replay lacks pictures.", video.display(), error.cause());
        context.ledger.record_warning(warning);
    };
    result.inspect_err(warn).ok()
}
