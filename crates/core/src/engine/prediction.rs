//! A `Prediction` is what the engine says at each step. It holds the likeliest actions, and how far
//! each frame of the window can be trusted.

use std::sync::Arc;

use serde::Serialize;

use crate::WINDOW;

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
    /// Each frame of the window has a reliability from 0 to 1, oldest first. It is 0 where padded.
    pub reliability: [f32; WINDOW],
    /// The positions that hold no frame: before the stream began, or lost.
    pub padded: [bool; WINDOW],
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
            reliability: [0.0; WINDOW],
            padded: [true; WINDOW],
        }
    }
}

/// A verb and a noun, with their probability.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Action {
    /// What is done.
    pub verb: Arc<str>,
    /// What it is done to.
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

/// How much evidence a prediction rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// The stream is younger than the window.
    Warming,
    /// The window has filled.
    Ready,
    /// Too little of the window can be trusted, or no action is likely enough, to act on it.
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
