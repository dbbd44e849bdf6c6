//! Convolutional backbones are made of the layers in this file. The type of filter is left open, so
//! that one description serves the file's weights, our own kernels and libtorch.

use crate::Result;

/// A ReLU follows every filter, or in a residual block the sum.
pub enum Layer<F> {
    Convolution(F),
    Pool(Pool),
    Residual {
        front: Vec<F>,
        shortcut: Option<F>,
        last: F,
    },
    /// Each branch takes the same maps, and their channels are joined.
    Branches(Vec<Vec<Layer<F>>>),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Pool {
    /// An average counts its padding.
    pub is_average: bool,
    pub stride: usize,
    pub padding: usize,
    /// As in Caffe, a last window may hang over the edge.
    pub rounds_up: bool,
}

impl Pool {
    pub const SIDE: usize = 3;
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
                Self::Pool(pool) => Layer::Pool(*pool),
                Self::Residual { front, shortcut, last } => Layer::Residual {
                    front: front.iter().map(&mut *convert).collect::<Result<_>>()?,
                    shortcut: shortcut.as_ref().map(&mut *convert).transpose()?,
                    last: convert(last)?,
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
