//! The embedder does the work that is needed only once for each frame. It projects the frame, and
//! gives its TRS score at every position of the window.
//!
//! A frame's score depends on its position, which changes as the window slides. But
//! `W1 (W_in f + p) = W1 W_in f + W1 p`, so one product on arrival and a table of the position
//! terms give the exact score at all of them.

use std::sync::Arc;

use forelook_kernels::{Affine, Arena, Linear, Packer, Processor, WeightFormat, add};

use crate::compute::{Backend, Runtime};
use crate::encoder::FirstQkv;
use crate::follower::TaskGraph;
use crate::model::{Shape, TRS_HIDDEN};
use crate::{Model, Result, WINDOW};

/// The layers outside the encoder, shared by all streams.
pub struct Embedder {
    shape: Shape,
    processor: Processor,
    arena: Arena,
    input: Linear,
    /// These are [WINDOW, width].
    positions: Vec<f32>,
    trs: Option<PackedTrs>,
    /// The memory's projection and read-out.
    memory: Option<[Linear; 2]>,
    /// The follower's two read-outs, and its graph.
    procedure: Option<([Linear; 2], Arc<TaskGraph>)>,
    scenes: Option<Linear>,
    /// This is present if the encoder is to be given its first q, k and v.
    first_qkv: Option<FirstQkv>,
}

struct PackedTrs {
    /// This is packed without its bias, which is in `position_terms`.
    fc1: Linear,
    fc2: Linear,
    /// These are `W1 p + b1` for each position.
    position_terms: [[f32; TRS_HIDDEN]; WINDOW],
}

impl Embedder {
    pub fn new(model: &Model, backend: &Backend) -> Result<Self> {
        let (layers, processor) = (model.weights.layers(), backend.processor.clone());
        let own_format = (backend.runtime == Runtime::OwnKernels)
            .then_some(WeightFormat::from(backend.description.precision));
        let first_qkv = own_format
            .map(|format| FirstQkv::new(&model.weights, processor.clone(), format))
            .transpose()?;
        // One row is bound by reading its weights, and rounding them to int8 would gain little.
        let format = own_format.map_or(WeightFormat::F32, WeightFormat::of_floats);
        let mut packer = Packer::default();
        let input = packer.add(layers.input, format);
        let mut trs = layers.trs.as_ref().map(|trs| PackedTrs {
            fc1: packer.add(Affine { weight: trs.fc1.weight, bias: &[0.0; TRS_HIDDEN] }, format),
            fc2: packer.add(trs.fc2.clone(), format),
            position_terms: [[0.0; TRS_HIDDEN]; WINDOW],
        });
        let memory = model.memory.as_ref().map(|memory| {
            [&memory.projection, &memory.readout].map(|layer| packer.add(layer.borrowed(), format))
        });
        let procedure = model.procedure.as_ref().map(|procedure| {
            let readouts =
                procedure.readouts.each_ref().map(|layer| packer.add(layer.borrowed(), format));
            (readouts, Arc::new(TaskGraph::new(&procedure.facts, model.step_s())))
        });
        let scenes = model.scenes.as_ref().map(|scenes| &scenes.frames[..]);
        let bias = vec![0.0; scenes.map_or(0, <[f32]>::len) / model.feature_dim()];
        let scenes = scenes.map(|weight| packer.add(Affine { weight, bias: &bias }, format));
        let arena = packer.finish()?;
        if let Some((packed, trs)) = trs.as_mut().zip(layers.trs.as_ref()) {
            let terms = &mut packed.position_terms;
            processor.float_linear(
                arena.panels(packed.fc1),
                layers.position,
                terms.as_flattened_mut(),
            );
            terms.iter_mut().for_each(|term| add(term, trs.fc1.bias));
        }
        let positions = layers.position.to_vec();
        Ok(Self {
            shape: model.shape(),
            processor,
            arena,
            input,
            positions,
            trs,
            memory,
            procedure,
            scenes,
            first_qkv,
        })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn first_qkv(&self) -> Option<&FirstQkv> {
        self.first_qkv.as_ref()
    }

    pub fn positions(&self) -> &[f32] {
        &self.positions
    }

    /// Computes `W_in f`, with its bias.
    pub fn project(&self, features: &[f32], projection: &mut [f32]) {
        self.processor.float_linear(self.arena.panels(self.input), features, projection);
    }

    /// Computes what the memory keeps of a frame.
    pub fn memorise(&self, features: &[f32], components: &mut [f32]) {
        if let Some([projection, _]) = self.memory {
            self.processor.float_linear(self.arena.panels(projection), features, components);
        }
    }

    /// The score that the memory gives each of its actions.
    pub fn recall(&self, remembered: &[f32], scores: &mut [f32]) {
        if let Some([_, readout]) = self.memory {
            self.processor.float_linear(self.arena.panels(readout), remembered, scores);
        }
    }

    pub fn task_graph(&self) -> Option<&Arc<TaskGraph>> {
        self.procedure.as_ref().map(|(_, graph)| graph)
    }

    /// Scores each phase of each followed action, with the follower's first or second read-out.
    pub fn score_phases(&self, readout: usize, input: &[f32], scores: &mut [f32]) {
        if let Some((readouts, _)) = &self.procedure {
            self.processor.float_linear(self.arena.panels(readouts[readout]), input, scores);
        }
    }

    /// Computes a frame's product with each of the model's scenes.
    pub fn compare(&self, features: &[f32], products: &mut [f32]) {
        if let Some(scenes) = self.scenes {
            self.processor.float_linear(self.arena.panels(scenes), features, products);
        }
    }

    /// The suppression that a frame has at each position of the window.
    pub fn score(&self, projection: &[f32], context_logit: Option<f32>) -> [f32; WINDOW] {
        let sigmoid = |logit: f32| (1.0 + (-logit).exp()).recip();
        let Some(trs) = &self.trs else { return [context_logit.map_or(0.0, sigmoid); WINDOW] };
        let mut frame_term = [0.0; TRS_HIDDEN];
        self.processor.float_linear(self.arena.panels(trs.fc1), projection, &mut frame_term);
        let mut hidden = trs.position_terms;
        hidden.iter_mut().for_each(|term| add(term, &frame_term));
        self.processor.kernel().gelu(hidden.as_flattened_mut());
        let mut logits = [0.0; WINDOW];
        self.processor.float_linear(self.arena.panels(trs.fc2), hidden.as_flattened(), &mut logits);
        logits.map(|logit| sigmoid(logit + context_logit.unwrap_or(0.0)))
    }
}
