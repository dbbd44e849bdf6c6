//! These are the measures of one picture: the colour, detail and clipping of each of its tiles.
//! They hold no judgement, and know nothing of the pictures before.

use std::array::from_fn;

/// Every picture is measured at this size, so that a measure means the same for any camera.
pub const WIDTH: usize = 128;
pub const HEIGHT: usize = 72;
const TILE_WIDTH: usize = 16;
const TILE_HEIGHT: usize = 12;
const COLUMNS: usize = WIDTH / TILE_WIDTH;
pub const TILES: usize = COLUMNS * HEIGHT / TILE_HEIGHT;

/// Detail is measured across, down and along both diagonals, since motion blur spares all but one.
const DIRECTIONS: [(isize, isize); 4] = [(1, 0), (0, 1), (1, 1), (-1, 1)];
/// Fine detail is taken over one pixel, and coarse detail over this many.
const COARSE_REACH: usize = 3;
const CLIPPED_FROM: u8 = 240;
const BLACK_BELOW: f32 = 10.0;
/// The mean square of a change that is only noise is at most this.
const MOST_NOISE: f32 = 50.0;

/// Rows of luma, from 0 to 255.
pub type Luma = Vec<[f32; WIDTH]>;

#[derive(Clone, Copy)]
pub struct Tile {
    pub colour: [f32; 3],
    /// These are mean squares of second differences, which a smooth shade does not raise.
    pub fine: [f32; 4],
    pub coarse: [f32; 4],
    /// The share of pixels in which two channels are at their limit.
    pub clipped: f32,
    pub black: f32,
}

impl Tile {
    pub fn light(&self) -> f32 {
        luma(self.colour)
    }

    /// Noise adds as much to the fine measure as to the coarse, so their difference is free of it.
    pub fn detail(&self) -> f32 {
        mean((0..4).map(|way| (self.coarse[way] - self.fine[way]).max(0.0))).sqrt()
    }
}

pub struct Measures {
    pub tiles: [Tile; TILES],
    pub luma: Luma,
}

impl Measures {
    /// `view` is the picture at [`WIDTH`] by [`HEIGHT`].
    pub fn of(view: &[[u8; 3]]) -> Self {
        let rows = view.as_chunks::<WIDTH>().0;
        let luma: Luma = rows.iter().map(|row| row.map(|rgb| luma(rgb.map(f32::from)))).collect();
        let [fine, coarse] =
            [1, COARSE_REACH].map(|reach| DIRECTIONS.map(|way| curvature(&luma, way, reach)));
        let colours = [0, 1, 2].map(|c| tile_means(|y| rows[y].map(|rgb| f32::from(rgb[c]))));
        let is_clipped = |[r, g, b]: [u8; 3]| r.min(g).max(r.max(g).min(b)) >= CLIPPED_FROM;
        let clipped = tile_means(|y| rows[y].map(|rgb| f32::from(is_clipped(rgb))));
        let black = tile_means(|y| luma[y].map(|value| f32::from(value < BLACK_BELOW)));
        let tiles = from_fn(|at| Tile {
            colour: from_fn(|channel| colours[channel][at]),
            fine: from_fn(|way| fine[way][at]),
            coarse: from_fn(|way| coarse[way][at]),
            clipped: clipped[at],
            black: black[at],
        });
        Self { tiles, luma }
    }

    /// Each tile's shift since `before` in pixels, squared and weighted, and then its weight.
    ///
    /// Only the change that a shift explains is counted, so noise and flicker add next to nothing.
    pub fn motion(&self, before: &Self) -> [(f32, f32); TILES] {
        let change = |y: usize, x: usize| self.luma[y][x] - before.luma[y][x];
        let squares = tile_means(|y| from_fn(|x| change(y, x).powi(2)));
        let [across, down] = [(1, 0), (0, 1)].map(|(right, below)| {
            let slope = |y: usize| -> [f32; WIDTH] {
                let (upper, lower) = (y.saturating_sub(below), (y + below).min(HEIGHT - 1));
                let mut slope = [0.0; WIDTH];
                let pairs = self.luma[upper].iter().zip(&self.luma[lower][2 * right..]);
                for (slope, (a, b)) in slope[right..].iter_mut().zip(pairs) {
                    *slope = (b - a) / 2.0;
                }
                slope
            };
            let slopes: Luma = (0..HEIGHT).map(slope).collect();
            let explained = tile_means(|y| from_fn(|x| slopes[y][x] * change(y, x)));
            (explained, tile_means(|y| slopes[y].map(|slope| slope * slope)))
        });
        from_fn(|at| {
            let part = |(explained, weight): &([f32; TILES], [f32; TILES])| {
                explained[at].powi(2) / (weight[at] + 1.0)
            };
            // A shift explains this much of pure noise by chance.
            let chance = 2.0 * squares[at].min(MOST_NOISE) / (TILE_WIDTH * TILE_HEIGHT) as f32;
            (part(&across) + part(&down) - chance, across.1[at] + down.1[at])
        })
    }

    /// The correlation of the two pictures' tiles. It is near 1 for one view, however it is dimmed.
    pub fn resemblance(&self, other: &Self) -> f32 {
        let [own, other] = [self, other].map(|measures| {
            let lights = measures.tiles.map(|tile| tile.light());
            let centre = mean(lights);
            lights.map(|light| light - centre)
        });
        let dot = |a: [f32; TILES], b: [f32; TILES]| mean((0..TILES).map(|at| a[at] * b[at]));
        dot(own, other) / (dot(own, own) * dot(other, other) + 1e-3).sqrt()
    }
}

/// How far the picture breaks at a few exact columns, as where a decoder has misplaced blocks.
///
/// `rows` are at the picture's own size, since scaling would spread a seam.
pub fn seams<'a>(rows: impl Iterator<Item = &'a [[u8; 3]]>) -> f32 {
    /// A step is capped, so that one strong edge of the scene counts for less than many weak ones.
    const LARGEST_STEP: u8 = 24;
    let (mut steps, mut count) = (Vec::new(), 0.0);
    for row in rows {
        steps.resize(row.len() - 1, 0u16);
        for (sum, (left, right)) in steps.iter_mut().zip(row.iter().zip(&row[1..])) {
            *sum += u16::from(left[1].abs_diff(right[1]).min(LARGEST_STEP));
        }
        count += 1.0;
    }
    let spike = |near: &[u16]| near[2].saturating_sub(near[0].max(near[4]));
    let mut spikes: Vec<u16> = steps.windows(5).map(spike).collect();
    // Blocks break one column in 32 or more. The scene's own edges seldom break half as many.
    let rank = spikes.len() - steps.len() / 64;
    let spike = f32::from(*spikes.select_nth_unstable(rank).1);
    spike / (mean(steps.iter().map(|sum| f32::from(*sum))) + 4.0 * count)
}

pub fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.3 * red + 0.59 * green + 0.11 * blue
}

/// The mean of no values is 0.
pub fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, n), value| (sum + value, n + 1));
    sum / count.max(1) as f32
}

/// The value that a `share` of the others lie under. That of no values is 0.
pub fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    values.sort_unstable_by(f32::total_cmp);
    values.get((share * values.len() as f32) as usize).copied().unwrap_or(0.0)
}

/// Each tile's mean square of second differences. Pixels too near the border count as 0.
fn curvature(luma: &Luma, (right, below): (isize, isize), reach: usize) -> [f32; TILES] {
    let (margin, rows) = (reach * right.unsigned_abs(), reach * below.unsigned_abs());
    let [from, to] = [-right, right].map(|way| margin.wrapping_add_signed(way * reach as isize));
    tile_means(|y| {
        let mut squares = [0.0; WIDTH];
        if (rows..HEIGHT - rows).contains(&y) {
            let ends = luma[y - rows][from..].iter().zip(&luma[y + rows][to..]);
            let inner = squares[margin..WIDTH - margin].iter_mut().zip(&luma[y][margin..]);
            for ((square, centre), (a, b)) in inner.zip(ends) {
                *square = (a + b - 2.0 * centre).powi(2);
            }
        }
        squares
    })
}

fn tile_means(row: impl Fn(usize) -> [f32; WIDTH]) -> [f32; TILES] {
    let mut means = [0.0; TILES];
    for (band, means) in means.chunks_mut(COLUMNS).enumerate() {
        let mut sums = [0.0; WIDTH];
        for y in band * TILE_HEIGHT..(band + 1) * TILE_HEIGHT {
            sums.iter_mut().zip(row(y)).for_each(|(sum, value)| *sum += value);
        }
        for (mean, sums) in means.iter_mut().zip(sums.chunks(TILE_WIDTH)) {
            *mean = sums.iter().sum::<f32>() / (TILE_WIDTH * TILE_HEIGHT) as f32;
        }
    }
    means
}
