//! A `Shape` holds the sizes of a network. They have limits, so that a damaged file or a mistaken
//! recipe cannot ask for too much memory.

use serde::Serialize;

use super::Layers;
use crate::error::require;
use crate::{Error, Result};

/// The number of frames that a prediction is made from.
pub const WINDOW: usize = 10;
pub const TRS_HIDDEN: usize = 128;

pub const MAX_DIM: usize = 65_536;
const MAX_WIDTH: usize = 16_384;
const MAX_LAYERS: usize = 64;
const MAX_PAIRS: usize = 1 << 24;
const MAX_PARAMETERS: usize = 500_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Shape {
    /// The number of values in one frame's features.
    pub dim: usize,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub feed_forward: usize,
    pub verbs: usize,
    pub nouns: usize,
    pub trs: bool,
}

impl Shape {
    pub fn check(&self) -> Result<()> {
        for (key, size, limit) in [
            ("dim", self.dim, MAX_DIM),
            ("width", self.width, MAX_WIDTH),
            ("layers", self.layers, MAX_LAYERS),
            ("feed_forward", self.feed_forward, 4 * MAX_WIDTH),
        ] {
            require((1..=limit).contains(&size), key, size, &format!("from 1 to {limit}"))?;
        }
        let rule = format!("that divides `width`, {}", self.width);
        require(self.width.is_multiple_of(self.heads), "heads", self.heads, &rule)?;
        if !(1..=MAX_PAIRS).contains(&self.verbs.saturating_mul(self.nouns)) {
            let cause = format!("there are {} verbs and {} nouns", self.verbs, self.nouns);
            return Err(Error::new(cause, format!("Keep their product from 1 to {MAX_PAIRS}")));
        }
        if self.parameters() > MAX_PARAMETERS {
            let cause = format!("the model would have {} parameters", self.parameters());
            let remedy =
                format!("Lower `width`, `layers` or `feed_forward` to stay under {MAX_PARAMETERS}");
            return Err(Error::new(cause, remedy));
        }
        Ok(())
    }

    /// Counts the trainable values. The graph is counted from labels, so it has none.
    pub fn parameters(&self) -> usize {
        Layers::specs(*self).iter().map(|spec| spec.len()).sum()
    }

    /// Counts the values of the scoring head, and each block's beta.
    pub fn trs_parameters(&self) -> usize {
        let specs = Layers::specs(*self).into_iter();
        let of_trs =
            specs.filter(|spec| spec.name.starts_with("trs.") || spec.name.ends_with(".beta"));
        if self.trs { of_trs.map(|spec| spec.len()).sum() } else { 0 }
    }
}
