//! A `Prediction` is what the engine says at each step. It holds the likeliest actions, and how far
//! each frame of the window can be trusted.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::follower::{DONE_SHOWN, THEN_SHOWN};
use crate::{Camera, WINDOW};

pub const TOP_ACTIONS: usize = 5;

/// What the wearer will do next, and how far each recent frame can be trusted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The newest frame's stream time, in seconds.
    pub t_s: f64,
    /// How much evidence the prediction rests on.
    pub state: State,
    /// The five likeliest actions, best first; fewer only if the model knows fewer.
    pub actions: Vec<Action>,
    /// The action to show or act on. It is the likeliest, but that a model may hold on to the one
    /// before until another is clearly likelier, so that it does not flicker.
    pub leading: Action,
    /// The action under way. It is absent between actions, and for a model with no follower.
    pub now: Option<Action>,
    /// How long it is until the next action starts. It is absent for a model with no follower.
    pub starts_in_s: Option<Wait>,
    /// Up to three actions that are expected after the next, in order.
    pub then: Vec<Action>,
    /// Up to three actions that were last seen to be done in this attempt at the task, oldest first.
    pub done: Vec<Action>,
    /// The next action, at the one step at which it is worth saying aloud. There are none unless
    /// [`Options::announce`](crate::Options::announce) is set.
    pub announcement: Option<Action>,
    /// Each frame of the window has a reliability from 0 to 1, oldest first. It is 0 where padded.
    pub reliability: [f32; WINDOW],
    /// The positions that hold no frame: before the stream began, or lost.
    pub padded: [bool; WINDOW],
    /// What is wrong with the newest picture. It is absent for features, and for a picture under
    /// 128 by 72 pixels.
    pub camera: Option<Camera>,
    /// The fault to tell the wearer of. It begins and ends a little after `camera` shows it, so that
    /// it does not flicker, and is never `Ok`.
    pub camera_fault: Option<Camera>,
    /// Whether the scene is like those that the model was trained on. It is absent if the model
    /// keeps no scenes, if any scene is allowed, and until there has been a good frame.
    pub familiar: Option<bool>,
    /// Why `state` is `Unsure`. It is empty in any other state.
    pub unsure_because: Vec<Reason>,
}

impl Prediction {
    /// An empty prediction for the decoder to fill.
    #[doc(hidden)]
    pub fn blank() -> Self {
        Self {
            t_s: 0.0,
            state: State::Warming,
            actions: Vec::with_capacity(TOP_ACTIONS),
            leading: Action::new("", "", 0.0),
            now: None,
            starts_in_s: None,
            then: Vec::with_capacity(THEN_SHOWN),
            done: Vec::with_capacity(DONE_SHOWN),
            announcement: None,
            reliability: [0.0; WINDOW],
            padded: [true; WINDOW],
            camera: None,
            camera_fault: None,
            familiar: None,
            unsure_because: Vec::with_capacity(Reason::ALL.len()),
        }
    }
}

/// A verb and a noun, with their probability.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Action {
    /// What is done.
    pub verb: Arc<str>,
    /// What it is done to. It is empty for an action that has no noun.
    pub noun: Arc<str>,
    /// The probability of this pair among all pairs.
    pub p: f32,
}

impl Action {
    #[doc(hidden)]
    pub fn new(verb: impl Into<Arc<str>>, noun: impl Into<Arc<str>>, p: f32) -> Self {
        Self { verb: verb.into(), noun: noun.into(), p }
    }
}

/// An action is written as its verb and any noun.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&action_name(&self.verb, &self.noun))
    }
}

pub fn action_name(verb: &str, noun: &str) -> String {
    if noun.is_empty() { verb.to_owned() } else { format!("{verb} {noun}") }
}

/// The wait until the next action starts, in seconds. Eight starts in ten lie between `p10` and `p90`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// One wait in ten is shorter than this.
    pub p10: f32,
    /// Half of the waits are shorter than this.
    pub p50: f32,
    /// One wait in ten is longer than this.
    pub p90: f32,
}

impl Wait {
    #[doc(hidden)]
    pub fn new([p10, p50, p90]: [f32; 3]) -> Self {
        Self { p10, p50, p90 }
    }
}

/// A wait is written in whole seconds, as `in about 5 s (2 to 14)`.
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in about {:.0} s ({} to {})", self.p50, self.p10.floor(), self.p90.ceil())
    }
}

/// How much evidence a prediction rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// The stream is younger than the window.
    Warming,
    /// The window has filled.
    Ready,
    /// It should not be acted on, for the reasons in [`Prediction::unsure_because`].
    Unsure,
}

impl State {
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Warming => "warming",
            Self::Ready => "ready",
            Self::Unsure => "unsure",
        }
    }
}

/// Why a prediction is unsure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The camera has a fault, or had one for most of the window.
    Camera,
    /// The scene is not like those that the model was trained on.
    Unfamiliar,
    /// Most of the window is lost, or none of it can be trusted.
    LostFrames,
    /// No action is likely enough.
    LowProbability,
}

impl Reason {
    #[doc(hidden)]
    pub const ALL: [Self; 4] =
        [Self::Camera, Self::Unfamiliar, Self::LostFrames, Self::LowProbability];

    /// The word that the JSON output has, such as `lost_frames`.
    pub fn name(self) -> &'static str {
        ["camera", "unfamiliar", "lost_frames", "low_probability"][self as usize]
    }

    /// Plain words for the wearer. [`Camera::message`] says more while a fault lasts.
    pub fn message(self) -> &'static str {
        match self {
            Self::Camera => "Too few recent pictures are good",
            Self::Unfamiliar => "The model does not know this scene",
            Self::LostFrames => "Too few recent frames can be trusted",
            Self::LowProbability => "No action is likely enough",
        }
    }
}
