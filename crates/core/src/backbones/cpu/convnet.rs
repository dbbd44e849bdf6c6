//! This runs convolutional backbones, such as MobileNetV4 and ResNet, on our own kernels. Maps are
//! [height, width, channels], and their buffers are reused from layer to layer.

use std::sync::Arc;

use forelook_kernels::{
    Arena, Buffer, Epilogue, Extent, Filter, PackedFilter, Packer, Processor, WeightFormat,
    Workspace,
};

use crate::backbones::design::Layer;
use crate::backbones::{Grid, Network};
use crate::picture::Preprocessing;
use crate::{Error, Result};

pub struct ConvNet {
    layers: Arc<[Layer<PackedFilter>]>,
    input: Extent,
    grid: Grid,
    runner: Runner,
}

struct Runner {
    processor: Processor,
    arena: Arc<Arena>,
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
        steps: &Preprocessing,
        processor: Processor,
        format: WeightFormat,
    ) -> Result<Self> {
        let mut packer = Packer::default();
        let layers = Layer::convert(layers, &mut |filter| {
            Ok(PackedFilter::new(filter, format, &mut packer))
        })?;
        Ok(Self {
            layers: layers.into(),
            input: super::extent(steps.size),
            grid: steps.readout.grid.unwrap_or(Grid::WHOLE),
            runner: Runner::new(processor, Arc::new(packer.finish()?)),
        })
    }
}

impl Network for ConvNet {
    fn forward(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        let (runner, mut features) = (&mut self.runner, Vec::new());
        for frame in inputs.chunks(self.input.values()) {
            let last = runner.chain(&self.layers, (frame, self.input))?;
            self.grid.pool(last.read(), &mut features);
            runner.spare.push(last.buffer);
        }
        Ok(features)
    }

    fn on_one_thread(&self) -> Option<Box<dyn Network>> {
        let runner = Runner::new(self.runner.processor.alone(), self.runner.arena.clone());
        Some(Box::new(Self { layers: self.layers.clone(), runner, ..*self }))
    }
}

type Input<'a> = (&'a [f32], Extent);

impl Runner {
    fn new(processor: Processor, arena: Arc<Arena>) -> Self {
        Self { processor, arena, workspace: Workspace::default(), spare: Vec::new() }
    }

    fn chain(&mut self, layers: &[Layer<PackedFilter>], input: Input) -> Result<Maps> {
        let mut latest = None;
        for layer in layers {
            let next = self.layer(layer, input, &mut latest)?;
            self.spare.extend(latest.replace(next).map(|used| used.buffer));
        }
        latest.ok_or_else(|| Error::bug("a backbone has an empty branch"))
    }

    /// The layer reads `latest`, which it may take to add to, or else `first`.
    fn layer(
        &mut self,
        layer: &Layer<PackedFilter>,
        first: Input,
        latest: &mut Option<Maps>,
    ) -> Result<Maps> {
        let input = latest.as_ref().map_or(first, Maps::read);
        match layer {
            Layer::Convolution(filter) => self.convolve(filter, input, Epilogue::Relu),
            Layer::WithoutRelu(filter) => self.convolve(filter, input, Epilogue::Store),
            Layer::Pool(pool) => {
                let mut maps = self.maps(pool.output(input.1))?;
                self.processor.pool(*pool, input, maps.write());
                Ok(maps)
            }
            Layer::Residual { front, shortcut, last, has_relu } => {
                let inner = self.chain(front, input)?;
                let mut sum = match shortcut {
                    Some(shortcut) => self.convolve(shortcut, input, Epilogue::Store)?,
                    None => latest.take().map_or_else(|| self.join(&[first]), Ok)?,
                };
                if last.output(inner.extent) != Some(sum.extent) {
                    return Err(misfit());
                }
                let Self { processor, arena, workspace, spare } = self;
                let epilogue = if *has_relu { Epilogue::AddThenRelu } else { Epilogue::Add };
                processor.convolve((arena, last), inner.read(), epilogue, sum.write(), workspace);
                spare.push(inner.buffer);
                Ok(sum)
            }
            Layer::Branches(branches) => {
                let each = branches.iter().map(|branch| self.chain(branch, input));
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
