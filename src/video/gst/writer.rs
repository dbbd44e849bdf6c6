//! This module writes pictures as a WebM video, each at its own time. It is used for takes, for the
//! video beside a recording and for annotated videos.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gstreamer as gst;
use gstreamer::prelude::*;
use gstreamer_app::AppSrc;

use super::{Running, inputs, launch, pixels};
use crate::picture::Picture;
use crate::{Result, picture};

/// This encodes VP8 in real time at a near-constant quality. Nothing is held back, so a killed run
/// loses little. A seek decodes from the last key frame, so those are frequent.
const PIPELINE: &str = "appsrc name=in format=time ! videoconvert ! video/x-raw,format=I420 \
    ! vp8enc deadline=1 cpu-used=12 lag-in-frames=0 target-bitrate=4000000 min-quantizer=8 \
    max-quantizer=24 keyframe-max-dist=30 ! webmmux ! filesink name=out buffer-mode=unbuffered \
    sync=false async=false";
const MAX_WAITING_BYTES: u64 = 8 << 20;
const STUCK_AFTER: Duration = Duration::from_secs(30);

pub struct VideoWriter {
    path: PathBuf,
    running: Running,
    source: AppSrc,
    /// The first picture sets the size. Others are fitted into it, as after a phone is turned.
    size: Option<(u32, u32)>,
    latest_s: f64,
}

impl VideoWriter {
    /// Checks that there is an encoder. The file is opened with the first picture.
    pub fn new(path: &Path) -> Result<Self> {
        let running = launch(PIPELINE)?;
        let location = inputs::path_text(path).map_err(|error| error.in_file(path))?;
        running.element::<gst::Element>("out")?.set_property("location", location);
        let source = running.element("in")?;
        Ok(Self { path: path.to_owned(), running, source, size: None, latest_s: f64::MIN })
    }

    /// Writes to `draft`, which will become `path`, the name that errors give.
    pub fn drafting(draft: &Path, path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), ..Self::new(draft)? })
    }

    /// Waits while the encoder is behind. A picture no later than the last is left out.
    pub fn write(&mut self, picture: &Picture, t_s: f64) -> Result<()> {
        // WebM keeps times to the millisecond.
        if t_s < self.latest_s + 1e-3 {
            return Ok(());
        }
        self.latest_s = t_s;
        let (width, height) = match self.size {
            Some(size) => size,
            None => self.begin(picture.dimensions())?,
        };
        let picture = match picture.dimensions() == (width, height) {
            true => Cow::Borrowed(picture),
            false => Cow::Owned(picture::fitted(picture, width, height)?),
        };
        self.wait_until(|| self.source.current_level_bytes() < MAX_WAITING_BYTES)?;
        let pushed = self.source.push_buffer(pixels::to_buffer(&picture, t_s.max(0.0))?);
        pushed.map(drop).map_err(|_| self.failure("the encoder stopped"))
    }

    /// Writes the index that players seek by.
    pub fn finish(&mut self) -> Result<()> {
        if self.size.is_none() {
            return Ok(());
        }
        self.source.end_of_stream().map_err(|_| self.failure("the encoder stopped"))?;
        self.wait_until(|| self.running.bus_watch.has_ended())
    }

    fn begin(&mut self, (width, height): (u32, u32)) -> Result<(u32, u32)> {
        self.source.set_caps(Some(&pixels::rgb_caps(width, height)?));
        self.running.enter(gst::State::Playing).map_err(|_| self.failure("it would not start"))?;
        Ok(*self.size.insert((width, height)))
    }

    /// Polls, since a blocking push would never return from a pipeline that has failed.
    fn wait_until(&self, is_done: impl Fn() -> bool) -> Result<()> {
        let started = Instant::now();
        while self.running.bus_watch.failure().is_none() && started.elapsed() < STUCK_AFTER {
            if is_done() {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Err(self.failure("the encoder is stuck"))
    }

    fn failure(&self, symptom: &str) -> crate::Error {
        self.running.bus_watch.explain(symptom).error.in_file(&self.path)
    }
}
