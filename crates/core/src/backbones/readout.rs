//! A read-out says which of a backbone's values become the features: how deep it goes, and how the
//! places in the picture are pooled.

use std::num::NonZeroU8;
use std::ops::Range;
use std::str::FromStr;

use forelook_kernels::{Extent, add};
use serde::{Deserialize, Serialize};

const MAX_CELLS: usize = 16;

/// By default a convolutional backbone gives the mean of its last maps, and DINOv2 its class token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readout {
    /// DINOv2 stops after this many blocks.
    #[serde(default)]
    pub blocks: Option<NonZeroU8>,
    /// The features are the mean of each cell, row by row.
    #[serde(default)]
    pub grid: Option<Grid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "[usize; 2]", into = "[usize; 2]")]
pub struct Grid {
    columns: usize,
    rows: usize,
}

impl Grid {
    pub const WHOLE: Self = Self { columns: 1, rows: 1 };

    /// Appends each cell's mean to `features`. Cells overlap where they do not divide the maps, as
    /// in PyTorch's adaptive pooling.
    pub fn pool(self, (maps, extent): (&[f32], Extent), features: &mut Vec<f32>) {
        let cells = |count: usize, size: usize| {
            (0..count).map(move |at| at * size / count..((at + 1) * size).div_ceil(count))
        };
        let pixels = |y: usize, across: &Range<usize>| {
            maps.chunks(extent.channels).skip(y * extent.width + across.start).take(across.len())
        };
        for down in cells(self.rows, extent.height) {
            for across in cells(self.columns, extent.width) {
                let (first, share) = (features.len(), ((down.len() * across.len()) as f32).recip());
                features.resize(first + extent.channels, 0.0);
                let mean = &mut features[first..];
                down.clone().flat_map(|y| pixels(y, &across)).for_each(|pixel| add(mean, pixel));
                mean.iter_mut().for_each(|sum| *sum *= share);
            }
        }
    }
}

const GRID_REMEDY: &str = "give COLUMNSxROWS, such as 2x2, with 1 to 16 cells";

impl TryFrom<[usize; 2]> for Grid {
    type Error = &'static str;

    fn try_from([columns, rows]: [usize; 2]) -> Result<Self, Self::Error> {
        let fits = (1..=MAX_CELLS).contains(&columns.saturating_mul(rows));
        fits.then_some(Self { columns, rows }).ok_or(GRID_REMEDY)
    }
}

impl From<Grid> for [usize; 2] {
    fn from(grid: Grid) -> Self {
        [grid.columns, grid.rows]
    }
}

impl FromStr for Grid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let size: crate::picture::FrameSize = text.parse().map_err(|_| GRID_REMEDY)?;
        [size.width as usize, size.height as usize].try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_pooled_row_by_row_and_share_a_middle_pixel() {
        let maps: Vec<f32> = (0..6).flat_map(|at| [at as f32, -1.0]).collect();
        let (extent, mut features) = (Extent { height: 2, width: 3, channels: 2 }, Vec::new());
        "2x2".parse::<Grid>().unwrap().pool((&maps, extent), &mut features);
        assert_eq!(features, [0.5, -1.0, 1.5, -1.0, 3.5, -1.0, 4.5, -1.0]);
        for refused in ["0x1", "5x4", "2", "-1x2"] {
            assert_eq!(refused.parse::<Grid>(), Err(GRID_REMEDY));
        }
    }
}
