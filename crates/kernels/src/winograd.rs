//! Winograd's method computes a 3x3 convolution with fewer multiplications, a patch at a time.
//!
//! A patch of 6x6 gives 4x4 outputs for a quarter of the work, but has four times the weights. So it
//! is for the narrow layers, which have many pixels. Wider ones use patches of 4x4, which give 2x2
//! outputs for 4/9 of the work. Int8 gains nothing by either, since its transforms would cost more
//! than its products.

use crate::kernel::{POINTS, Winograd};
use crate::packed::PANEL_WIDTH;
use crate::processor::Processor;
use crate::workspace::{Bands, Workspace};
use crate::{Affine, Filter, WeightFormat};

/// With fewer channels, the transforms cost more than they save.
const LEAST_CHANNELS: usize = 32;
const MOST_CHANNELS_FOR_LARGE_PATCHES: usize = 128;
/// More weights than this take longer to come from memory than the products that they save.
const MOST_WEIGHT_BYTES: usize = 9 << 20;
/// The transformed inputs of a band should leave room for weights in the second-level cache.
const BAND_BYTES: usize = 1 << 20;
const MOST_PATCHES_A_BAND: usize = 50;

/// The side of the patches that suit a filter, and the format of its weights, if any suit it.
pub fn suited(filter: &Filter, format: WeightFormat) -> Option<(usize, WeightFormat)> {
    let channels = filter.channels();
    let suits = (filter.side, filter.stride, filter.padding) == (3, 1, 1)
        && format != WeightFormat::Int8
        && channels >= LEAST_CHANNELS
        && channels.is_multiple_of(PANEL_WIDTH);
    // Large patches would magnify the rounding of f16 tenfold.
    let is_narrow = channels <= MOST_CHANNELS_FOR_LARGE_PATCHES;
    let (side, format) = if is_narrow { (6, WeightFormat::F32) } else { (4, format) };
    let weight_bytes = if format == WeightFormat::F32 { 4 } else { 2 };
    let bytes = side * side * channels * filter.outputs() * weight_bytes;
    (suits && bytes <= MOST_WEIGHT_BYTES).then_some((side, format))
}

/// The filter's weights for patches of `side`, as [outputs, side, side, channels].
pub fn transformed(filter: &Filter, side: usize) -> Affine<Vec<f32>> {
    let [a, b] = POINTS.map(f64::from);
    let points = if side == 4 { vec![0.0, 1.0, -1.0] } else { vec![0.0, a, -a, b, -b] };
    let at_point = |point: &f64| {
        let others = points.iter().filter(|other| *other != point);
        let divisor: f64 = others.map(|other| point - other).product();
        [1.0, *point, point * point].map(|power| power / divisor)
    };
    let shares: Vec<_> = points.iter().map(at_point).chain([[0.0, 0.0, 1.0]]).collect();

    let channels = filter.channels();
    let mut weight = Vec::with_capacity(filter.outputs() * side * side * channels);
    let mut sums = vec![0.0; channels];
    for taps in filter.layer.weight.chunks(9 * channels) {
        for place in 0..side * side {
            sums.fill(0.0);
            for (tap, weights) in taps.chunks(channels).enumerate() {
                let share = shares[place / side][tap / 3] * shares[place % side][tap % 3];
                sums.iter_mut().zip(weights).for_each(|(sum, it)| *sum += share * f64::from(*it));
            }
            weight.extend(sums.iter().map(|sum| *sum as f32));
        }
    }
    Affine { weight, bias: filter.layer.bias.clone() }
}

impl Processor {
    #[allow(unsafe_code)]
    pub(crate) fn convolve_in_patches(&self, winograd: &Winograd, workspace: &mut Workspace) {
        let (places, kernel) = (winograd.side.pow(2), self.kernel.0);
        let patch_bytes = places * winograd.maps.inner.channels * size_of::<f32>();
        let most = (BAND_BYTES / patch_bytes).clamp(1, MOST_PATCHES_A_BAND);
        let bands = Bands::of_rows(winograd.grid().iter().product(), most);
        self.in_bands(
            (bands, winograd.layer),
            workspace,
            |scratch| {
                scratch.lines.resized(places * winograd.input_lines(bands.size));
                scratch.sums.resized(winograd.sum_lines(bands.size));
            },
            |patches, scratch| kernel.transform_patches(winograd, patches, &mut scratch.lines),
            |patches, panels, scratch| {
                let (inputs, sums) = (&scratch.lines, &mut scratch.sums);
                // SAFETY: each task has other patches or other panels.
                unsafe { kernel.multiply_patches(winograd, (patches, panels), inputs, sums) };
            },
        );
    }
}
