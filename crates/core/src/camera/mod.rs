//! This module says whether a camera's pictures can be believed. `docs/camera.md` explains how.
//!
//! An [`Inspector`] turns each picture into [`Evidence`], which depends on no model and can be
//! stored. A model's [`Judge`] turns that into a [`Verdict`], and an [`Alarm`] steadies the verdicts.

mod alarm;
mod checks;
mod inspector;
mod judge;
mod measures;
mod quality;
#[cfg(test)]
mod tests;
mod view;

pub use alarm::Alarm;
pub use inspector::Inspector;
pub use judge::{Judge, Verdict};
use serde::{Deserialize, Serialize};
pub use view::is_large_enough;

/// Raise this when a check changes, so that extraction makes its stored evidence again.
pub const CHECKS_VERSION: u32 = 1;

/// What is wrong with a picture, if anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Camera {
    /// No fault was found.
    Ok,
    /// Something hides all or most of the scene.
    Covered,
    /// There is too little light to see the scene.
    Dark,
    /// Light has washed out much of the scene.
    Glare,
    /// Defocus, motion, steam or grease has taken the detail.
    Blurred,
    /// The picture has stopped, though the camera is worn.
    Frozen,
    /// The picture is smeared or broken by lost data, or is a "no signal" card or snow.
    Damaged,
}

impl Camera {
    /// Where a picture has several faults, the first of them here is the one that is named.
    #[doc(hidden)]
    pub const FAULTS: [Self; 6] =
        [Self::Glare, Self::Damaged, Self::Dark, Self::Covered, Self::Blurred, Self::Frozen];

    /// The word that the JSON output has, such as `covered`.
    pub fn name(self) -> &'static str {
        ["ok", "covered", "dark", "glare", "blurred", "frozen", "damaged"][self as usize]
    }

    /// Plain words for the wearer, such as "The lens is covered".
    pub fn message(self) -> &'static str {
        match self {
            Self::Ok => "The picture is good",
            Self::Covered => "The lens is covered",
            Self::Dark => "The picture is too dark",
            Self::Glare => "Glare hides the scene",
            Self::Blurred => "The picture is blurred",
            Self::Frozen => "The picture is frozen",
            Self::Damaged => "The video signal is damaged",
        }
    }
}

/// A picture's score on each check, where 1 or more is a fault.
///
/// Recordings store these names, and dataset folders this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub covered: f32,
    pub dark: f32,
    pub glare: f32,
    pub blurred: f32,
    pub frozen: f32,
    pub damaged: f32,
    /// This is no score: it is how far the stillest parts of the picture moved since the last.
    pub shake_px: f32,
}

impl Evidence {
    pub const VALUES: usize = 7;

    pub fn values(&self) -> [f32; Self::VALUES] {
        let Self { covered, dark, glare, blurred, frozen, damaged, shake_px } = *self;
        [covered, dark, glare, blurred, frozen, damaged, shake_px]
    }

    /// Reads a stored row. One of NaN is of a step whose picture was missing or too small.
    pub fn of_row(row: &[f32]) -> Option<Self> {
        let values: [f32; Self::VALUES] = row.try_into().ok()?;
        values.iter().all(|value| value.is_finite()).then(|| values.into())
    }

    fn score(&self, fault: Camera) -> f32 {
        (fault as usize).checked_sub(1).map_or(0.0, |column| self.values()[column])
    }
}

impl From<[f32; Self::VALUES]> for Evidence {
    fn from(values: [f32; Self::VALUES]) -> Self {
        let [covered, dark, glare, blurred, frozen, damaged, shake_px] = values;
        Self { covered, dark, glare, blurred, frozen, damaged, shake_px }
    }
}
