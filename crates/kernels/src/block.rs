//! This is the pre-norm Transformer block that both the encoder and DINOv2 are made of. It applies
//! attention and then a feed-forward layer, and adds each result to the tokens.

use super::arena::{Arena, Linear, Packer};
use super::kernel::{Epilogue, Norm, Sequences};
use crate::{Affine, Buffer, Processor, WeightFormat, Workspace};

pub struct BlockWeights<'a> {
    /// The first norm, and the layer that gives q, k and v. They are absent if the caller gives q,
    /// k and v.
    pub norm_and_qkv: Option<[Affine<&'a [f32]>; 2]>,
    pub out: Affine<&'a [f32]>,
    pub norm2: Affine<&'a [f32]>,
    pub ff1: Affine<&'a [f32]>,
    pub ff2: Affine<&'a [f32]>,
    pub norm_epsilon: f32,
}

pub struct PackedBlock {
    norm_and_qkv: Option<(Norm, Linear)>,
    out: Linear,
    norm2: Norm,
    ff1: Linear,
    ff2: Linear,
}

#[derive(Default)]
pub struct Activations {
    qkv: Buffer<f32>,
    mixed: Buffer<f32>,
    hidden: Buffer<f32>,
    pub workspace: Workspace,
}

impl PackedBlock {
    pub fn new<'a>(
        weights: BlockWeights<'a>,
        format: WeightFormat,
        packer: &mut Packer<'a>,
    ) -> Self {
        let BlockWeights { norm_and_qkv, out, norm2, ff1, ff2, norm_epsilon } = weights;
        Self {
            norm_and_qkv: norm_and_qkv
                .map(|[norm, qkv]| (Norm::new(&norm, norm_epsilon), packer.add(qkv, format))),
            out: packer.add(out, format),
            norm2: Norm::new(&norm2, norm_epsilon),
            ff1: packer.add(ff1, format),
            ff2: packer.add(ff2, format),
        }
    }

    /// Updates the `tokens` that are queries. Unless all are, there must be one sequence. Only a
    /// block that has no `norm_and_qkv` reads `given_qkv`.
    pub fn apply(
        &self,
        (processor, arena): (&Processor, &Arena),
        sequences: Sequences,
        tokens: &mut [f32],
        given_qkv: &[f32],
        activations: &mut Activations,
    ) {
        let Activations { qkv, mixed, hidden, workspace } = activations;
        let qkv = self.norm_and_qkv.as_ref().map_or(given_qkv, |(norm, layer)| {
            let qkv = qkv.resized(3 * tokens.len());
            processor.linear(
                arena.panels(*layer),
                Some(norm),
                tokens,
                Epilogue::Store,
                qkv,
                workspace,
            );
            qkv
        });
        let rows = sequences.count * sequences.queries;
        let (tokens, mixed) =
            (&mut tokens[..rows * sequences.width], mixed.resized(rows * sequences.width));
        processor.attend(sequences, qkv, mixed, workspace);
        processor.linear(arena.panels(self.out), None, mixed, Epilogue::Add, tokens, workspace);

        let (hidden, norm) = (hidden.resized(rows * self.ff1.outputs()), Some(&self.norm2));
        processor.linear(arena.panels(self.ff1), norm, tokens, Epilogue::Gelu, hidden, workspace);
        processor.linear(arena.panels(self.ff2), None, hidden, Epilogue::Add, tokens, workspace);
    }
}
