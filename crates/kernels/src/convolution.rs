//! A convolution is computed as a matrix product with one row for each patch, on the same tiles as
//! a linear layer. The rows are read in place from maps of [height, width, channels], so that
//! patches need not be copied into a matrix.
//!
//! In int8, each channel's mean is taken out first and convolved in floats. Rounding errors then
//! have no common part, and cancel in the average that ends a backbone.

use super::arena::{Arena, Linear, Packer};
use super::kernel::{Epilogue, Inputs, Product, Rows, Runs};
use super::packed::Layout;
use super::processor::{Processor, Workspace};
use super::quantise::{BLOCK, Span};
use crate::{Affine, WeightFormat};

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

pub struct PackedFilter {
    layer: Linear,
    /// In int8, this layer takes the means of the input to those of the output.
    of_means: Option<Linear>,
    side: usize,
    stride: usize,
    padding: usize,
}

impl PackedFilter {
    pub fn new<'a>(
        filter: &'a Filter,
        format: impl Into<WeightFormat>,
        packer: &mut Packer<'a>,
    ) -> Self {
        let format = format.into();
        let Filter { side, stride, padding, .. } = *filter;
        // A picture's three channels would be a block of mostly zeros.
        let format = if filter.channels() < BLOCK / 4 { format.of_floats() } else { format };
        let of_means = (format == WeightFormat::Int8)
            .then(|| packer.add(filter.summed_over_taps(), format.of_floats()));
        let layer = packer.add_with_taps(filter.layer.borrowed(), side * side, format);
        Self { layer, of_means, side, stride, padding }
    }

    /// The extent of the output, or `None` if the input is smaller than the filter.
    pub fn output(&self, input: Extent) -> Option<Extent> {
        let along =
            |size| Some(usize::checked_sub(size + 2 * self.padding, self.side)? / self.stride + 1);
        let channels = self.layer.outputs();
        Some(Extent { height: along(input.height)?, width: along(input.width)?, channels })
    }

    /// Describes the patches of `padded` maps as the rows of a product.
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
        let [height, width] =
            [self.inner.height, self.inner.width].map(|size| size + 2 * self.border);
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
    /// Gives the convolution of `x` to `y` as `epilogue` says. `y` has the filter's [output](PackedFilter::output).
    pub fn convolve(
        &self,
        (arena, filter): (&Arena, &PackedFilter),
        (x, extent): (&[f32], Extent),
        epilogue: Epilogue,
        y: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let Some(output) = filter.output(extent) else {
            panic!("{extent:?} is smaller than the filter")
        };
        let Workspace { floats, bytes, spans, means, offsets, thread_scratch } = workspace;
        let layer = arena.panels(filter.layer);
        assert_eq!(
            (x.len(), extent.channels),
            (extent.values(), layer.layout.channels),
            "the input is not {extent:?} with the filter's channels"
        );
        assert_eq!(y.len(), output.values(), "the output is not {output:?}");
        let maps = Bordered { values: x, inner: extent, border: filter.padding };
        let padded = maps.extent(layer.layout);
        let mut rows = filter.rows(padded, output);

        let Some(of_means) = filter.of_means else {
            let x = if maps.border == 0 {
                x
            } else {
                self.pad(maps, padded, floats.resized(padded.values()))
            };
            return self.multiply(&mut Product::new(
                layer,
                Inputs::Floats(x),
                rows,
                &[],
                epilogue,
                y,
            ));
        };
        let (means, offsets) = (means.resized(extent.channels), offsets.resized(output.channels));
        self.kernel.column_means(x, means);
        self.float_linear(arena.panels(of_means), means, offsets);
        let inputs = if filter.side == 1 {
            rows = Rows::matrix(output.pixels(), padded.channels);
            let (bytes, spans) =
                (bytes.resized(rows.count * padded.channels), spans.resized(rows.count));
            let corner =
                |row: usize| [row / output.width, row % output.width].map(|at| at * filter.stride);
            let fill = |row, values: &mut [f32]| maps.centred(corner(row), means, values);
            self.quantise_rows(extent.channels, fill, bytes, spans, thread_scratch);
            Inputs::Bytes(bytes, spans)
        } else {
            let (floats, bytes) = (floats.resized(padded.values()), bytes.resized(padded.values()));
            let spans = spans.resized(padded.height);
            self.rotate_maps(maps, padded, means, floats, spans);
            // A patch adds up several pixels, so all must share one span.
            spans[0] = spans.iter().copied().fold(spans[0], Span::union);
            let line = padded.width * padded.channels;
            self.each(floats.chunks(line).zip(bytes.chunks_mut(line)), |(floats, bytes)| {
                self.kernel.0.round(floats, spans[0], bytes)
            });
            Inputs::Bytes(bytes, &spans[..1])
        };
        self.multiply(&mut Product::new(layer, inputs, rows, offsets, epilogue, y));
    }

    fn pad<'a>(&self, maps: Bordered, padded: Extent, values: &'a mut [f32]) -> &'a [f32] {
        self.each(values.chunks_mut(padded.width * padded.channels).enumerate(), |(y, line)| {
            line.fill(0.0);
            let inner = maps.line(y).unwrap_or_default();
            line[maps.border * padded.channels..][..inner.len()].copy_from_slice(inner);
        });
        values
    }

    /// Centres and rotates the maps into `values`, and gives the span of each line.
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
            *span = self.kernel.0.rotate(line);
        });
    }
}
