//! This file stands in for `gst` in a build without GStreamer, so that callers need no feature
//! gates. Everything in it fails with an error that says how to get video.

use std::path::Path;

use super::{Capture, CaptureSettings, Location, Survey};
use crate::Result;
use crate::picture::{Picture, video_absent};

pub fn open(_location: &Location, _settings: CaptureSettings) -> Result<Box<dyn Capture>> {
    Err(video_absent())
}

pub fn survey() -> Result<Survey> {
    Err(video_absent())
}

pub enum VideoWriter {}

impl VideoWriter {
    pub fn new(_path: &Path) -> Result<Self> {
        Err(video_absent())
    }

    pub fn drafting(_draft: &Path, _path: &Path) -> Result<Self> {
        Err(video_absent())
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
        Err(video_absent())
    }

    pub fn render(&mut self, _svg: String) -> Result<Picture> {
        match *self {}
    }
}
