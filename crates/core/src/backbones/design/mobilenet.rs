//! This reads the layers of MobileNetV4's small convolutional model, at any width, up to its head.
//! Its tensors have the names that `timm` gives them.

use forelook_kernels::Filter;

use super::Layer;
use super::tensors::Tensors;
use crate::Result;

/// The first block of each stage halves the size, but for the last stage.
const STAGE_STRIDES: [usize; 5] = [2, 2, 2, 2, 1];

pub fn layers(tensors: &mut Tensors) -> Result<Vec<Layer<Filter>>> {
    let channels = &mut 3;
    let stem = tensors.convolution(["conv_stem", "bn1"], 2, channels)?;
    let mut layers = vec![Layer::Convolution(stem)];
    for (stage, first_stride) in STAGE_STRIDES.into_iter().enumerate() {
        for index in 0.. {
            let name = format!("blocks.{stage}.{index}");
            let stride = if index == 0 { first_stride } else { 1 };
            if tensors.has(&format!("{name}.pw_exp.conv.weight")) {
                layers.extend(inverted_bottleneck(tensors, &name, stride, channels)?);
            } else if index == 0 || tensors.has(&format!("{name}.conv.weight")) {
                let [conv, norm] = ["conv", "bn1"].map(|part| format!("{name}.{part}"));
                layers.push(Layer::Convolution(tensors.convolution(
                    [&conv, &norm],
                    stride,
                    channels,
                )?));
            } else {
                break;
            }
        }
    }
    Ok(layers)
}

/// The block widens the channels and narrows them again, with a depthwise filter before each or not.
fn inverted_bottleneck(
    tensors: &mut Tensors,
    name: &str,
    stride: usize,
    channels: &mut usize,
) -> Result<Vec<Layer<Filter>>> {
    let taken = *channels;
    let [has_start, has_middle] =
        ["dw_start", "dw_mid"].map(|part| tensors.has(&format!("{name}.{part}.conv.weight")));
    let mut read = |part: &str, stride| {
        let [conv, norm] = ["conv", "bn"].map(|kind| format!("{name}.{part}.{kind}"));
        match part.starts_with("dw") {
            true => tensors.depthwise([&conv, &norm], stride, *channels),
            false => tensors.convolution([&conv, &norm], stride, channels),
        }
    };
    let mut front = Vec::new();
    // The last depthwise filter takes the stride.
    if has_start {
        front.push(Layer::WithoutRelu(read("dw_start", if has_middle { 1 } else { stride })?));
    }
    front.push(Layer::Convolution(read("pw_exp", 1)?));
    if has_middle {
        front.push(Layer::Convolution(read("dw_mid", stride)?));
    }
    let last = read("pw_proj", 1)?;
    if stride == 1 && *channels == taken {
        return Ok(vec![Layer::Residual { front, shortcut: None, last, has_relu: false }]);
    }
    front.push(Layer::WithoutRelu(last));
    Ok(front)
}
