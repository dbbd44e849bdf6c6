//! Convolutions as products, whose rows are read in place from maps of [height, width, channels].
//!
//! In int8, each channel's mean is taken out first and convolved in floats. Rounding errors then
//! have no common part, and cancel in the average that ends a backbone.

use super::arena::{Arena, Linear, Packer};
use super::kernel::{Finish, Inputs, Product, Rows, Runs};
use super::packed::Layout;
use super::processor::{Processor, Workspace, room};
use super::quantise::{BLOCK, Span};
use crate::encoder::Precision;
use crate::model::Affine;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Extent {
    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    pub fn values(self) -> usize {
        self.pixels() * self.channels
    }
}

/// A square convolution, whose weights are [outputs, side, side, channels].
pub struct Filter {
    pub layer: Affine<Vec<f32>>,
    pub side: usize,
    pub stride: usize,
    pub padding: usize,
}

impl Filter {
    pub fn outputs(&self) -> usize {
        self.layer.bias.len()
    }

    pub fn channels(&self) -> usize {
        self.layer.weight.len() / self.outputs() / self.side.pow(2)
    }

    /// What it gives for maps that are the same everywhere, less its bias.
    fn summed_over_taps(&self) -> Affine<Vec<f32>> {
        let (channels, mut weight) = (self.channels(), vec![0.0; self.outputs() * self.channels()]);
        let outputs = self.layer.weight.chunks(self.side.pow(2) * channels);
        for (sums, taps) in weight.chunks_mut(channels).zip(outputs) {
            taps.chunks(channels).for_each(|tap| super::add(sums, tap));
        }
        Affine { weight, bias: vec![0.0; self.outputs()] }
    }
}

pub struct PackedFilter {
    layer: Linear,
    /// In int8, from the means of the input to those of the output.
    of_means: Option<Linear>,
    side: usize,
    stride: usize,
    padding: usize,
}

impl PackedFilter {
    pub fn new<'a>(filter: &'a Filter, precision: Precision, packer: &mut Packer<'a>) -> Self {
        let Filter { side, stride, padding, .. } = *filter;
        // A picture's three channels would be a block of mostly zeros.
        let precision =
            if filter.channels() < BLOCK / 4 { precision.of_floats() } else { precision };
        let of_means = (precision == Precision::Int8)
            .then(|| packer.add(filter.summed_over_taps(), precision.of_floats()));
        let layer = packer.add_with_taps(filter.layer.borrowed(), side * side, precision);
        Self { layer, of_means, side, stride, padding }
    }

    /// Absent if the input is smaller than the filter.
    pub fn output(&self, input: Extent) -> Option<Extent> {
        let along =
            |size| Some(usize::checked_sub(size + 2 * self.padding, self.side)? / self.stride + 1);
        let channels = self.layer.outputs();
        Some(Extent { height: along(input.height)?, width: along(input.width)?, channels })
    }

    /// The patches of `padded` maps.
    fn rows(&self, padded: Extent, output: Extent) -> Rows {
        let line = padded.width * padded.channels;
        Rows {
            count: output.pixels(),
            across: output.width,
            step_across: self.stride * padded.channels,
            step_down: self.stride * line,
            runs: Runs { count: self.side, len: self.side * padded.channels, stride: line },
        }
    }
}

/// Maps inside a border of zeros.
#[derive(Clone, Copy)]
struct Bordered<'a> {
    values: &'a [f32],
    inner: Extent,
    border: usize,
}

impl<'a> Bordered<'a> {
    fn extent(self, layout: Layout) -> Extent {
        let [height, width] = [self.inner.height, self.inner.width].map(|it| it + 2 * self.border);
        Extent { height, width, channels: layout.stored_channels() }
    }

    /// What lies inside the border on the line `y`, if anything.
    fn line(self, y: usize) -> Option<&'a [f32]> {
        let (y, len) = (y.checked_sub(self.border)?, self.inner.width * self.inner.channels);
        self.values.get(y * len..(y + 1) * len)
    }

    fn centred(self, [y, x]: [usize; 2], means: &[f32], centred: &mut [f32]) {
        let x = x.checked_sub(self.border).filter(|x| *x < self.inner.width);
        let pairs = centred.iter_mut().zip(means);
        match self.line(y).zip(x).map(|(line, x)| &line[x * means.len()..]) {
            Some(pixel) => pairs.zip(pixel).for_each(|((out, mean), value)| *out = value - mean),
            None => pairs.for_each(|(out, mean)| *out = -mean),
        }
    }
}

impl Processor {
    /// Gives the convolution of `x` to `y` as `finish` says. `y` has the filter's [output](PackedFilter::output).
    pub fn convolve(
        &self,
        (arena, filter): (&Arena, &PackedFilter),
        (x, extent): (&[f32], Extent),
        finish: Finish,
        y: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let Some(output) = filter.output(extent) else { return };
        let Workspace { floats, bytes, spans, means, offsets, desks } = workspace;
        let layer = arena.panels(filter.layer);
        let maps = Bordered { values: x, inner: extent, border: filter.padding };
        let padded = maps.extent(layer.layout);
        let mut rows = filter.rows(padded, output);

        let Some(of_means) = filter.of_means else {
            let x = if maps.border == 0 {
                x
            } else {
                self.pad(maps, padded, room(floats, padded.values()))
            };
            return self.multiply(&Product::new(layer, Inputs::Floats(x), rows, &[], finish, y));
        };
        let (means, offsets) = (room(means, extent.channels), room(offsets, output.channels));
        self.kernel.column_means(x, means);
        self.float_linear(arena.panels(of_means), means, offsets);
        let inputs = if filter.side == 1 {
            rows = Rows::matrix(output.pixels(), padded.channels);
            let (bytes, spans) =
                (room(bytes, rows.count * padded.channels), room(spans, rows.count));
            let place =
                |row: usize| [row / output.width, row % output.width].map(|it| it * filter.stride);
            let fill = |row, values: &mut [f32]| maps.centred(place(row), means, values);
            self.quantise_rows(extent.channels, fill, bytes, spans, desks);
            Inputs::Bytes(bytes, spans)
        } else {
            let (floats, bytes) = (room(floats, padded.values()), room(bytes, padded.values()));
            let spans = room(spans, padded.height);
            self.rotate_maps(maps, padded, means, floats, spans);
            // A patch adds up several pixels, so all must share one span.
            spans[0] = spans.iter().copied().fold(spans[0], Span::union);
            let line = padded.width * padded.channels;
            self.each(floats.chunks(line).zip(bytes.chunks_mut(line)), |(floats, bytes)| {
                self.kernel.round(floats, spans[0], bytes)
            });
            Inputs::Bytes(bytes, &spans[..1])
        };
        self.multiply(&Product::new(layer, inputs, rows, offsets, finish, y));
    }

    fn pad<'a>(&self, maps: Bordered, padded: Extent, values: &'a mut [f32]) -> &'a [f32] {
        self.each(values.chunks_mut(padded.width * padded.channels).enumerate(), |(y, line)| {
            line.fill(0.0);
            let inner = maps.line(y).unwrap_or_default();
            line[maps.border * padded.channels..][..inner.len()].copy_from_slice(inner);
        });
        values
    }

    /// Also gives the span of each line.
    fn rotate_maps(
        &self,
        maps: Bordered,
        padded: Extent,
        means: &[f32],
        values: &mut [f32],
        spans: &mut [Span],
    ) {
        let lines = values.chunks_mut(padded.width * padded.channels).zip(spans).enumerate();
        self.each(lines, |(y, (line, span))| {
            for (x, pixel) in line.chunks_exact_mut(padded.channels).enumerate() {
                maps.centred([y, x], means, pixel);
                pixel[means.len()..].fill(0.0);
            }
            *span = self.kernel.rotate(line);
        });
    }
}
