//! The backbones on our own kernels. They take a batch a frame at a time.

mod convnet;
mod dinov2;
mod pool;

use super::Network;
use super::design::Design;
use crate::Result;
use crate::encoder::Precision;
use crate::encoder::cpu::{Extent, Processor};
use crate::video::FrameSize;

pub fn network(
    design: &Design,
    size: FrameSize,
    processor: Processor,
    precision: Precision,
) -> Result<Box<dyn Network>> {
    Ok(match design {
        Design::ConvNet(layers) => {
            Box::new(convnet::ConvNet::new(layers, size, processor, precision)?)
        }
        Design::DinoV2(design) => {
            Box::new(dinov2::DinoV2::new(design, size, processor, precision)?)
        }
    })
}

fn extent(size: FrameSize) -> Extent {
    Extent { height: size.height as usize, width: size.width as usize, channels: 3 }
}
