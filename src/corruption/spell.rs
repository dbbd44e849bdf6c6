//! A spell is one occurrence of a camera fault, with a shape, colour and noise of its own. Training
//! shows a model such pictures, and the camera suite scores it on them.

use std::f32::consts::TAU;

use forelook_core::random::Generator;
use image::imageops::fast_blur;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::Severity;
use crate::picture::Picture;

/// These are skin against the light, skin in the light, a shadow, and two colours of cloth.
const COVERS: [[f32; 3]; 5] = [
    [110.0, 32.0, 24.0],
    [185.0, 125.0, 100.0],
    [30.0, 26.0, 26.0],
    [50.0, 70.0, 120.0],
    [150.0, 150.0, 145.0],
];
const NOISY_WIDTH: f32 = 480.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PictureFault {
    Covered,
    Dark,
    Glare,
    Defocus,
    MotionBlur,
    Steam,
    Smeared,
    NoSignal,
    Frozen,
}

impl PictureFault {
    pub const ALL: [(&str, Self); 9] = [
        ("covered", Self::Covered),
        ("dark", Self::Dark),
        ("glare", Self::Glare),
        ("defocus", Self::Defocus),
        ("motion_blur", Self::MotionBlur),
        ("steam", Self::Steam),
        ("smeared", Self::Smeared),
        ("no_signal", Self::NoSignal),
        ("frozen", Self::Frozen),
    ];
}

pub struct Spell {
    fault: PictureFault,
    severity: Severity,
    /// This varies the strength that the severity gives.
    scale: f32,
    /// The direction that a cover or a light comes from, or that a blur runs in.
    direction: [f32; 2],
    colour: [f32; 3],
    noise_sigma: f32,
    first: Option<Picture>,
    random: Generator,
}

impl Spell {
    pub fn new(fault: PictureFault, severity: Severity, mut random: Generator) -> Self {
        let colour = COVERS.choose(&mut random).copied().unwrap_or_default();
        let noise_sigma = if fault == PictureFault::Dark { 3.0..12.0 } else { 0.5..4.0 };
        Self {
            fault,
            severity,
            scale: random.random_range(0.85..1.2),
            direction: random.random_range(0.0..TAU).sin_cos().into(),
            colour: colour.map(|value| value * random.random_range(0.85..1.15)),
            noise_sigma: random.random_range(noise_sigma),
            first: None,
            random,
        }
    }

    /// Takes each picture of the spell in turn. Sizes are shares of the picture.
    pub fn apply(&mut self, picture: &Picture) -> Picture {
        let strength = |by_severity: [f32; 3]| self.scale * self.severity.pick(by_severity);
        let (width, height) = (picture.width() as f32, picture.height() as f32);
        let [right, down] = self.direction;
        // This runs from 0 at the corner that the fault comes from, to 1 at the opposite one.
        let depth = |x: f32, y: f32| {
            let straight = ((0.5 - x) * right + (0.5 - y) * down) / (right.abs() + down.abs());
            0.5 + straight + 0.02 * (9.0 * (x * down - y * right)).sin()
        };
        let mut spoiled = match self.fault {
            PictureFault::Covered => paint(picture, |x, y, own| {
                let hidden = 0.5 + (strength([0.4, 0.6, 0.9]) - depth(x, y)) / 0.06;
                mix(own, self.colour.map(|value| value * (0.85 + 0.3 * depth(x, y))), hidden)
            }),
            PictureFault::Dark => {
                paint(picture, |_, _, own| own.map(|it| 4.0 + it / strength([4.0, 8.0, 20.0])))
            }
            PictureFault::Glare => paint(picture, |x, y, own| {
                let light = strength([150.0, 230.0, 360.0]) * (1.0 - depth(x, y));
                own.map(|value| 1.3 * value + light)
            }),
            PictureFault::Defocus => fast_blur(picture, width * strength([0.003, 0.006, 0.012])),
            PictureFault::MotionBlur => {
                streak(picture, self.direction.map(|it| it * width * strength([0.02, 0.04, 0.08])))
            }
            PictureFault::Steam => paint(&fast_blur(picture, width * 0.003), |x, y, own| {
                let veil = self.severity.pick([0.3, 0.55, 0.75]) + 0.1 * depth(x, y);
                mix(own, [195.0 * self.scale; 3], veil)
            }),
            PictureFault::Smeared => {
                let last_row = (height * (1.0 - strength([0.25, 0.45, 0.7]))) as u32;
                let repeat = |x, y: u32| *picture.get_pixel(x, y.min(last_row));
                return Picture::from_fn(picture.width(), picture.height(), repeat);
            }
            PictureFault::NoSignal => paint(picture, |x, y, _| {
                let is_inside = (0.3..0.7).contains(&x) && (0.45..0.55).contains(&y);
                let is_stroke = is_inside && (x * 40.0 * self.scale).fract() < 0.4;
                if is_stroke { [240.0; 3] } else { self.colour }
            }),
            PictureFault::Frozen => self.first.get_or_insert_with(|| picture.clone()).clone(),
        };
        // A small picture was scaled down from a sensor's, which averaged its noise.
        let sigma = self.noise_sigma * (width / NOISY_WIDTH).min(1.0);
        for pixel in spoiled.pixels_mut() {
            let noise = sigma * self.random.sample::<f32, _>(StandardNormal);
            pixel.0 = pixel.0.map(|value| (f32::from(value) + noise).round() as u8);
        }
        spoiled
    }
}

/// `colour` takes a pixel's place, as shares of the picture, and its own colour.
fn paint(picture: &Picture, colour: impl Fn(f32, f32, [f32; 3]) -> [f32; 3]) -> Picture {
    let (width, height) = picture.dimensions();
    Picture::from_fn(width, height, |x, y| {
        let own = picture.get_pixel(x, y).0.map(f32::from);
        colour(x as f32 / width as f32, y as f32 / height as f32, own).map(|it| it as u8).into()
    })
}

fn mix(own: [f32; 3], other: [f32; 3], share: f32) -> [f32; 3] {
    [0, 1, 2].map(|c| own[c] + share.clamp(0.0, 1.0) * (other[c] - own[c]))
}

/// Averages along a line of `length_px` across and down.
fn streak(picture: &Picture, length_px: [f32; 2]) -> Picture {
    const SAMPLES: u16 = 16;
    let (width, height) = picture.dimensions();
    let along = |sample| f32::from(sample) / f32::from(SAMPLES - 1) - 0.5;
    let shifts: Vec<_> =
        (0..SAMPLES).map(|at| length_px.map(|px| (px * along(at)) as i32)).collect();
    Picture::from_fn(width, height, |x, y| {
        let mut sums = [0u16; 3];
        for [right, down] in &shifts {
            let x = x.saturating_add_signed(*right).min(width - 1);
            let pixel = picture.get_pixel(x, y.saturating_add_signed(*down).min(height - 1));
            sums = [0, 1, 2].map(|c| sums[c] + u16::from(pixel[c]));
        }
        sums.map(|sum| (sum / SAMPLES) as u8).into()
    })
}
