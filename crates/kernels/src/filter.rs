//! A filter is the weights of a convolution. Packing one chooses the method that will compute it.

use crate::arena::{Linear, Packer};
use crate::kernel::Depthwise;
use crate::maps::Extent;
use crate::quantise::HALF_BLOCK;
use crate::{Affine, WeightFormat, winograd};

/// A square convolution, whose weights are [outputs, side, side, channels].
pub struct Filter {
    pub layer: Affine<Vec<f32>>,
    pub side: usize,
    pub stride: usize,
    pub padding: usize,
    /// Each output then reads only the channel at its own place, and has one weight a tap.
    pub is_depthwise: bool,
}

impl Filter {
    pub fn outputs(&self) -> usize {
        self.layer.bias.len()
    }

    /// The number of channels that one output reads.
    pub fn channels(&self) -> usize {
        self.layer.weight.len() / self.outputs() / self.side.pow(2)
    }

    /// Depthwise filters must be 3x3 or 5x5, with a stride of 1 or 2.
    pub fn can_be_packed(&self) -> bool {
        !self.is_depthwise || (self.channels() == 1 && Depthwise::exists(self.side, self.stride))
    }

    /// The layer that gives this filter's output, less its bias, for maps that are the same
    /// everywhere.
    fn summed_over_taps(&self) -> Affine<Vec<f32>> {
        let (channels, mut weight) = (self.channels(), vec![0.0; self.outputs() * self.channels()]);
        let outputs = self.layer.weight.chunks(self.side.pow(2) * channels);
        for (sums, taps) in weight.chunks_mut(channels).zip(outputs) {
            taps.chunks(channels).for_each(|tap| super::add(sums, tap));
        }
        Affine { weight, bias: vec![0.0; self.outputs()] }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Floats,
    /// `of_means` takes the means of the input to those of the output.
    Bytes {
        of_means: Linear,
    },
    Depthwise,
    Winograd {
        side: usize,
    },
}

pub struct PackedFilter {
    pub(crate) layer: Linear,
    pub(crate) method: Method,
    /// The number of channels that the input must have.
    pub(crate) channels: usize,
    pub(crate) side: usize,
    pub(crate) stride: usize,
    pub(crate) padding: usize,
}

impl PackedFilter {
    pub fn new<'a>(
        filter: &'a Filter,
        format: impl Into<WeightFormat>,
        packer: &mut Packer<'a>,
    ) -> Self {
        assert!(filter.can_be_packed(), "there is no such depthwise filter");
        let (format, Filter { side, stride, padding, is_depthwise, .. }) = (format.into(), filter);
        let (side, stride, padding) = (*side, *stride, *padding);
        let channels = if *is_depthwise { filter.outputs() } else { filter.channels() };
        let packed = |layer, method| Self { layer, method, channels, side, stride, padding };
        if let Some((side, format)) = winograd::suited(filter, format) {
            let weights = winograd::transformed(filter, side);
            return packed(
                packer.add_with_taps(weights, side * side, format),
                Method::Winograd { side },
            );
        }
        let (method, format) = match format {
            // Its weights are few, and rounding its inputs would cost more than its sums.
            _ if *is_depthwise => (Method::Depthwise, WeightFormat::F32),
            // A picture's three channels would be a block of mostly zeros.
            _ if channels < HALF_BLOCK / 2 => (Method::Floats, WeightFormat::F32),
            WeightFormat::Int8 => {
                let of_means = packer.add(filter.summed_over_taps(), format.of_floats());
                (Method::Bytes { of_means }, format)
            }
            _ => (Method::Floats, format),
        };
        packed(packer.add_with_taps(filter.layer.borrowed(), side * side, format), method)
    }

    /// The extent of the output, or `None` if the input is smaller than the filter.
    pub fn output(&self, input: Extent) -> Option<Extent> {
        let along =
            |size| Some(usize::checked_sub(size + 2 * self.padding, self.side)? / self.stride + 1);
        let channels = self.layer.outputs();
        Some(Extent { height: along(input.height)?, width: along(input.width)?, channels })
    }
}
