//! An `Inspector` follows one stream's pictures, and gives the evidence about each. It learns what
//! is usual from the stream itself, so it needs no model.

use std::mem::take;

use super::Evidence;
use super::checks::{Checks, LastGood, all, under};
use super::measures::{Measures, TILES, quantile};
use super::quality::{Quality, Usual, without_border};

const USUAL_HALF_LIFE_S: f64 = 5.0;
/// Bad pictures move what is usual too, slowly, so that no mistake lasts for ever.
const HALF_LIFE_IN_A_FAULT_S: f64 = 120.0;
/// One picture counts for at most this long, however long the gap before it.
const LONGEST_STEP_S: f64 = 2.0;
/// A turn of the head blurs, and a wearer holds still, for less than this.
const LASTING_S: f64 = 0.45;
/// A wholly new view that is plain but lit is taken for a wall after this long.
const NEW_VIEW_AFTER_S: f64 = 10.0;
/// A fault goes on until its score is this far under 1, so that it does not flicker.
const HYSTERESIS: f32 = 1.15;
/// The score of what will be a fault if it lasts.
pub const PENDING: f32 = 0.99;
/// A score this high need not last.
const BEYOND_DOUBT: f32 = 2.0;
/// Scores are capped, so that they stay finite.
const HIGHEST_SCORE: f32 = 99.0;
/// A worn camera moves by more than this in a step, in pixels of the measured picture.
pub const STILL_BELOW_PX: f32 = 0.03;

#[derive(Default)]
pub struct Inspector {
    usual: Option<Usual>,
    previous: Option<Previous>,
    /// When the picture began to be blurred, and to be still.
    blurred_since_s: Option<f64>,
    still_since_s: Option<f64>,
    spell: Option<Spell>,
}

struct Previous {
    t_s: f64,
    measures: Measures,
    evidence: Evidence,
    last_good: LastGood,
}

/// A run of pictures that are bad, or will be if it lasts.
#[derive(Clone, Copy)]
struct Spell {
    since_s: f64,
    is_new_view: bool,
}

impl Inspector {
    /// `t_s` must not run back. `seams` is [`seams`](super::measures::seams) of the same picture.
    pub(super) fn weigh(&mut self, t_s: f64, measures: Measures, seams: f32) -> Evidence {
        let tiles = without_border(&measures.tiles, self.usual.as_ref());
        let now = Quality::of(&tiles, seams);
        let own = LastGood { colours: measures.tiles.map(|tile| tile.colour), flat: now.flat };
        let before = self.previous.take();
        let before = before.as_ref();
        let (step_s, last) = before.map_or_else(Default::default, |it| (t_s - it.t_s, it.evidence));
        let last_good = before.map_or(own, |it| it.last_good);
        let is_same_view = before.is_some_and(|it| measures.resemblance(&it.measures) > 0.6);
        let spell = self.spell.unwrap_or(Spell { since_s: t_s, is_new_view: !is_same_view });
        let (motion_px, shake_px) =
            before.map_or((HIGHEST_SCORE, HIGHEST_SCORE), |it| movement(&measures, &it.measures));

        let usual = self.usual.as_ref();
        let checks = Checks { tiles: &tiles, now, usual, last_good: &last_good };
        let held = |score: f32, last: f32| score * if last >= 1.0 { HYSTERESIS } else { 1.0 };
        let (covered, damaged) = (checks.covered(), held(checks.damaged(), last.damaged));
        let blurred = held(checks.blurred().max(checks.veiled()), last.blurred);
        let is_blurred = lasts(&mut self.blurred_since_s, blurred >= 1.0, t_s, t_s)
            || last.blurred >= 1.0
            || (is_same_view && blurred >= BEYOND_DOUBT);
        // A bare wall has nothing to show motion by.
        let still = all([under(motion_px, STILL_BELOW_PX), (1.0 - now.flat) / 0.1]);
        let still = held(still, last.frozen);
        let is_frozen = lasts(&mut self.still_since_s, still >= 1.0, t_s - step_s, t_s);
        // One coarse frame of a sound stream can have seams too.
        let is_damaged = last.damaged >= PENDING || damaged >= BEYOND_DOUBT;
        let once = |is_sure: bool, score: f32| if is_sure { score } else { score.min(PENDING) };
        let scores = Evidence {
            covered: held(covered, last.covered),
            dark: held(checks.dark(), last.dark),
            glare: held(checks.glare(), last.glare),
            blurred: once(is_blurred, blurred),
            frozen: once(is_frozen, still),
            damaged: once(is_damaged, damaged),
            shake_px,
        };
        let evidence = with_likeliest_cause(scores, &checks, spell);

        // A still picture is as good as any to learn from, and a tripod gives no other.
        let faults = [scores.covered, scores.dark, scores.glare, blurred, damaged];
        let is_good = faults.iter().all(|score| *score < 1.0);
        let is_wall = spell.is_new_view
            && t_s - spell.since_s >= NEW_VIEW_AFTER_S
            && checks.cover_share() < 0.25
            && (Checks { usual: None, ..checks }).find_nothing();
        let share =
            |half_life_s: f64| 1.0 - 0.5f64.powf(step_s.min(LONGEST_STEP_S) / half_life_s) as f32;
        match &mut self.usual {
            Some(usual) if is_good => usual.learn(now, &measures.tiles, share(USUAL_HALF_LIFE_S)),
            Some(usual) if !is_wall => usual.approach(now, share(HALF_LIFE_IN_A_FAULT_S)),
            usual if is_good || is_wall => *usual = Some(Usual::new(now, &measures.tiles)),
            _ => {}
        }
        self.spell = (!is_good).then_some(spell);
        let last_good = if is_good { own } else { last_good };
        self.previous = Some(Previous { t_s, measures, evidence, last_good });
        evidence
    }
}

/// One fault can trip another's check. This moves such a score to the fault that explains it.
fn with_likeliest_cause(mut scores: Evidence, checks: &Checks, spell: Spell) -> Evidence {
    let Evidence { covered, dark, glare, blurred, damaged, .. } = &mut scores;
    if *covered >= 1.0 && checks.is_drawn() {
        *damaged = damaged.max(*covered);
    } else if *dark >= 1.0 && checks.is_red() {
        *covered = covered.max(take(dark));
    } else if *blurred >= 1.0 && checks.clipped() > 0.2 {
        *glare = glare.max(*blurred);
    } else if *blurred >= 1.0 && !spell.is_new_view && checks.cover_share() < 0.25 {
        // The scene still shows through steam, but not through a cover.
        *blurred = blurred.max(take(covered));
    }
    Evidence::from(scores.values().map(|score| score.clamp(0.0, HIGHEST_SCORE)))
}

/// Keeps the time `since_s` which something has held, and says whether that is long enough.
fn lasts(since_s: &mut Option<f64>, holds: bool, from_s: f64, t_s: f64) -> bool {
    *since_s = holds.then_some(since_s.unwrap_or(from_s));
    since_s.is_some_and(|since_s| t_s - since_s >= LASTING_S)
}

/// How far the picture moved as a whole, and how far its stillest parts did, in pixels.
fn movement(now: &Measures, before: &Measures) -> (f32, f32) {
    let tiles = now.motion(before);
    let (squares, weights) = tiles.iter().fold((0.0, 1.0), |(a, b), (c, d)| (a + c, b + d));
    let textured = tiles.iter().filter(|(_, weight)| *weight > 0.25 * weights / TILES as f32);
    let shake_px =
        quantile(textured.map(|(square, weight)| (square / weight).max(0.0).sqrt()), 0.25);
    ((squares / weights).max(0.0).sqrt(), shake_px)
}
