//! `Weights` holds every value of a network, as plain vectors. It can be made fresh for training,
//! or converted to another kind of tensor.

use std::convert::Infallible;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::layers::{Start, TensorSpec};
use super::{Layers, Shape};
use crate::random::generator;

#[derive(Clone, PartialEq)]
pub struct Weights {
    shape: Shape,
    /// There is one for each of `Layers::specs(shape)`, in that order.
    tensors: Vec<Tensor>,
}

#[derive(Clone, PartialEq)]
pub struct Tensor {
    pub spec: TensorSpec,
    pub values: Vec<f32>,
}

impl Weights {
    /// Asks `values_of` for each tensor that `shape` calls for, in [`Layers::assemble`]'s order.
    pub fn collect<E>(
        shape: Shape,
        mut values_of: impl FnMut(&TensorSpec) -> Result<Vec<f32>, E>,
    ) -> Result<Self, E> {
        let tensors = Layers::specs(shape).into_iter().map(|spec| {
            let values = values_of(&spec)?;
            debug_assert_eq!(values.len(), spec.len(), "{}", spec.name);
            Ok(Tensor { spec, values })
        });
        Ok(Self { shape, tensors: tensors.collect::<Result<_, E>>()? })
    }

    /// The values that training starts from. They are the same on every device.
    pub fn fresh(shape: Shape, seed: u64) -> Self {
        let Ok(weights) = Self::collect(shape, |spec| {
            let mut random = generator(seed, &spec.name);
            let draw = |_| match spec.start {
                Start::Constant(value) => value,
                Start::Uniform { bound } => random.random_range(-bound..bound),
                Start::Normal { deviation } => deviation * random.sample::<f32, _>(StandardNormal),
            };
            Ok::<_, Infallible>((0..spec.len()).map(draw).collect())
        });
        weights
    }

    /// These are the weights of a model that has no encoder. All its logits are 0.
    pub fn zeros(shape: Shape) -> Self {
        let Ok(weights) = Self::collect(shape, |spec| Ok::<_, Infallible>(vec![0.0; spec.len()]));
        weights
    }

    /// Rebuilds the weights from what [`flat`](Self::flat) gave. Gives `None` if that is not of
    /// this shape.
    pub fn from_flat(shape: Shape, mut values: &[f32]) -> Option<Self> {
        let take = |spec: &TensorSpec| values.split_off(..spec.len()).map(Vec::from).ok_or(());
        Self::collect(shape, take).ok().filter(|_| values.is_empty())
    }

    /// The same network with room for more `verbs` and `nouns`, whose logits are always 0.
    pub fn widened(&self, verbs: usize, nouns: usize) -> Self {
        let mut tensors = self.tensors.iter();
        let Ok(weights) = Self::collect(Shape { verbs, nouns, ..self.shape }, |spec| {
            let mut values = tensors.next().map(|own| own.values.clone()).unwrap_or_default();
            values.resize(spec.len(), 0.0);
            Ok::<_, Infallible>(values)
        });
        weights
    }

    /// Every tensor's values, end to end.
    pub fn flat(&self) -> Vec<f32> {
        self.tensors.iter().map(|tensor| tensor.values.as_slice()).collect::<Vec<_>>().concat()
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    pub fn layers(&self) -> Layers<&[f32]> {
        let Ok(layers) = self.convert(|tensor| Ok::<_, Infallible>(tensor.values.as_slice()));
        layers
    }

    /// The same network with another kind of tensor.
    pub fn convert<'a, T, E>(
        &'a self,
        mut convert: impl FnMut(&'a Tensor) -> Result<T, E>,
    ) -> Result<Layers<T>, E> {
        let mut taken = 0;
        Layers::assemble(self.shape, |_| {
            taken += 1;
            convert(&self.tensors[taken - 1])
        })
    }
}
