//! An `Affine` is a weight and a bias, which is all that a linear layer or a norm holds. The type
//! of the two is left open, so that the same struct serves slices, vectors and the tensors of other
//! libraries.

/// A linear layer in PyTorch's `[out, in]` layout, or a LayerNorm's gain and shift.
#[derive(Clone)]
pub struct Affine<T> {
    pub weight: T,
    pub bias: T,
}

impl<T: AsRef<[f32]>> Affine<T> {
    pub fn borrowed(&self) -> Affine<&[f32]> {
        Affine { weight: self.weight.as_ref(), bias: self.bias.as_ref() }
    }
}
