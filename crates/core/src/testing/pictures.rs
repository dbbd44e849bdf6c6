//! These are synthetic pictures for the checks of the camera: a room that a wearer looks around, and
//! ways to change it.

use crate::Pixels;

const WIDTH: usize = 256;
const HEIGHT: usize = 144;

#[derive(Clone)]
pub struct Drawn(Vec<u8>);

/// A number from 0 to 1 that depends on nothing but its arguments.
pub fn scatter(x: usize, y: usize, seed: usize) -> f32 {
    let mixed = (x * 7919 + y * 104_729 + seed * 1_299_709) as u32;
    let mixed = mixed.wrapping_mul(0x9e37_79b1);
    ((mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca6b) >> 8) as f32 / (1 << 24) as f32
}

impl Drawn {
    pub fn new(colour: impl Fn(usize, usize) -> [f32; 3]) -> Self {
        let pixel = |at: usize| colour(at % WIDTH, at / WIDTH).map(|value| value as u8);
        Self((0..WIDTH * HEIGHT).flat_map(pixel).collect())
    }

    /// Slanted patches of colour, seen from a place that moves with each `step`.
    pub fn room(step: usize) -> Self {
        Self::new(|x, y| {
            let (x, y) = (x + 3 * step, y + step);
            let (column, row) = ((3 * x + y) / 61, (3 * y + 2000 - x) / 47);
            [0, 1, 2]
                .map(|c| 50.0 + 110.0 * scatter(column, row, 0) + 30.0 * scatter(column, row, c))
        })
    }

    pub fn at(&self, x: usize, y: usize) -> [f32; 3] {
        let at = 3 * (y.min(HEIGHT - 1) * WIDTH + x.min(WIDTH - 1));
        [0, 1, 2].map(|c| f32::from(self.0[at + c]))
    }

    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self::new(|x, y| self.at(x, y).map(&change))
    }

    pub fn noisy(&self, spread: f32, seed: usize) -> Self {
        Self::new(|x, y| self.at(x, y).map(|value| value + spread * (scatter(x, y, seed) - 0.5)))
    }

    /// Averages over `length` pixels across, or down.
    pub fn streaked(&self, length: usize, [right, down]: [usize; 2]) -> Self {
        Self::new(|x, y| {
            let along =
                |c: usize| (0..length).map(move |at| self.at(x + at * right, y + at * down)[c]);
            [0, 1, 2].map(|c| along(c).sum::<f32>() / length as f32)
        })
    }

    /// Hides a `share` of the picture, from the left.
    pub fn hidden(&self, share: f32, colour: [f32; 3]) -> Self {
        Self::new(|x, y| if (x as f32) < share * WIDTH as f32 { colour } else { self.at(x, y) })
    }

    pub fn pixels(&self) -> Pixels<'_> {
        Pixels::rgb(&self.0, WIDTH as u32, HEIGHT as u32, 3 * WIDTH).unwrap()
    }
}
