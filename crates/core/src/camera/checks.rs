//! Each check scores one thing that a picture may have lost, and a score of 1 is a fault.
//!
//! A score is a measure over its threshold. So the least of several scores means "all of these",
//! and the greatest "any of these". `docs/camera.md` gives the reasons for each check.

use super::measures::{TILES, Tile, luma, mean, quantile};
use super::quality::{Quality, Usual, is_flat, share};

/// Two colours this far apart, in RGB from 0 to 255, are of different things.
const OTHER_COLOUR_FROM: f32 = 22.0;
/// A flat part of the picture with less light than this is in the shadow of something.
const DARKEST_WALL: f32 = 40.0;

/// One picture, with what it is held against.
pub struct Checks<'a> {
    pub tiles: &'a [Tile],
    pub now: Quality,
    /// This is absent until the stream has had a good picture.
    pub usual: Option<&'a Usual>,
    pub last_good: &'a LastGood,
}

/// What is kept of a stream's last good picture, to tell a sudden change from a gradual one.
#[derive(Clone, Copy)]
pub struct LastGood {
    pub colours: [[f32; 3]; TILES],
    pub flat: f32,
}

impl Checks<'_> {
    pub fn find_nothing(&self) -> bool {
        let scores = [self.dark(), self.glare(), self.covered(), self.blurred(), self.damaged()];
        scores.iter().all(|score| *score < 1.0) && !self.is_drawn()
    }

    pub fn dark(&self) -> f32 {
        let brightest = self.brightest();
        let noise = all([self.graininess() / 0.5, under(self.now.flat, 0.9)]);
        under(brightest, 22.0).max(all([under(brightest, 60.0), noise]))
    }

    pub fn glare(&self) -> f32 {
        self.clipped() / 0.42
    }

    pub fn clipped(&self) -> f32 {
        mean(self.tiles.iter().map(|tile| tile.clipped))
    }

    /// Something with no detail has come before the scene.
    pub fn covered(&self) -> f32 {
        let against_usual = self.usual.map_or(0.0, |usual| {
            let is_new = |colour: [f32; 3]| {
                // Any other colour could be a wall's, unless it came all at once.
                let is_sudden =
                    is_like_a_cover(colour) || is_absent(colour, &self.last_good.colours);
                is_sudden && is_absent(colour, &usual.colours)
            };
            let gained = self.now.flat - usual.quality.flat;
            let gained_at_once = gained.min(self.now.flat - self.last_good.flat);
            // A plain scene has little detail to lose, so there the colour must tell by itself.
            let shadow = DARKEST_WALL.min(0.35 * self.brightest());
            let is_cover =
                |colour| (is_like_skin(colour) || luma(colour) < shadow) && is_new(colour);
            let by_colour = self.flat_share(is_cover) / 0.5;
            all([self.flat_share(is_new) / 0.38, gained / 0.3])
                .max(gained_at_once / 0.42)
                .max(by_colour)
        });
        against_usual.max(self.flat_share(is_like_a_cover) / 0.75)
    }

    /// The share of the picture that is flat, and coloured like skin or shadow.
    pub fn cover_share(&self) -> f32 {
        self.flat_share(is_like_a_cover)
    }

    /// Whether the picture is as red as a finger that the light shines through.
    pub fn is_red(&self) -> bool {
        share(self.tiles, |tile| is_like_skin(tile.colour)) > 0.7
    }

    /// Edges have spread, as by defocus or motion.
    pub fn blurred(&self) -> f32 {
        let against_usual = self.usual.map_or(0.0, |Usual { quality: usual, .. }| {
            let sharpness = under(self.now.sharpness, 0.66 * usual.sharpness);
            all([sharpness, under(self.now.detail, 0.55 * usual.detail)])
        });
        against_usual.max(under(self.now.sharpness, 0.17))
    }

    /// Detail has faded everywhere, as behind steam or grease.
    pub fn veiled(&self) -> f32 {
        // A wall comes into view bit by bit, so the picture before it is already plain.
        let detailed = self.usual.filter(|usual| self.last_good.flat < usual.quality.flat + 0.25);
        detailed.map_or(0.0, |usual| under(self.now.detail, 0.44 * usual.quality.detail))
    }

    /// The picture has what only a decoder or a dead input makes: streaks, seams or snow.
    pub fn damaged(&self) -> f32 {
        let (now, usual) = (self.now, self.usual.map(|usual| usual.quality));
        let streaks = (now.streaked - usual.map_or(0.4, |usual| usual.streaked)) / 0.22;
        // Motion blur leaves streaks too, and is judged by how long it lasts.
        let streaks = if self.blurred() < 1.0 { streaks } else { 0.0 };
        let seams = (now.seams - usual.map_or(0.6, |usual| usual.seams)) / 0.5;
        let risen = usual.map_or(0.0, |usual| {
            all([now.noise / (3.0 * usual.noise + 1.0), self.graininess() / 0.45])
        });
        let snow = all([now.noise / 7.0, risen.max(self.graininess() / 0.8)]);
        streaks.max(seams).max(snow)
    }

    /// Whether the picture is flat but for edges harder than a lens gives, like a card with text.
    pub fn is_drawn(&self) -> bool {
        let strongest = quantile(self.tiles.iter().map(Tile::detail), 0.95);
        self.now.flat > 0.7 && self.now.sharpness > 0.48 && strongest > 30.0
    }

    fn brightest(&self) -> f32 {
        quantile(self.tiles.iter().map(Tile::light), 0.93)
    }

    /// This is 1 for pure noise, and about a quarter for a scene.
    fn graininess(&self) -> f32 {
        let level = |of: fn(&Tile) -> [f32; 4]| mean(self.tiles.iter().flat_map(of));
        level(|tile| tile.fine) / (level(|tile| tile.coarse) + 1.0)
    }

    fn flat_share(&self, counts: impl Fn([f32; 3]) -> bool) -> f32 {
        share(self.tiles, |tile| is_flat(tile, self.now.light) && counts(tile.colour))
    }
}

/// What touches a lens shades itself, or is skin. A wall is lit.
fn is_like_a_cover(colour: [f32; 3]) -> bool {
    luma(colour) < DARKEST_WALL || is_like_skin(colour)
}

fn is_like_skin([red, green, blue]: [f32; 3]) -> bool {
    red > 1.3 * green.max(blue) + 2.0 && blue > 0.4 * green
}

fn is_absent(colour: [f32; 3], among: &[[f32; 3]]) -> bool {
    let square = |other: &[f32; 3]| (0..3).map(|c| (colour[c] - other[c]).powi(2)).sum::<f32>();
    // A scene seldom lacks a shadow, so one tile of the colour does not make it known.
    among.iter().filter(|other| square(other) < OTHER_COLOUR_FROM.powi(2)).count() <= TILES / 8
}

/// The score of a measure that is at fault when it is under `threshold`.
pub fn under(measure: f32, threshold: f32) -> f32 {
    threshold / measure.max(1e-6)
}

pub fn all<const N: usize>(scores: [f32; N]) -> f32 {
    scores.into_iter().fold(f32::INFINITY, f32::min)
}
