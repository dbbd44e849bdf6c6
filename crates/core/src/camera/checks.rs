//! Each check scores one thing that a picture may have lost, and a score of 1 is a fault.
//!
//! A score is a measure over its threshold. So the least of several scores means "all of these",
//! and the greatest "any of these". `docs/camera.md` gives the reasons for each check.

use super::measures::{TILES, Tile, luma, mean, quantile};
use super::quality::{Quality, Usual, is_flat, share};

/// The brightest parts of a picture have more luma than this. Up to the second level, they must
/// also stand out from the noise.
const DARKEST_SCENE: f32 = 22.0;
const DIMMEST_NOISY_SCENE: f32 = 60.0;
const MOST_CLIPPED: f32 = 0.42;

/// These are shares of the picture. A cover is this much flat surface of a new colour, where the
/// picture has also grown this much flatter than usual.
const NEW_SURFACE: f32 = 0.38;
const FLATNESS_GAINED: f32 = 0.3;
/// Each of these is enough alone: flatness that came in one step, a new surface that is coloured like
/// a cover, and any surface that is.
const FLATNESS_GAINED_AT_ONCE: f32 = 0.42;
const NEW_COVER: f32 = 0.5;
const ANY_COVER: f32 = 0.75;
/// Two colours this far apart, in RGB from 0 to 255, are of different things.
const OTHER_COLOUR_FROM: f32 = 22.0;
/// A flat part of the picture with less light than this is in the shadow of something.
const DARKEST_WALL: f32 = 40.0;

/// A blurred picture keeps under these shares of its usual sharpness and detail. A veiled one may
/// stay sharp, and so must lose more detail.
const BLURRED_SHARPNESS: f32 = 0.66;
const BLURRED_DETAIL: f32 = 0.55;
const VEILED_DETAIL: f32 = 0.44;
const LEAST_SHARPNESS: f32 = 0.17;

/// A damaged picture has this much more of each than is usual.
const STREAKS_GAINED: f32 = 0.22;
const SEAMS_GAINED: f32 = 0.5;
/// These stand in for the usual until a stream has had a good picture.
const MOST_STREAKS: f32 = 0.4;
const MOST_SEAMS: f32 = 0.6;
/// Snow has at least this standard deviation, in levels of luma.
const SNOW_NOISE: f32 = 7.0;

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
        under(brightest, DARKEST_SCENE).max(all([under(brightest, DIMMEST_NOISY_SCENE), noise]))
    }

    pub fn glare(&self) -> f32 {
        self.clipped() / MOST_CLIPPED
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
            let by_colour = self.flat_share(is_cover) / NEW_COVER;
            all([self.flat_share(is_new) / NEW_SURFACE, gained / FLATNESS_GAINED])
                .max(gained_at_once / FLATNESS_GAINED_AT_ONCE)
                .max(by_colour)
        });
        against_usual.max(self.flat_share(is_like_a_cover) / ANY_COVER)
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
            let sharpness = under(self.now.sharpness, BLURRED_SHARPNESS * usual.sharpness);
            all([sharpness, under(self.now.detail, BLURRED_DETAIL * usual.detail)])
        });
        against_usual.max(under(self.now.sharpness, LEAST_SHARPNESS))
    }

    /// Detail has faded everywhere, as behind steam or grease.
    pub fn veiled(&self) -> f32 {
        // A wall comes into view bit by bit, so the picture before it is already plain.
        let detailed = self.usual.filter(|usual| self.last_good.flat < usual.quality.flat + 0.25);
        detailed.map_or(0.0, |usual| under(self.now.detail, VEILED_DETAIL * usual.quality.detail))
    }

    /// The picture has what only a decoder or a dead input makes: streaks, seams or snow.
    pub fn damaged(&self) -> f32 {
        let (now, usual) = (self.now, self.usual.map(|usual| usual.quality));
        let streaks =
            (now.streaked - usual.map_or(MOST_STREAKS, |usual| usual.streaked)) / STREAKS_GAINED;
        // Motion blur leaves streaks too, and is judged by how long it lasts.
        let streaks = if self.blurred() < 1.0 { streaks } else { 0.0 };
        let seams = (now.seams - usual.map_or(MOST_SEAMS, |usual| usual.seams)) / SEAMS_GAINED;
        let risen = usual.map_or(0.0, |usual| {
            all([now.noise / (3.0 * usual.noise + 1.0), self.graininess() / 0.45])
        });
        let snow = all([now.noise / SNOW_NOISE, risen.max(self.graininess() / 0.8)]);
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
    // Most scenes have a little of any dull colour, so a few tiles do not make it known.
    among.iter().filter(|other| square(other) < OTHER_COLOUR_FROM.powi(2)).count() <= TILES / 8
}

/// The score of a measure that is at fault when it is under `threshold`.
pub fn under(measure: f32, threshold: f32) -> f32 {
    threshold / measure.max(1e-6)
}

pub fn all<const N: usize>(scores: [f32; N]) -> f32 {
    scores.into_iter().fold(f32::INFINITY, f32::min)
}
