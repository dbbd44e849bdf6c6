//! Stands in for `gst` in a build without GStreamer, so that callers need no feature gates.

use std::path::Path;

use super::{Capture, CaptureSettings, Location, Picture, Survey};
use crate::{Error, Result};

pub fn open(_location: &Location, _settings: CaptureSettings) -> Result<Box<dyn Capture>> {
    Err(absent())
}

pub fn survey() -> Result<Survey> {
    Err(absent())
}

pub enum VideoWriter {}

impl VideoWriter {
    pub fn new(_path: &Path) -> Result<Self> {
        Err(absent())
    }

    pub fn drafting(_draft: &Path, _path: &Path) -> Result<Self> {
        Err(absent())
    }

    pub fn write(&mut self, _picture: &Picture, _t_s: f64) -> Result<()> {
        match *self {}
    }

    pub fn finish(&mut self) -> Result<()> {
        match *self {}
    }
}

pub enum SvgRenderer {}

impl SvgRenderer {
    pub fn new() -> Result<Self> {
        Err(absent())
    }

    pub fn render(&mut self, _svg: String) -> Result<Picture> {
        match *self {}
    }
}

pub fn absent() -> Error {
    let cause = "video needs GStreamer, and this build has no `video` feature";
    Error::new(cause, "Build with the default features: `make build`")
}
