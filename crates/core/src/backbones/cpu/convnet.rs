//! This runs convolutional backbones, such as ResNet and BN-Inception, on our own kernels. Maps are
//! [height, width, channels], and their buffers are reused from layer to layer.

use forelook_kernels::{
    Arena, Buffer, Epilogue, Extent, Filter, PackedFilter, Packer, Processor, WeightFormat,
    Workspace,
};

use super::pool;
use crate::backbones::Network;
use crate::backbones::design::Layer;
use crate::picture::FrameSize;
use crate::{Error, Result};

pub struct ConvNet {
    layers: Vec<Layer<PackedFilter>>,
    input: Extent,
    runner: Runner,
}

struct Runner {
    processor: Processor,
    arena: Arena,
    workspace: Workspace,
    /// Used buffers are kept, since fresh memory would cost a page fault for every 4 KB.
    spare: Vec<Buffer<f32>>,
}

struct Maps {
    buffer: Buffer<f32>,
    extent: Extent,
}

impl Maps {
    fn read(&self) -> (&[f32], Extent) {
        (&self.buffer[..self.extent.values()], self.extent)
    }

    fn write(&mut self) -> &mut [f32] {
        self.buffer.resized(self.extent.values())
    }
}

impl ConvNet {
    pub fn new(
        layers: &[Layer<Filter>],
        size: FrameSize,
        processor: Processor,
        format: WeightFormat,
    ) -> Result<Self> {
        let mut packer = Packer::default();
        let layers = Layer::convert(layers, &mut |filter| {
            Ok(PackedFilter::new(filter, format, &mut packer))
        })?;
        let (arena, workspace) = (packer.finish()?, Workspace::default());
        Ok(Self {
            layers,
            input: super::extent(size),
            runner: Runner { processor, arena, workspace, spare: Vec::new() },
        })
    }
}

impl Network for ConvNet {
    fn forward(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        let (runner, mut features) = (&mut self.runner, Vec::new());
        for frame in inputs.chunks(self.input.values()) {
            let last = runner.chain(&self.layers, (frame, self.input), Runner::layer)?;
            let mut average = vec![0.0; last.extent.channels];
            runner.processor.kernel().column_means(last.read().0, &mut average);
            features.extend(average);
            runner.spare.push(last.buffer);
        }
        Ok(features)
    }
}

type Input<'a> = (&'a [f32], Extent);

impl Runner {
    fn chain<T>(
        &mut self,
        steps: &[T],
        input: Input,
        apply: fn(&mut Self, &T, Input) -> Result<Maps>,
    ) -> Result<Maps> {
        let mut latest: Option<Maps> = None;
        for step in steps {
            let next = apply(self, step, latest.as_ref().map_or(input, Maps::read))?;
            self.spare.extend(latest.replace(next).map(|used| used.buffer));
        }
        latest.ok_or_else(|| Error::bug("a backbone has an empty branch"))
    }

    fn layer(&mut self, layer: &Layer<PackedFilter>, input: Input) -> Result<Maps> {
        match layer {
            Layer::Convolution(filter) => self.convolve(filter, input, Epilogue::Relu),
            Layer::Pool(pool) => {
                let mut maps = self.maps(pool::output(*pool, input.1))?;
                let extent = maps.extent;
                pool::apply(&self.processor, *pool, input, (maps.write(), extent));
                Ok(maps)
            }
            Layer::Residual { front, shortcut, last } => {
                let inner = self.chain(front, input, |runner, filter, input| {
                    runner.convolve(filter, input, Epilogue::Relu)
                })?;
                let mut sum = match shortcut {
                    Some(shortcut) => self.convolve(shortcut, input, Epilogue::Store)?,
                    None => self.join(&[input])?,
                };
                if last.output(inner.extent) != Some(sum.extent) {
                    return Err(misfit());
                }
                let Self { processor, arena, workspace, spare } = self;
                processor.convolve(
                    (arena, last),
                    inner.read(),
                    Epilogue::AddThenRelu,
                    sum.write(),
                    workspace,
                );
                spare.push(inner.buffer);
                Ok(sum)
            }
            Layer::Branches(branches) => {
                let each = branches.iter().map(|branch| self.chain(branch, input, Self::layer));
                let parts = each.collect::<Result<Vec<_>>>()?;
                let joined = self.join(&parts.iter().map(Maps::read).collect::<Vec<_>>());
                self.spare.extend(parts.into_iter().map(|part| part.buffer));
                joined
            }
        }
    }

    fn convolve(
        &mut self,
        filter: &PackedFilter,
        input: Input,
        epilogue: Epilogue,
    ) -> Result<Maps> {
        let mut maps = self.maps(filter.output(input.1))?;
        self.processor.convolve(
            (&self.arena, filter),
            input,
            epilogue,
            maps.write(),
            &mut self.workspace,
        );
        Ok(maps)
    }

    /// Copies the channels of all `parts` into one set of maps.
    fn join(&mut self, parts: &[Input]) -> Result<Maps> {
        let extent =
            Extent { channels: parts.iter().map(|(_, part)| part.channels).sum(), ..parts[0].1 };
        let fits = |(_, part): &Input| (part.height, part.width) == (extent.height, extent.width);
        let mut maps = self.maps(parts.iter().all(fits).then_some(extent))?;
        let lines = maps.write().chunks_mut(extent.width * extent.channels).enumerate();
        self.processor.each(lines, |(row, mut line)| {
            for pixel in row * extent.width..(row + 1) * extent.width {
                for (values, Extent { channels, .. }) in parts {
                    let place;
                    (place, line) = line.split_at_mut(*channels);
                    place.copy_from_slice(&values[pixel * channels..][..*channels]);
                }
            }
        });
        Ok(maps)
    }

    fn maps(&mut self, extent: Option<Extent>) -> Result<Maps> {
        Ok(Maps {
            extent: extent.ok_or_else(misfit)?,
            buffer: self.spare.pop().unwrap_or_default(),
        })
    }
}

fn misfit() -> Error {
    Error::new("its layers' maps do not fit together at that size", "Use another size")
}
