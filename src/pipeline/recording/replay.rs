//! Playing a recording back, with its own timing, drops and gaps.

use std::path::{Path, PathBuf};

use super::dealer::{Dealer, Hand};
use super::format::{Header, RecordedStream};
use super::reader::{Body, Entry, Reader};
use super::reel::{Clock, Reel};
use crate::encoder::Precision;
use crate::model::Model;
use crate::pipeline::feed::{Captured, Fed, Feed, no_frames, report_failure};
use crate::pipeline::output::Logged;
use crate::pipeline::source::Speed;
use crate::pipeline::{Context, MAX_STREAMS};
use crate::{Error, Result};

/// Pictures go on a little past the last step, or stop short of it if some were lost.
const VIDEO_END_SLACK_S: f64 = 2.0;

/// One stream of a recording.
pub struct Replay {
    pub recorded: RecordedStream,
    pub video: Option<PathBuf>,
    /// The first stream has it. It must run for any of them to play.
    pub dealer: Option<Dealer>,
    hand: Hand,
    own: Tally,
    /// When the first frame of any stream arrived.
    origin_ns: u64,
    /// Whether the recording was closed, or why it could be read no further.
    ending: Result<bool>,
}

#[derive(Clone, Default)]
struct Tally {
    /// Frames and notices.
    entries: usize,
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
    let streams = header.streams.len();
    let (mut tallies, mut origin_ns) = (vec![Tally::default(); streams], None);
    // Damage is reported by each stream when it gets there, after all that came before.
    let ending = loop {
        let Entry { stream, at_ns, body } = match reader.next_entry() {
            Ok(Some(entry)) => entry,
            ended => break ended.map(|_| !reader.is_unclosed),
        };
        match body {
            Body::Predicted { seq } => tallies[stream].predicted.push(seq),
            Body::Logged(logged) => {
                tallies[stream].entries += 1;
                origin_ns = origin_ns.or(matches!(logged, Logged::Frame { .. }).then_some(at_ns));
            }
        }
    };
    if reader.is_unclosed {
        tracing::warn!("{}: it was not closed, so it plays up to its last flush.", path.display());
    }

    let (dealer, hands) = Dealer::new(path, streams, tallies.iter().map(|it| it.entries).sum());
    let mut dealer = Some(dealer);
    let replay = |(stream, ((recorded, own), hand)): (usize, ((RecordedStream, Tally), Hand))| {
        let video =
            recorded.has_video.then(|| reader.files.video(stream, streams)).filter(|video| {
                let is_there = video.exists();
                if !is_there {
                    tracing::warn!("{} is gone, so the replay has no pictures.", video.display());
                }
                is_there
            });
        let origin_ns = origin_ns.unwrap_or(u64::MAX);
        let (dealer, ending) = (dealer.take(), ending.clone());
        Replay { recorded, video, dealer, hand, own, origin_ns, ending }
    };
    Ok(header.streams.into_iter().zip(tallies).zip(hands).enumerate().map(replay).collect())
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
        let video = self.video.as_ref().filter(|_| context.outputs.want_pictures(context.stream));
        let mut reel = video.and_then(|path| Reel::open(path, context));
        let mut clock = Clock::new(speed);
        clock.wait(0.0, context);

        let mut last_frame = None;
        for _ in 0..self.own.entries {
            let (at_ns, logged) = self.hand.recv().map_err(|_| {
                Error::new("it changed while it was played", "Run it again").at(&context.name)
            })?;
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
                        seq.is_some_and(|seq| self.own.predicted.binary_search(&seq).is_err());
                    Fed::Frame(Captured { is_withheld, ..Captured::new(frame, due) })
                }
            };
            if feed.send(Ok(fed)).is_err() {
                return Ok(());
            }
        }
        let is_closed = self.ending.clone()?;
        let (t_s, at_s) = last_frame.ok_or_else(|| no_frames().at(&context.name))?;
        let Some(reel) = reel.as_mut().filter(|_| is_closed) else { return Ok(()) };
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
