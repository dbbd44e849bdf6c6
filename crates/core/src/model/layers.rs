//! This states the network's structure: the name, shape and starting values of each tensor. The
//! type of tensor is left open, so that files, our own kernels and libtorch share the one
//! statement.

use std::convert::Infallible;

use forelook_kernels::Affine;

use super::{Shape, TRS_HIDDEN, WINDOW};

pub struct Trs<T> {
    pub fc1: Affine<T>,
    pub fc2: Affine<T>,
}

pub struct Block<T> {
    pub norm1: Affine<T>,
    pub qkv: Affine<T>,
    pub out: Affine<T>,
    pub norm2: Affine<T>,
    pub ff1: Affine<T>,
    pub ff2: Affine<T>,
    /// How hard attention is steered from unreliable keys, before softplus.
    pub beta: T,
}

pub struct Layers<T> {
    pub input: Affine<T>,
    pub position: T,
    pub trs: Option<Trs<T>>,
    pub blocks: Vec<Block<T>>,
    pub norm: Affine<T>,
    pub verb: Affine<T>,
    pub noun: Affine<T>,
}

/// One tensor's name in the model file, its shape, and how training starts it.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorSpec {
    pub name: String,
    pub dims: Vec<usize>,
    pub start: Start,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Constant(f32),
    Uniform { bound: f32 },
    Normal { deviation: f32 },
}

impl TensorSpec {
    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }
}

impl Layers<()> {
    /// Every tensor of a network, in the order in which [`Layers::assemble`] asks for them.
    pub fn specs(shape: Shape) -> Vec<TensorSpec> {
        let mut specs = Vec::new();
        let Ok(_) = Self::assemble(shape, |spec| {
            specs.push(spec);
            Ok::<(), Infallible>(())
        });
        specs
    }
}

impl<T> Layers<T> {
    pub fn assemble<E>(
        shape: Shape,
        make: impl FnMut(TensorSpec) -> Result<T, E>,
    ) -> Result<Self, E> {
        let Shape { dim, width, .. } = shape;
        let mut parts = Parts(make);
        Ok(Self {
            input: parts.linear("input", width, dim)?,
            position: parts.tensor(
                "position",
                &[WINDOW, width],
                Start::Normal { deviation: 0.02 },
            )?,
            trs: shape.trs.then(|| parts.trs(width)).transpose()?,
            blocks: (0..shape.layers).map(|i| parts.block(i, shape)).collect::<Result<_, E>>()?,
            norm: parts.norm("norm", width)?,
            verb: parts.linear("verb", shape.verbs, width)?,
            noun: parts.linear("noun", shape.nouns, width)?,
        })
    }
}

struct Parts<F>(F);

impl<T, E, F: FnMut(TensorSpec) -> Result<T, E>> Parts<F> {
    fn tensor(&mut self, name: &str, dims: &[usize], start: Start) -> Result<T, E> {
        (self.0)(TensorSpec { name: name.to_owned(), dims: dims.to_vec(), start })
    }

    fn linear(&mut self, name: &str, outputs: usize, inputs: usize) -> Result<Affine<T>, E> {
        // This is PyTorch's default. That of `tch` is about 2.4 times wider.
        let start = Start::Uniform { bound: (inputs as f32).sqrt().recip() };
        Ok(Affine {
            weight: self.tensor(&format!("{name}.weight"), &[outputs, inputs], start)?,
            bias: self.tensor(&format!("{name}.bias"), &[outputs], start)?,
        })
    }

    fn norm(&mut self, name: &str, width: usize) -> Result<Affine<T>, E> {
        Ok(Affine {
            weight: self.tensor(&format!("{name}.weight"), &[width], Start::Constant(1.0))?,
            bias: self.tensor(&format!("{name}.bias"), &[width], Start::Constant(0.0))?,
        })
    }

    fn trs(&mut self, width: usize) -> Result<Trs<T>, E> {
        Ok(Trs {
            fc1: self.linear("trs.fc1", TRS_HIDDEN, width)?,
            fc2: self.linear("trs.fc2", 1, TRS_HIDDEN)?,
        })
    }

    fn block(&mut self, index: usize, shape: Shape) -> Result<Block<T>, E> {
        let Shape { width, feed_forward, .. } = shape;
        let name = |part| format!("blocks.{index}.{part}");
        let softplus_of_two = Start::Constant(2f32.exp_m1().ln());
        Ok(Block {
            norm1: self.norm(&name("norm1"), width)?,
            qkv: self.linear(&name("qkv"), 3 * width, width)?,
            out: self.linear(&name("out"), width, width)?,
            norm2: self.norm(&name("norm2"), width)?,
            ff1: self.linear(&name("ff1"), feed_forward, width)?,
            ff2: self.linear(&name("ff2"), width, feed_forward)?,
            beta: self.tensor(&name("beta"), &[1], softplus_of_two)?,
        })
    }
}
