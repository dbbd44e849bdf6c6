//! Everything that calls GStreamer.

mod clock_watch;
mod failure;
mod inputs;
mod pixels;
mod reconnect;
mod session;
mod survey;
mod svg;
#[cfg(test)]
mod tests;
mod track;
mod writer;

use gstreamer as gst;
use gstreamer::prelude::*;

pub use survey::survey;
pub use svg::SvgRenderer;
pub use writer::VideoWriter;

use self::failure::{Failure, Findings};
use self::reconnect::Reconnecting;
use super::{Capture, CaptureSettings, Location, Timing};
use crate::{Error, Result};

pub fn open(location: &Location, settings: CaptureSettings) -> Result<Box<dyn Capture>> {
    let session = reconnect::first_session(location, settings.reconnect_for)?;
    Ok(match session.timing() {
        Timing::Stored => Box::new(session),
        _ => Box::new(Reconnecting::new(location.clone(), session, settings.reconnect_for)),
    })
}

fn start() -> Result<()> {
    gst::init().map_err(|error| {
        Error::new(format!("GStreamer cannot start: {error}"), "Run `forelook doctor`")
    })
}

/// Builds one of our own pipelines. Users' text goes in through properties, never through here.
fn launch(description: &str) -> Result<Running> {
    start()?;
    Running::new(inputs::parse(description)?)
}

/// A pipeline that is watched for failure, and stopped when dropped.
struct Running {
    pipeline: gst::Pipeline,
    findings: Findings,
}

impl Running {
    fn new(pipeline: gst::Pipeline) -> Result<Self> {
        Ok(Self { findings: Findings::watch(&pipeline)?, pipeline })
    }

    fn element<T: IsA<gst::Element>>(&self, name: &str) -> Result<T> {
        let found = self.pipeline.by_name(name).and_then(|element| element.downcast().ok());
        found.ok_or_else(|| Error::bug(format!("the pipeline has no `{name}`")))
    }

    fn enter(&self, state: gst::State) -> Result<gst::StateChangeSuccess, Failure> {
        self.pipeline.set_state(state).map_err(|_| self.findings.explain("it would not start"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.pipeline.set_state(gst::State::Null);
    }
}

#[doc(hidden)]
impl From<gst::glib::BoolError> for Error {
    fn from(error: gst::glib::BoolError) -> Self {
        Self::new(format!("GStreamer failed: {error}"), "Run `forelook doctor`")
    }
}
