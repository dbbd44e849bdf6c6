//! Any frame of a stored video, by its time. Times are those that extraction sees.

use std::sync::Arc;

use super::{Capture, CaptureSettings, Location, Picture, Polled, Shot};
use crate::{Error, Result};

/// Up to this far ahead, reading on is quicker than a seek.
const READ_ON_S: f64 = 2.0;
/// Keeps a time that was rounded on its own frame.
const SLACK_S: f64 = 5e-4;

pub struct Scrubber {
    location: Location,
    settings: CaptureSettings,
    capture: Box<dyn Capture>,
    /// The last frame that was given, and its time.
    shown: Option<(f64, Arc<Picture>)>,
    upcoming: Option<Shot>,
}

pub struct Frame {
    pub t_s: f64,
    pub picture: Arc<Picture>,
    /// Absent at the last frame.
    pub next_s: Option<f64>,
    pub stated_length_s: Option<f64>,
}

impl Scrubber {
    pub fn open(location: Location, settings: CaptureSettings) -> Result<Self> {
        let capture = location.open(settings)?;
        let mut scrubber = Self { location, settings, capture, shown: None, upcoming: None };
        scrubber.read().map(|()| scrubber)
    }

    /// The last frame at or before `t_s`.
    pub fn at(&mut self, t_s: f64) -> Result<Frame> {
        let t_s = t_s.max(0.0) + SLACK_S;
        let is_behind = self.shown.as_ref().is_some_and(|(shown_s, _)| t_s < *shown_s);
        let is_far = self.upcoming.as_ref().is_some_and(|next| t_s > next.t_s + READ_ON_S);
        if is_behind || is_far {
            self.go_before(t_s, is_behind)?;
        }
        let mut latest = None;
        while let Some(shot) = self.upcoming.take_if(|next| next.t_s <= t_s) {
            latest = Some(shot);
            self.read()?;
        }
        if let Some(Shot { t_s, develop, .. }) = latest {
            self.shown = Some((t_s, Arc::new(develop()?)));
        }
        let (t_s, picture) =
            self.shown.clone().ok_or_else(|| Error::new("it has no frames", "Discard it"))?;
        let next_s = self.upcoming.as_ref().map(|next| next.t_s);
        Ok(Frame { t_s, picture, next_s, stated_length_s: self.capture.length_s() })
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
                Polled::Shot(shot) => break Some(shot),
                Polled::End => break None,
                Polled::Incident(_) | Polled::Nothing => {}
            }
        };
        Ok(())
    }
}
