//! This runs DINOv2 on our own kernels, with the same Transformer block as the encoder. Where the
//! features are the class token, the last block computes only that row.

use std::sync::Arc;

use forelook_kernels::{
    Activations, Affine, Arena, BlockWeights, Buffer, Epilogue, Extent, Norm, PackedBlock,
    PackedFilter, Packer, Processor, Sequences, WeightFormat,
};

use crate::Result;
use crate::backbones::design::{self, HEAD_WIDTH, NORM_EPSILON};
use crate::backbones::{Grid, Network};
use crate::picture::Preprocessing;

pub struct DinoV2 {
    packed: Arc<Packed>,
    processor: Processor,
    tokens: Buffer<f32>,
    normed: Buffer<f32>,
    activations: Activations,
}

struct Packed {
    arena: Arena,
    input: Extent,
    patches: PackedFilter,
    blank_tokens: Vec<f32>,
    blocks: Vec<PackedBlock>,
    norm: Norm,
    /// The cells that patches are pooled in, with the patches' own extent.
    pooling: Option<(Grid, Extent)>,
}

impl DinoV2 {
    pub fn new(
        design: &design::DinoV2,
        steps: &Preprocessing,
        processor: Processor,
        format: WeightFormat,
    ) -> Result<Self> {
        let (input, grid) = (super::extent(steps.size), steps.readout.grid);
        let mut packer = Packer::default();
        let patches = PackedFilter::new(&design.patches, format, &mut packer);
        let blocks = design.blocks.iter().enumerate().map(|(index, block)| {
            // Most of such a block is one row, whose rounding would go straight into the features.
            let is_one_row = grid.is_none() && index + 1 == design.blocks.len();
            let format = if is_one_row { format.of_floats() } else { format };
            let [norm1, qkv, out, norm2, ff1, ff2] = block.each_ref().map(Affine::borrowed);
            let (norm_and_qkv, norm_epsilon) = (Some([norm1, qkv]), NORM_EPSILON);
            PackedBlock::new(
                BlockWeights { norm_and_qkv, out, norm2, ff1, ff2, norm_epsilon },
                format,
                &mut packer,
            )
        });
        let packed = Packed {
            input,
            blank_tokens: design.blank_tokens(steps.size)?,
            pooling: grid.zip(patches.output(input)),
            patches,
            blocks: blocks.collect(),
            arena: packer.finish()?,
            norm: Norm::new(&design.norm.borrowed(), NORM_EPSILON),
        };
        Ok(Self::with(Arc::new(packed), processor))
    }

    fn with(packed: Arc<Packed>, processor: Processor) -> Self {
        let (tokens, normed, activations) = Default::default();
        Self { packed, processor, tokens, normed, activations }
    }
}

impl Network for DinoV2 {
    fn forward(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        let Packed { arena, input, patches, blank_tokens, blocks, norm, pooling } = &*self.packed;
        let Self { processor, activations, .. } = self;
        let (width, values) = (norm.width(), self.tokens.resized(blank_tokens.len()));
        let (tokens, heads) = (values.len() / width, width / HEAD_WIDTH);
        let (wanted, mut features) = (if pooling.is_some() { tokens } else { 1 }, Vec::new());
        for frame in inputs.chunks(input.values()) {
            values.copy_from_slice(blank_tokens);
            let workspace = &mut activations.workspace;
            processor.convolve(
                (arena, patches),
                (frame, *input),
                Epilogue::Add,
                &mut values[width..],
                workspace,
            );
            for (index, block) in blocks.iter().enumerate() {
                let queries = if index + 1 == blocks.len() { wanted } else { tokens };
                let sequences =
                    Sequences { count: 1, tokens, queries, width, heads, key_bias: None };
                block.apply((processor, arena), sequences, values, &[], activations);
            }
            let normed = self.normed.resized(wanted * width);
            processor.kernel().layer_norm(norm, &values[..normed.len()], normed);
            match pooling {
                Some((grid, extent)) => grid.pool((&normed[width..], *extent), &mut features),
                None => features.extend(&*normed),
            }
        }
        Ok(features)
    }

    fn on_one_thread(&self) -> Option<Box<dyn Network>> {
        Some(Box::new(Self::with(self.packed.clone(), self.processor.alone())))
    }
}
