//! The thumbnail is a backbone with no weights. Its features are the picture itself, scaled very
//! small.

use super::Network;
use crate::Result;
use crate::picture::{FrameSize, Preprocessing};

pub const PREPROCESSING: Preprocessing = Preprocessing {
    size: FrameSize { width: 20, height: 12 },
    std: [32.0; 3],
    ..Preprocessing::IMAGENET
};

struct Thumbnail(FrameSize);

pub fn network(size: FrameSize) -> Box<dyn Network> {
    Box::new(Thumbnail(size))
}

impl Network for Thumbnail {
    /// Each channel loses its mean, so the room's light matters less and a blank frame is zero.
    fn forward(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        let pixels = (self.0.width * self.0.height) as usize;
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
