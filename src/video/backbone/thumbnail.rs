//! The backbone with no weights: the picture itself, very small.

use super::{Loaded, Network};
use crate::Result;
use crate::video::FrameSize;
use crate::video::preprocess::Preprocessing;

struct Thumbnail;

pub fn load() -> Loaded {
    let size = FrameSize { width: 20, height: 12 };
    let preprocessing = Preprocessing { size, std: [32.0; 3], ..Preprocessing::IMAGENET };
    Loaded { network: Box::new(Thumbnail), preprocessing, weights_crc32: None }
}

impl Network for Thumbnail {
    /// Each channel loses its mean, so the room's light matters less and a blank frame is zero.
    fn forward(&self, inputs: &[f32], size: FrameSize) -> Result<Vec<f32>> {
        let pixels = (size.width * size.height) as usize;
        let mut features = inputs.to_vec();
        for frame in features.chunks_exact_mut(3 * pixels) {
            for channel in 0..3 {
                let mean = frame[channel..].iter().step_by(3).sum::<f32>() / pixels as f32;
                frame[channel..].iter_mut().step_by(3).for_each(|value| *value -= mean);
            }
        }
        Ok(features)
    }
}
