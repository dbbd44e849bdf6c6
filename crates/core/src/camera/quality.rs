//! A picture's quality is what its tiles add up to. A stream's usual quality is a running mean of
//! that of its good pictures, and a fault is mostly a loss against it.

use std::array::from_fn;

use super::measures::{TILES, Tile, mean, quantile};

/// Detail is divided by the light plus this, so that a dim room has as much as a bright one.
const BLACK_LEVEL: f32 = 16.0;
/// A tile with less detail than this, against the light, shows nothing.
const FLAT_BELOW: f32 = 0.045;
/// A tile that is usually blacker than this lies outside the lens's circle, or in a black bar.
const BORDER_BLACK_SHARE: f32 = 0.1;
/// Where even the plainest tiles have more fine detail than this, against the light, the rest of it
/// is the scene's.
const MOST_NOISE: f32 = 0.04;

#[derive(Clone, Copy, Debug)]
pub struct Quality {
    /// The mean luma, from 0 to 255.
    pub light: f32,
    /// The fine detail in the weakest direction, against the light and without the noise.
    pub detail: f32,
    /// Fine detail over coarse, in the weakest direction. It is 0.58 for a perfect edge.
    pub sharpness: f32,
    /// The share of tiles that show nothing.
    pub flat: f32,
    /// The share of tiles that change in one direction alone.
    pub streaked: f32,
    pub seams: f32,
    /// The standard deviation of the noise, in levels of luma.
    pub noise: f32,
}

impl Quality {
    pub fn of(tiles: &[Tile], seams: f32) -> Self {
        let light = mean(tiles.iter().map(Tile::light));
        // The plainest tiles hold little but noise.
        let noise = quantile(tiles.iter().map(|tile| mean(tile.fine)), 0.15);
        let floor = noise.min((MOST_NOISE * (light + BLACK_LEVEL)).powi(2));
        let level = |of: fn(&Tile) -> [f32; 4]| -> [f32; 4] {
            from_fn(|way| mean(tiles.iter().map(|tile| (of(tile)[way] - floor).max(0.0).sqrt())))
        };
        let (fine, coarse) = (level(|tile| tile.fine), level(|tile| tile.coarse));
        let weakest = |values: [f32; 4]| values.into_iter().fold(f32::INFINITY, f32::min);
        // A decoder fills a lost part from above, so streaks that run down need be less pure.
        let is_streaked = |&Tile { coarse: [across, down, ..], .. }: &Tile| {
            across.max(down) > 4.0 && (down < 0.05 * across || across < (0.02 * down).min(3.0))
        };
        Self {
            light,
            detail: weakest(fine) / (light + BLACK_LEVEL),
            sharpness: weakest(from_fn(|way| (fine[way] + 0.4) / (coarse[way] + 1.0))),
            flat: share(tiles, |tile| is_flat(tile, light)),
            streaked: share(tiles, is_streaked),
            seams,
            // A second difference has six times the variance of its pixels.
            noise: (noise / 6.0).sqrt(),
        }
    }
}

pub struct Usual {
    pub quality: Quality,
    pub colours: [[f32; 3]; TILES],
    black: [f32; TILES],
    pictures: f32,
}

impl Usual {
    pub fn new(quality: Quality, tiles: &[Tile; TILES]) -> Self {
        let (colours, black) = (tiles.map(|tile| tile.colour), tiles.map(|tile| tile.black));
        Self { quality, colours, black, pictures: 1.0 }
    }

    /// Takes in a good picture. The first few count equally, and later ones for `share`.
    pub fn learn(&mut self, quality: Quality, tiles: &[Tile; TILES], share: f32) {
        self.pictures += 1.0;
        let share = share.max(self.pictures.recip());
        self.approach(quality, share);
        for ((colour, black), tile) in self.colours.iter_mut().zip(&mut self.black).zip(tiles) {
            *colour = from_fn(|c| colour[c] + share * (tile.colour[c] - colour[c]));
            *black += share * (tile.black - *black);
        }
    }

    pub fn approach(&mut self, to: Quality, share: f32) {
        let own = &mut self.quality;
        let approach = |own: &mut f32, to: f32| *own += share * (to - *own);
        approach(&mut own.detail, to.detail);
        approach(&mut own.sharpness, to.sharpness);
        approach(&mut own.flat, to.flat);
        approach(&mut own.streaked, to.streaked);
        approach(&mut own.seams, to.seams);
        approach(&mut own.noise, to.noise);
    }
}

/// Leaves out a fisheye's corners and black bars, whose edges stay sharp whatever the lens does.
pub fn without_border(tiles: &[Tile; TILES], usual: Option<&Usual>) -> Vec<Tile> {
    let black = usual.map_or(tiles.map(|tile| tile.black), |usual| usual.black);
    let inside = tiles.iter().zip(black).filter(|(_, black)| *black < BORDER_BLACK_SHARE);
    let inside: Vec<Tile> = inside.map(|(tile, _)| *tile).collect();
    if inside.len() >= TILES / 4 { inside } else { tiles.to_vec() }
}

pub fn is_flat(tile: &Tile, light: f32) -> bool {
    tile.detail() < FLAT_BELOW * (light + BLACK_LEVEL)
}

pub fn share(tiles: &[Tile], counts: impl Fn(&Tile) -> bool) -> f32 {
    mean(tiles.iter().map(|tile| f32::from(counts(tile))))
}
