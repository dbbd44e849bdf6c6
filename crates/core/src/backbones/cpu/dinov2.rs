//! This runs DINOv2 on our own kernels, with the same Transformer block as the encoder. The
//! features are the class token, so the last block computes only that row.

use forelook_kernels::{
    Activations, Affine, Arena, BlockWeights, Buffer, Epilogue, Extent, Norm, PackedBlock,
    PackedFilter, Packer, Processor, Sequences, WeightFormat,
};

use crate::Result;
use crate::backbones::Network;
use crate::backbones::design::{self, HEAD_WIDTH, NORM_EPSILON};
use crate::picture::FrameSize;

pub struct DinoV2 {
    processor: Processor,
    arena: Arena,
    input: Extent,
    patches: PackedFilter,
    blank_tokens: Vec<f32>,
    blocks: Vec<PackedBlock>,
    norm: Norm,
    tokens: Buffer<f32>,
    activations: Activations,
}

impl DinoV2 {
    pub fn new(
        design: &design::DinoV2,
        size: FrameSize,
        processor: Processor,
        format: WeightFormat,
    ) -> Result<Self> {
        let mut packer = Packer::default();
        let patches = PackedFilter::new(&design.patches, format, &mut packer);
        let blocks = design.blocks.iter().enumerate().map(|(index, block)| {
            // Most of the last block is one row, whose rounding would go straight into the features.
            let format = if index + 1 == design.blocks.len() { format.of_floats() } else { format };
            let [norm1, qkv, out, norm2, ff1, ff2] = block.each_ref().map(Affine::borrowed);
            let (norm_and_qkv, norm_epsilon) = (Some([norm1, qkv]), NORM_EPSILON);
            PackedBlock::new(
                BlockWeights { norm_and_qkv, out, norm2, ff1, ff2, norm_epsilon },
                format,
                &mut packer,
            )
        });
        Ok(Self {
            processor,
            input: super::extent(size),
            patches,
            blank_tokens: design.blank_tokens(size)?,
            blocks: blocks.collect(),
            arena: packer.finish()?,
            norm: Norm::new(&design.norm.borrowed(), NORM_EPSILON),
            tokens: Buffer::default(),
            activations: Activations::default(),
        })
    }
}

impl Network for DinoV2 {
    fn forward(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        let Self { processor, arena, input, patches, activations, .. } = self;
        let (width, values) = (self.norm.width(), self.tokens.resized(self.blank_tokens.len()));
        let (tokens, heads) = (values.len() / width, width / HEAD_WIDTH);
        let mut features = vec![0.0; inputs.len() / input.values() * width];
        for (frame, features) in inputs.chunks(input.values()).zip(features.chunks_mut(width)) {
            values.copy_from_slice(&self.blank_tokens);
            let workspace = &mut activations.workspace;
            processor.convolve(
                (arena, patches),
                (frame, *input),
                Epilogue::Add,
                &mut values[width..],
                workspace,
            );
            for (index, block) in self.blocks.iter().enumerate() {
                // Of the last block, only the class token is wanted.
                let queries = if index + 1 == self.blocks.len() { 1 } else { tokens };
                let sequences =
                    Sequences { count: 1, tokens, queries, width, heads, key_bias: None };
                block.apply((processor, arena), sequences, values, &[], activations);
            }
            processor.layer_norm(&self.norm, &values[..width], features);
        }
        Ok(features)
    }
}
