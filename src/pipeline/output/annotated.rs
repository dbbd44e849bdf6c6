//! This output writes a stream's video with its predictions drawn beside it. Pictures arrive before
//! their predictions, so each waits here until its step's prediction has come.

use std::collections::VecDeque;
use std::path::Path;

use image::imageops;

use super::overlay::{self, Area, Caption};
use super::{Note, Output, Strip, Subscription, View};
use crate::dataset::Truth;
use crate::files::atomic::Replacement;
use crate::picture::Picture;
use crate::pipeline::record::{Event, Happening, Notice, PredictionRecord, Record, StreamId};
use crate::video::gst::{SvgRenderer, VideoWriter};
use crate::{Error, Result, files, picture};

/// A picture waits for its step's prediction, but not for ever.
const MAX_WAITING_PICTURES: usize = 96;

/// A hole this much longer than a step is shown as one.
const OUTAGE_S: f64 = 0.5;

pub struct AnnotatedVideo {
    stream: usize,
    file: Option<Replacement>,
    writer: VideoWriter,
    renderer: SvgRenderer,
    caption: Caption,
    strip: Strip<Picture>,
    /// The pictures that are not written yet, each with the time of the newest step up to it.
    pictures: VecDeque<(f64, View)>,
    newest_step_s: f64,
    written_s: Option<f64>,
    /// The predictions that are not shown yet, each with the fault that was in force.
    predictions: VecDeque<(PredictionRecord, Option<String>)>,
    fault: Option<String>,
    /// The drawing of everything but the video itself. It changes only with the prediction.
    canvas: Option<Picture>,
}

impl AnnotatedVideo {
    pub fn new(
        stream: usize,
        path: &Path,
        source: &str,
        step_s: f64,
        truth: Option<Truth>,
    ) -> Result<Self> {
        if !files::has_extension(path, &["webm"]) {
            let error = Error::new("an annotated video is WebM", "End its name with .webm");
            return Err(error.in_file(path).into_usage());
        }
        let file = Replacement::of(path)?;
        Ok(Self {
            stream,
            writer: VideoWriter::drafting(file.path(), path)?,
            file: Some(file),
            renderer: SvgRenderer::new()?,
            caption: Caption { source: source.to_owned(), truth, prediction: None, fault: None },
            strip: Strip::new(step_s),
            pictures: VecDeque::new(),
            newest_step_s: f64::MIN,
            written_s: None,
            predictions: VecDeque::new(),
            fault: None,
            canvas: None,
        })
    }

    fn write_next(&mut self) -> Result<()> {
        let Some((step_s, view)) = self.pictures.pop_front() else { return Ok(()) };
        if let Some(last_s) = self
            .written_s
            .replace(view.t_s)
            .filter(|last_s| view.t_s > last_s + OUTAGE_S + self.strip.step_s)
        {
            // A player holds the last frame through a hole, and its prediction would pass for current.
            (self.caption.prediction, self.caption.fault, self.canvas) = Default::default();
            let blank = self.draw_canvas()?;
            self.writer.write(&blank, last_s + self.strip.step_s)?;
        }
        if let Some(step_s) = view.step_s {
            self.strip.push(step_s, fitted(&view.picture, overlay::thumbnail(0))?);
        }
        while self.predictions.front().is_some_and(|(next, _)| next.t_s <= step_s + 1e-6) {
            let (prediction, fault) = self.predictions.pop_front().unzip();
            (self.caption.prediction, self.caption.fault, self.canvas) =
                (prediction, fault.flatten(), None);
        }
        let mut canvas = self.canvas.take().map_or_else(|| self.draw_canvas(), Ok)?;
        paste(&mut canvas, &fitted(&view.picture, overlay::VIDEO)?, overlay::VIDEO);
        self.writer.write(self.canvas.insert(canvas), view.t_s)
    }

    fn draw_canvas(&mut self) -> Result<Picture> {
        let mut canvas = self.renderer.render(self.caption.svg())?;
        let thumbnails = self
            .caption
            .prediction
            .iter()
            .flat_map(|shown| self.strip.window(shown.t_s, shown.padded));
        for (position, thumbnail) in thumbnails.enumerate() {
            thumbnail
                .inspect(|thumbnail| paste(&mut canvas, thumbnail, overlay::thumbnail(position)));
        }
        Ok(canvas)
    }

    fn is_next_due(&self) -> bool {
        let newest = self
            .predictions
            .back()
            .map(|(prediction, _)| prediction)
            .or(self.caption.prediction.as_ref());
        let is_predicted = |step_s: f64| newest.is_some_and(|newest| step_s <= newest.t_s + 1e-6);
        self.pictures.len() > MAX_WAITING_PICTURES
            || self.pictures.front().is_some_and(|(step_s, _)| is_predicted(*step_s))
    }
}

impl Output for AnnotatedVideo {
    fn name(&self) -> &'static str {
        "annotation"
    }

    fn subscription(&self) -> Subscription {
        Subscription::Video(self.stream)
    }

    fn take(&mut self, note: Note) -> Result<()> {
        let own = StreamId(self.stream);
        match note {
            Note::View(view) => {
                self.newest_step_s = view.step_s.unwrap_or(self.newest_step_s);
                self.pictures.push_back((self.newest_step_s, view));
            }
            Note::Record(Record::Prediction(prediction)) if prediction.stream == own => {
                // A replay's video may end before its predictions do.
                self.predictions
                    .drain(..self.predictions.len().saturating_sub(MAX_WAITING_PICTURES));
                self.predictions.push_back((prediction, self.fault.clone()));
            }
            Note::Record(Record::Event(Event {
                stream,
                happening: Happening::Notice(notice),
                ..
            })) if stream == Some(own) => match notice {
                Notice::FaultStarted { fault } => self.fault = Some(fault.to_string()),
                Notice::FaultEnded => self.fault = None,
                _ => {}
            },
            _ => {}
        }
        while self.is_next_due() {
            self.write_next()?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        while !self.pictures.is_empty() {
            self.write_next()?;
        }
        self.writer.finish()?;
        // With no picture, an older video is better than an empty file.
        self.file.take().filter(|_| self.canvas.is_some()).map_or(Ok(()), Replacement::complete)
    }
}

fn fitted(picture: &Picture, area: Area) -> Result<Picture> {
    let (width, height) = picture::size_within(picture, area.width, area.height);
    picture::resize(picture, width, height)
}

/// Pastes `picture` in the middle of `area`.
fn paste(canvas: &mut Picture, picture: &Picture, area: Area) {
    let x = area.x + (area.width - picture.width()) / 2;
    let y = area.y + (area.height - picture.height()) / 2;
    imageops::replace(canvas, picture, x.into(), y.into());
}
