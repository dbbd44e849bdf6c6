//! This takes from a picture the little that the checks read: a small view of the whole, and a few
//! rows at full size. So their cost hardly grows with the picture's size.

use fast_image_resize::{FilterType, ResizeAlg};

use super::measures::{HEIGHT, Measures, WIDTH, seams};
use super::{Evidence, Inspector};
use crate::{Pixels, Result};

/// Each pixel of the view is the mean of this many samples across and down, which tames noise.
const SAMPLES: u8 = 3;
const SEAM_ROWS: usize = 32;

/// A smaller picture has too little detail to lose, and is not judged.
pub fn is_large_enough(width: u32, height: u32) -> bool {
    width as usize >= WIDTH && height as usize >= HEIGHT
}

impl Inspector {
    /// Takes each step's picture in turn. One that is too small gives `None`.
    pub fn inspect(&mut self, t_s: f64, pixels: &Pixels) -> Result<Option<Evidence>> {
        if !is_large_enough(pixels.width(), pixels.height()) {
            return Ok(None);
        }
        let (rgb, width, height) = (pixels.to_rgb()?, pixels.width(), pixels.height());
        let sampling = ResizeAlg::SuperSampling(FilterType::Box, SAMPLES);
        let packed = Pixels::rgb(&rgb, width, height, 3 * width as usize)?;
        let view = packed.resized_by(sampling, WIDTH as u32, HEIGHT as u32)?;
        let rows = rgb.as_chunks().0.chunks(width as usize);
        let rows = rows.step_by(height as usize / SEAM_ROWS);
        Ok(Some(self.weigh(t_s, Measures::of(view.as_chunks().0), seams(rows))))
    }
}
