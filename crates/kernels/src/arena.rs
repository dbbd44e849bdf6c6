//! All the packed layers of a network lie in one allocation, the arena. They lie in the order of
//! use, so that a step reads its weights from start to end.

use std::borrow::Cow;
use std::ops::Range;

use memmap2::MmapMut;

use super::packed::{Layout, Line, Panels};
use crate::{Affine, Error, Result, WeightFormat};

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Where a layer lies in its [`Arena`].
#[derive(Clone, Copy)]
pub struct Linear {
    first_line: usize,
    layout: Layout,
}

impl Linear {
    pub fn outputs(self) -> usize {
        self.layout.outputs
    }

    fn lines(self) -> Range<usize> {
        self.first_line..self.first_line + self.layout.line_count()
    }
}

/// Gathers layers. Add them in the order of use, so that prefetching runs on from one to the next.
#[derive(Default)]
pub struct Packer<'a> {
    layers: Vec<(Linear, Affine<Cow<'a, [f32]>>)>,
    line_count: usize,
}

impl<'a> Packer<'a> {
    pub fn add(
        &mut self,
        layer: Affine<impl Into<Cow<'a, [f32]>>>,
        format: impl Into<WeightFormat>,
    ) -> Linear {
        self.add_with_taps(layer, 1, format.into())
    }

    /// Adds a layer in which each output's weights are [taps, channels].
    pub(super) fn add_with_taps(
        &mut self,
        layer: Affine<impl Into<Cow<'a, [f32]>>>,
        taps: usize,
        format: WeightFormat,
    ) -> Linear {
        let layer = Affine { weight: layer.weight.into(), bias: layer.bias.into() };
        let outputs = layer.bias.len();
        let is_whole =
            !layer.weight.is_empty() && layer.weight.len().is_multiple_of(outputs * taps);
        assert!(is_whole, "{} weights are not {outputs} rows of {taps} taps", layer.weight.len());
        let layout =
            Layout { format, taps, channels: layer.weight.len() / outputs / taps, outputs };
        let linear = Linear { first_line: self.line_count, layout };
        self.line_count = linear.lines().end;
        self.layers.push((linear, layer));
        linear
    }

    pub fn finish(self) -> Result<Arena> {
        let mut arena = Arena::zeroed(self.line_count * size_of::<Line>())?;
        let lines: &mut [Line] = bytemuck::cast_slice_mut(&mut arena.memory[arena.used.clone()]);
        for (linear, layer) in self.layers {
            linear.layout.pack(&layer.borrowed(), &mut lines[linear.lines()]);
        }
        Ok(arena)
    }
}

pub struct Arena {
    memory: MmapMut,
    used: Range<usize>,
}

impl Arena {
    /// Asks for huge pages: in 4 KB pages, a step over 34 MB of weights misses the TLB throughout.
    fn zeroed(bytes: usize) -> Result<Self> {
        let memory = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE_BYTES) + HUGE_PAGE_BYTES)
            .map_err(Error::Allocation)?;
        // This is only a hint. Where it is refused, results are the same.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let address = memory.as_ptr().addr();
        let start = address.next_multiple_of(HUGE_PAGE_BYTES) - address;
        Ok(Self { memory, used: start..start + bytes })
    }

    pub fn panels(&self, layer: Linear) -> Panels<'_> {
        let lines: &[Line] = bytemuck::cast_slice(&self.memory[self.used.clone()]);
        Panels { layout: layer.layout, lines: &lines[layer.lines()] }
    }
}
