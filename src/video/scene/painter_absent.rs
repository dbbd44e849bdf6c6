//! Stands in for `painter` in a build without the `video` feature.

use super::Take;
use crate::Result;
use crate::video::{Picture, gst};

pub enum Painter {}

impl Painter {
    pub fn new(_take: Take, _width: u32, _height: u32) -> Result<Self> {
        Err(gst::absent())
    }

    pub fn draw(&mut self, _t_s: f64) -> Picture {
        match *self {}
    }
}
