//! The painter works out where the hand and the things are at each moment of a take, and draws that
//! frame. It also sways the view a little, as a head camera does.

use std::f32::consts::{PI, TAU};

use forelook_core::random::generator;
use rand::RngExt;
use tiny_skia::{Color, Pixmap, Transform};

use super::brush::{Brush, Point};
use super::{Act, STAGE_SIZE, Take, Thing, Tool, WITHDRAWAL_S, art};
use crate::picture::Picture;
use crate::{Error, Result};

const PLACES: [(Thing, Point); 5] = [
    (Thing::Bowl, (480.0, 165.0)),
    (Thing::Tomato, (290.0, 190.0)),
    (Thing::Cup, (680.0, 185.0)),
    (Thing::Bread, (135.0, 305.0)),
    (Thing::Plate, (825.0, 320.0)),
];
const OUT_OF_VIEW: Point = (500.0, 600.0);
const SHOULDER: Point = (540.0, 980.0);

pub struct Painter {
    acts: Vec<Act>,
    /// The table is never laid quite the same way twice.
    places: [(Thing, Point); 5],
    sway_phase: f32,
    canvas: Pixmap,
}

/// A pose says where the hand is, and how far it has lifted the thing that it takes.
struct Pose {
    act: Act,
    tip: Point,
    lift: f32,
}

impl Painter {
    pub fn new(take: Take, width: u32, height: u32) -> Result<Self> {
        let mut random = generator(take.seed, "table");
        let mut nudge = |value: f32| value + random.random_range(-12.0..12.0);
        Ok(Self {
            acts: take.acts(),
            places: PLACES.map(|(thing, (x, y))| (thing, (nudge(x), nudge(y)))),
            sway_phase: nudge(0.0),
            canvas: Pixmap::new(width, height).ok_or_else(|| Error::bug("an empty canvas"))?,
        })
    }

    pub fn draw(&mut self, t_s: f64) -> Picture {
        let pose = self.pose(t_s);
        let (width, height) = (self.canvas.width(), self.canvas.height());
        let [red, green, blue] = art::WOOD;
        self.canvas.fill(Color::from_rgba8(red, green, blue, u8::MAX));

        let scale = width as f32 / STAGE_SIZE.0 as f32;
        let sway = |hz: f64| ((t_s * hz).fract() as f32 * TAU + self.sway_phase).sin();
        let head = Transform::from_scale(scale, scale)
            .pre_translate(11.0 * sway(0.13) + 3.0 * sway(0.47), 7.0 * sway(0.19))
            .pre_concat(Transform::from_rotate_at(1.1 * sway(0.11), 480.0, 270.0));
        let mut brush = Brush { canvas: &mut self.canvas, frame: head };

        art::room(&mut brush);
        for (thing, place) in self.places {
            let taken = pose.as_ref().filter(|pose| pose.act.thing == thing && pose.lift > 0.0);
            let (place, lift) = taken.map_or((place, 0.0), |pose| (pose.tip, pose.lift));
            art::thing(&mut brush.at(place, 0.0, 1.0 + 0.2 * lift), thing);
        }
        if let Some(Pose { act, tip, lift }) = pose {
            let degrees = (tip.0 - SHOULDER.0).atan2(SHOULDER.1 - tip.1).to_degrees();
            let nearness = 0.85 + tip.1 / 1600.0 + 0.15 * lift;
            art::hand(&mut brush.at(tip, degrees, nearness), act.tool);
        }

        let mut picture = Picture::new(width, height);
        let pixels = picture.as_chunks_mut::<3>().0.iter_mut();
        for (rgb, &[red, green, blue, _]) in pixels.zip(self.canvas.data().as_chunks().0) {
            *rgb = [red, green, blue];
        }
        picture
    }

    fn pose(&self, t_s: f64) -> Option<Pose> {
        let act = *self.acts[..self.acts.partition_point(|act| act.reach_s <= t_s)].last()?;
        let (_, target) = *self.places.iter().find(|(thing, _)| *thing == act.thing)?;
        let progress =
            |from_s: f64, to_s: f64| ((t_s - from_s) / (to_s - from_s)).clamp(0.0, 1.0) as f32;

        // The hand is quick to appear and slow to arrive, as in a real reach.
        let reached = 1.0 - (1.0 - progress(act.reach_s, act.start_s)).powf(1.4);
        let withdrawn = (1.0 - (PI * progress(act.end_s, act.end_s + WITHDRAWAL_S)).cos()) / 2.0;
        let out = reached - withdrawn;
        let work = progress(act.start_s, act.end_s);
        let (effort, beat) = ((PI * work).sin().max(0.0), 3.0 * TAU * work);
        let (across, down) = match act.tool {
            Tool::None => (0.0, 46.0),
            Tool::Knife => (0.0, 26.0 * beat.sin()),
            Tool::Spoon => (22.0 * beat.cos(), 13.0 * beat.sin()),
            Tool::Jug => (0.0, -18.0),
            Tool::Sponge => (38.0 * beat.sin(), 10.0 * beat.cos()),
        };
        let along = |from: f32, to: f32, motion: f32| from + (to - from) * out + effort * motion;
        let tip = (along(OUT_OF_VIEW.0, target.0, across), along(OUT_OF_VIEW.1, target.1, down));
        let is_lifting = act.tool == Tool::None && work < 1.0;
        Some(Pose { act, tip, lift: if is_lifting { effort } else { 0.0 } })
    }
}
