//! A `Judge` turns a picture's evidence into a verdict, for one model. It leaves out the checks that
//! the model's own training videos would fail, such as that for a frozen picture on a tripod.

use super::inspector::{PENDING, STILL_BELOW_PX};
use super::measures::{mean, quantile};
use super::{Camera, Evidence};

/// Trust falls from this score on, to [`LEAST_TRUST`] just short of a fault.
const DOUBT_FROM: f32 = 0.8;
const LEAST_TRUST: f32 = 0.55;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub camera: Camera,
    /// The frame's reliability is at most this. It is 0 for a fault, and otherwise over a half.
    pub trust: f32,
    /// Whether the picture is bad, or will be called so if it lasts. Nothing is learnt from it.
    pub is_suspect: bool,
    /// Whether a repeat of an earlier frame may be true, as it may on a tripod.
    pub may_repeat: bool,
}

impl Verdict {
    pub fn is_bad(self) -> bool {
        self.camera != Camera::Ok
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judge {
    pub ignored: Vec<Camera>,
}

impl Judge {
    /// Learns from the evidence of a model's training frames which checks do not suit its camera.
    pub fn of_training(frames: &[Evidence]) -> Self {
        let share = |fault| mean(frames.iter().map(|frame| f32::from(frame.score(fault) >= 1.0)));
        let shake_px = quantile(frames.iter().map(|frame| frame.shake_px), 0.5);
        let is_usual = |fault: &Camera| match fault {
            Camera::Frozen => !frames.is_empty() && shake_px < STILL_BELOW_PX,
            _ => share(*fault) > 0.5,
        };
        Self { ignored: Camera::FAULTS.into_iter().filter(is_usual).collect() }
    }

    pub fn verdict(&self, evidence: &Evidence) -> Verdict {
        let mut checks = Camera::FAULTS.into_iter().filter(|fault| !self.ignored.contains(fault));
        let worst = checks.clone().map(|fault| evidence.score(fault)).fold(0.0, f32::max);
        let fault = checks.find(|fault| evidence.score(*fault) >= 1.0);
        let doubt = (worst - DOUBT_FROM).max(0.0) / (1.0 - DOUBT_FROM);
        Verdict {
            camera: fault.unwrap_or(Camera::Ok),
            trust: if fault.is_some() { 0.0 } else { 1.0 - doubt * (1.0 - LEAST_TRUST) },
            is_suspect: worst >= PENDING,
            may_repeat: self.ignored.contains(&Camera::Frozen),
        }
    }
}
