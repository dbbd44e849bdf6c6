//! A pre-norm Transformer block, as both the encoder and DINOv2 have them.

use super::arena::{Arena, Linear, Packer};
use super::kernel::{Finish, Norm, Sequences};
use super::processor::{Buffer, Processor, Workspace, room};
use crate::encoder::Precision;
use crate::model::Affine;

pub struct BlockWeights<'a> {
    /// The first norm, and the layer that gives q, k and v. Absent where they are given.
    pub entry: Option<[Affine<&'a [f32]>; 2]>,
    pub out: Affine<&'a [f32]>,
    pub norm2: Affine<&'a [f32]>,
    pub ff1: Affine<&'a [f32]>,
    pub ff2: Affine<&'a [f32]>,
    pub norm_epsilon: f32,
}

pub struct PackedBlock {
    entry: Option<(Norm, Linear)>,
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
        precision: Precision,
        packer: &mut Packer<'a>,
    ) -> Self {
        let BlockWeights { entry, out, norm2, ff1, ff2, norm_epsilon } = weights;
        Self {
            entry: entry
                .map(|[norm, qkv]| (Norm::new(&norm, norm_epsilon), packer.add(qkv, precision))),
            out: packer.add(out, precision),
            norm2: Norm::new(&norm2, norm_epsilon),
            ff1: packer.add(ff1, precision),
            ff2: packer.add(ff2, precision),
        }
    }

    /// Updates the `tokens` that are queries. Unless all are, there must be one sequence. Only a block
    /// with no entry reads `given_qkv`.
    pub fn apply(
        &self,
        (processor, arena): (&Processor, &Arena),
        sequences: Sequences,
        tokens: &mut [f32],
        given_qkv: &[f32],
        activations: &mut Activations,
    ) {
        let Activations { qkv, mixed, hidden, workspace } = activations;
        let qkv = self.entry.as_ref().map_or(given_qkv, |(norm, layer)| {
            let qkv = room(qkv, 3 * tokens.len());
            processor.linear(
                arena.panels(*layer),
                Some(norm),
                tokens,
                Finish::Store,
                qkv,
                workspace,
            );
            qkv
        });
        let rows = sequences.count * sequences.queries;
        let (tokens, mixed) =
            (&mut tokens[..rows * sequences.width], room(mixed, rows * sequences.width));
        processor.attend(sequences, qkv, mixed, workspace);
        processor.linear(arena.panels(self.out), None, mixed, Finish::Add, tokens, workspace);

        let (hidden, norm) = (room(hidden, rows * self.ff1.outputs()), Some(&self.norm2));
        processor.linear(arena.panels(self.ff1), norm, tokens, Finish::Gelu, hidden, workspace);
        processor.linear(arena.panels(self.ff2), None, hidden, Finish::Add, tokens, workspace);
    }
}
