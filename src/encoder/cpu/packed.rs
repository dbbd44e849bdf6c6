//! Linear layers laid out in the order in which the kernels read them.
//!
//! A layer is cut into panels of 16 outputs. A panel is its biases, then its weights for each
//! input in turn, one cache line apiece, so a whole step reads memory from start to end.

use memmap2::MmapMut;

use crate::model::Affine;
use crate::{Error, Result};

pub const PANEL_WIDTH: usize = 16;
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// One value for each output of a panel. The last panel's spare outputs are zero.
pub type Line = [f32; PANEL_WIDTH];

/// Where a layer lies in its [`Arena`].
#[derive(Clone, Copy)]
pub struct Linear {
    first_line: usize,
    inputs: usize,
    outputs: usize,
}

impl Linear {
    fn lines(self) -> std::ops::Range<usize> {
        self.first_line..self.first_line + self.outputs.div_ceil(PANEL_WIDTH) * (1 + self.inputs)
    }
}

/// A packed layer, as a kernel takes it.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    lines: &'a [Line],
    pub inputs: usize,
    pub outputs: usize,
}

pub struct Panel<'a> {
    pub first_output: usize,
    pub bias: &'a Line,
    /// One line for each input.
    pub weights: &'a [Line],
}

impl<'a> Panels<'a> {
    pub fn iter(self) -> impl Iterator<Item = Panel<'a>> {
        self.lines.chunks_exact(1 + self.inputs).enumerate().map(|(index, lines)| Panel {
            first_output: index * PANEL_WIDTH,
            bias: &lines[0],
            weights: &lines[1..],
        })
    }
}

/// Gathers layers, so that they can share one allocation.
#[derive(Default)]
pub struct Packer<'a> {
    layers: Vec<(Linear, Affine<&'a [f32]>)>,
    line_count: usize,
}

impl<'a> Packer<'a> {
    pub fn add(&mut self, &Affine { weight, bias }: &Affine<&'a [f32]>) -> Linear {
        let outputs = bias.len();
        let layer = Linear { first_line: self.line_count, inputs: weight.len() / outputs, outputs };
        self.line_count = layer.lines().end;
        self.layers.push((layer, Affine { weight, bias }));
        layer
    }

    pub fn finish(self) -> Result<Arena> {
        let mut arena = Arena::zeroed(self.line_count * size_of::<Line>())?;
        let lines: &mut [Line] = bytemuck::cast_slice_mut(&mut arena.memory[arena.used.clone()]);
        for (layer, Affine { weight, bias }) in self.layers {
            let rows = weight.chunks_exact(layer.inputs).zip(bias).enumerate();
            for (output, (weights, bias)) in rows {
                let first = layer.first_line + output / PANEL_WIDTH * (1 + layer.inputs);
                for (line, value) in
                    lines[first..].iter_mut().zip([bias].into_iter().chain(weights))
                {
                    line[output % PANEL_WIDTH] = *value;
                }
            }
        }
        Ok(arena)
    }
}

/// The memory that holds packed layers.
pub struct Arena {
    memory: MmapMut,
    used: std::ops::Range<usize>,
}

impl Arena {
    /// Asks for huge pages: in 4 KB pages, a step over 34 MB of weights misses the TLB throughout.
    fn zeroed(bytes: usize) -> Result<Self> {
        let memory = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE_BYTES) + HUGE_PAGE_BYTES)
            .map_err(|error| Error::io("allocate the model's weights", &error))?;
        // Only a hint: where it is refused, results are the same.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let address = memory.as_ptr().addr();
        let start = address.next_multiple_of(HUGE_PAGE_BYTES) - address;
        Ok(Self { memory, used: start..start + bytes })
    }

    pub fn panels(&self, layer: Linear) -> Panels<'_> {
        let lines: &[Line] = bytemuck::cast_slice(&self.memory[self.used.clone()]);
        Panels { lines: &lines[layer.lines()], inputs: layer.inputs, outputs: layer.outputs }
    }
}
