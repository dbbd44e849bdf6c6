//! This reads the layers of a ResNet of any depth. Its tensors have the names that `timm` and
//! torchvision give them.

use forelook_kernels::Filter;

use super::tensors::Tensors;
use super::{Layer, Pool};
use crate::Result;

const POOL: Pool = Pool { is_average: false, stride: 2, padding: 1, rounds_up: false };

pub fn layers(tensors: &mut Tensors) -> Result<Vec<Layer<Filter>>> {
    let channels = &mut 3;
    let stem = tensors.convolution(["conv1", "bn1"], 2, channels)?;
    let mut layers = vec![Layer::Convolution(stem), Layer::Pool(POOL)];
    for stage in 1..=4 {
        layers.push(block(tensors, &format!("layer{stage}.0"), stage.min(2), channels)?);
        for name in (1..).map(|index| format!("layer{stage}.{index}")) {
            if !tensors.has(&format!("{name}.conv1.weight")) {
                break;
            }
            layers.push(block(tensors, &name, 1, channels)?);
        }
    }
    Ok(layers)
}

fn block(
    tensors: &mut Tensors,
    name: &str,
    stride: usize,
    channels: &mut usize,
) -> Result<Layer<Filter>> {
    let mut passed_by = *channels;
    // The first 3x3 convolution takes the stride: in a bottleneck, that is the second.
    let is_bottleneck = tensors.has(&format!("{name}.conv3.weight"));
    let (count, strided) = if is_bottleneck { (3, 2) } else { (2, 1) };
    let mut nth = |n| {
        let stride = if n == strided { stride } else { 1 };
        tensors.convolution(
            [&format!("{name}.conv{n}"), &format!("{name}.bn{n}")],
            stride,
            channels,
        )
    };
    let front = (1..count).map(|n| nth(n).map(Layer::Convolution)).collect::<Result<_>>()?;
    let last = nth(count)?;
    let [conv, norm] = [0, 1].map(|part| format!("{name}.downsample.{part}"));
    let has_shortcut = stride > 1 || tensors.has(&format!("{conv}.weight"));
    let shortcut =
        has_shortcut.then(|| tensors.convolution([&conv, &norm], stride, &mut passed_by));
    let shortcut = shortcut.transpose()?;
    if passed_by != *channels {
        let fault = format!("gives {channels} channels, and its shortcut {passed_by}");
        return Err(tensors.fault(&format!("{name}.conv{count}.weight"), &fault));
    }
    Ok(Layer::Residual { front, shortcut, last, has_relu: true })
}
