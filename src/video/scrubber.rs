//! A scrubber gives any frame of a stored video by its time, seeking or reading on as needed. Its
//! times are those that extraction sees, so a label that is placed on a frame fits the features.

use std::sync::Arc;

use super::{Capture, CaptureSettings, DecodedFrame, Location, Polled};
use crate::picture::Picture;
use crate::{Error, Result};

/// Up to this far ahead, reading on is quicker than a seek.
const READ_ON_S: f64 = 2.0;
/// This margin lets a frame's time still find that frame after it was rounded down.
const SLACK_S: f64 = 5e-4;

pub struct Scrubber {
    location: Location,
    settings: CaptureSettings,
    capture: Box<dyn Capture>,
    /// This holds the last frame that was given, and its time.
    shown: Option<(f64, Arc<Picture>)>,
    upcoming: Option<DecodedFrame>,
}

pub struct Frame {
    pub t_s: f64,
    pub picture: Arc<Picture>,
    /// The next frame's time is absent at the last frame.
    pub next_s: Option<f64>,
    pub stated_length_s: Option<f64>,
}

impl Scrubber {
    pub fn open(location: Location, settings: CaptureSettings) -> Result<Self> {
        let capture = location.open(settings)?;
        let mut scrubber = Self { location, settings, capture, shown: None, upcoming: None };
        scrubber.read().map(|()| scrubber)
    }

    /// Returns the last frame at or before `t_s`.
    pub fn at(&mut self, t_s: f64) -> Result<Frame> {
        let t_s = t_s.max(0.0) + SLACK_S;
        let is_behind = self.shown.as_ref().is_some_and(|(shown_s, _)| t_s < *shown_s);
        let is_far = self.upcoming.as_ref().is_some_and(|next| t_s > next.t_s + READ_ON_S);
        if is_behind || is_far {
            self.go_before(t_s, is_behind)?;
        }
        let mut latest = None;
        while let Some(frame) = self.upcoming.take_if(|next| next.t_s <= t_s) {
            latest = Some(frame);
            self.read()?;
        }
        if let Some(DecodedFrame { t_s, image, .. }) = latest {
            self.shown = Some((t_s, image.picture()?));
        }
        let (t_s, picture) = self
            .shown
            .clone()
            .ok_or_else(|| Error::new("it has no frames", "Check that it plays elsewhere"))?;
        let next_s = self.upcoming.as_ref().map(|next| next.t_s);
        Ok(Frame { t_s, picture, next_s, stated_length_s: self.capture.length_s() })
    }

    pub fn stated_length_s(&self) -> Option<f64> {
        self.capture.length_s()
    }

    /// Leaves an upcoming frame that is no later than `t_s`.
    fn go_before(&mut self, t_s: f64, must_rewind: bool) -> Result<()> {
        if self.capture.seek(t_s) {
            self.shown = None;
            // A file with no index may land late, or nowhere.
            if self.read().is_ok() && self.upcoming.as_ref().is_some_and(|next| next.t_s <= t_s) {
                return Ok(());
            }
        } else if !must_rewind {
            return Ok(());
        }
        Self::open(self.location.clone(), self.settings).map(|reopened| *self = reopened)
    }

    fn read(&mut self) -> Result<()> {
        self.upcoming = loop {
            match self.capture.poll()? {
                Polled::Frame(frame) => break Some(frame),
                Polled::End => break None,
                Polled::Incident(_) | Polled::Nothing => {}
            }
        };
        Ok(())
    }
}
