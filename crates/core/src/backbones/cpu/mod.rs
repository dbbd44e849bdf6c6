//! This module runs the backbones on our own kernels. They take a batch one frame at a time.

mod convnet;
mod dinov2;

use forelook_kernels::{Extent, Processor, WeightFormat};

use super::Network;
use super::design::Design;
use crate::Result;
use crate::picture::{FrameSize, Preprocessing};

pub fn network(
    design: &Design,
    steps: &Preprocessing,
    processor: Processor,
    format: WeightFormat,
) -> Result<Box<dyn Network>> {
    Ok(match design {
        Design::ConvNet(layers) => {
            Box::new(convnet::ConvNet::new(layers, steps, processor, format)?)
        }
        Design::DinoV2(design) => Box::new(dinov2::DinoV2::new(design, steps, processor, format)?),
    })
}

fn extent(size: FrameSize) -> Extent {
    Extent { height: size.height as usize, width: size.width as usize, channels: 3 }
}
