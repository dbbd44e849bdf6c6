//! Convolutional backbones are made of the layers in this file. The type of filter is left open, so
//! that one description serves the file's weights, our own kernels and libtorch.

pub use forelook_kernels::Pool;

use crate::Result;

pub enum Layer<F> {
    /// A ReLU follows this filter.
    Convolution(F),
    WithoutRelu(F),
    Pool(Pool),
    /// The output of `last` is added to the input, or to its `shortcut`, before any ReLU.
    Residual {
        front: Vec<Layer<F>>,
        shortcut: Option<F>,
        last: F,
        has_relu: bool,
    },
    /// Each branch takes the same maps, and their channels are joined.
    Branches(Vec<Vec<Layer<F>>>),
}

impl<F> Layer<F> {
    /// The same layers with other filters, which are made in the order of use.
    pub fn convert<'a, G>(
        layers: &'a [Self],
        convert: &mut dyn FnMut(&'a F) -> Result<G>,
    ) -> Result<Vec<Layer<G>>> {
        let one = |layer: &'a Self| {
            Ok(match layer {
                Self::Convolution(filter) => Layer::Convolution(convert(filter)?),
                Self::WithoutRelu(filter) => Layer::WithoutRelu(convert(filter)?),
                Self::Pool(pool) => Layer::Pool(*pool),
                Self::Residual { front, shortcut, last, has_relu } => Layer::Residual {
                    front: Self::convert(front, convert)?,
                    shortcut: shortcut.as_ref().map(&mut *convert).transpose()?,
                    last: convert(last)?,
                    has_relu: *has_relu,
                },
                Self::Branches(branches) => {
                    let each = branches.iter().map(|branch| Self::convert(branch, convert));
                    Layer::Branches(each.collect::<Result<_>>()?)
                }
            })
        };
        layers.iter().map(one).collect()
    }
}
