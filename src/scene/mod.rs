//! This module draws the synthetic scene of the demo: a tabletop, seen from the head of someone who
//! works at it. The tool in the hand foretells the verb, and the hand's heading foretells the noun.
//! A seed fixes the actions and their times, so every drawn video comes with its labels.
#![cfg_attr(not(feature = "video"), allow(dead_code))]

#[cfg(feature = "video")]
mod art;
#[cfg(feature = "video")]
mod brush;
#[cfg_attr(not(feature = "video"), path = "painter_absent.rs")]
mod painter;

use std::str::FromStr;

use forelook_core::random::generator;
pub use painter::Painter;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::{Error, Result};

pub const STAGE_SIZE: (u32, u32) = (960, 540);
pub const STAGE_FPS: f64 = 24.0;
/// A take of no stated length lasts this long, which is longer than anyone watches.
pub const LONGEST_TAKE_S: f64 = 86_400.0;
const WITHDRAWAL_S: f64 = 0.7;

/// A take is one video of the scene. The same seed gives the same pictures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Take {
    pub seed: u64,
    pub duration_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    None,
    Knife,
    Spoon,
    Jug,
    Sponge,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Thing {
    Bread,
    Tomato,
    Bowl,
    Cup,
    Plate,
}

const ACTIONS: [(Tool, Thing); 10] = [
    (Tool::Knife, Thing::Bread),
    (Tool::None, Thing::Bread),
    (Tool::Knife, Thing::Tomato),
    (Tool::None, Thing::Tomato),
    (Tool::Spoon, Thing::Bowl),
    (Tool::Jug, Thing::Bowl),
    (Tool::Spoon, Thing::Cup),
    (Tool::Jug, Thing::Cup),
    (Tool::Sponge, Thing::Plate),
    (Tool::None, Thing::Plate),
];

/// The hand comes into view at `reach_s`, and works from `start_s` to `end_s`.
#[derive(Clone, Copy, Debug)]
pub struct Act {
    tool: Tool,
    thing: Thing,
    reach_s: f64,
    pub start_s: f64,
    pub end_s: f64,
}

impl Act {
    pub fn verb(&self) -> &'static str {
        match self.tool {
            Tool::None => "take",
            Tool::Knife => "cut",
            Tool::Spoon => "stir",
            Tool::Jug => "fill",
            Tool::Sponge => "wipe",
        }
    }

    pub fn noun(&self) -> &'static str {
        match self.thing {
            Thing::Bread => "bread",
            Thing::Tomato => "tomato",
            Thing::Bowl => "bowl",
            Thing::Cup => "cup",
            Thing::Plate => "plate",
        }
    }
}

impl Take {
    /// Every action comes once in each round, in a new order, so the past foretells little.
    pub fn acts(self) -> Vec<Act> {
        let mut random = generator(self.seed, "scene");
        let (mut acts, mut reach_s, mut round) = (Vec::new(), 0.5, ACTIONS);
        loop {
            round.shuffle(&mut random);
            for (tool, thing) in round {
                let start_s = reach_s + random.random_range(2.0..2.8);
                let end_s = start_s + random.random_range(0.9..1.3);
                if end_s > self.duration_s {
                    return acts;
                }
                acts.push(Act { tool, thing, reach_s, start_s, end_s });
                reach_s = end_s + WITHDRAWAL_S;
            }
        }
    }
}

impl FromStr for Take {
    type Err = Error;

    /// Parses `SEED` or `SEED:SECONDS`.
    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (seed, duration_s) = match text.split_once(':') {
                Some((seed, seconds)) => (seed, seconds.parse().ok()?),
                None => (text, LONGEST_TAKE_S),
            };
            let take = Self { seed: seed.parse().ok()?, duration_s };
            (duration_s > 0.0 && duration_s <= LONGEST_TAKE_S).then_some(take)
        };
        let remedy = "Give scene:SEED or scene:SEED:SECONDS, such as scene:7:60";
        parse()
            .ok_or_else(|| Error::new(format!("`scene:{text}` is no scene"), remedy).into_usage())
    }
}
