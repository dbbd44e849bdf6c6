//! This file stands in for `painter` in a build without the `video` feature. The labels of a take
//! are still known there, but it cannot be drawn.

use super::Take;
use crate::Result;
use crate::picture::{Picture, video_absent};

pub enum Painter {}

impl Painter {
    pub fn new(_take: Take, _width: u32, _height: u32) -> Result<Self> {
        Err(video_absent())
    }

    pub fn draw(&mut self, _t_s: f64) -> Picture {
        match *self {}
    }
}
