//! These are the figures that the paper reports, which a study shows beside its own.
//! They are on EGTEA Gaze+ split 1, with TSN RGB features.

use serde::Serialize;

/// Each row has its AvgC and its mean top-1 over Mask, Noise and Combined, where our excerpt of the
/// paper gives them.
const FIGURES: [(&str, Option<f64>, Option<f64>); 7] = [
    ("CA", Some(22.6), None),
    ("CA+RVG", Some(26.3), None),
    ("TRS+CA", Some(24.9), Some(23.5)),
    ("TRS+CA+RVG", Some(29.1), Some(28.5)),
    ("FrameDrop+RVG", Some(24.6), None),
    ("TRS+CA+shuffled", None, Some(21.2)),
    ("TRS+CA+frequency", None, Some(23.1)),
];

#[derive(Clone, Copy, Default, Serialize)]
pub struct Published {
    pub avgc: Option<f64>,
    pub familiar: Option<f64>,
}

pub fn of(row: &str) -> Published {
    let found = FIGURES.iter().find(|(name, ..)| *name == row);
    found.map_or_else(Published::default, |&(_, avgc, familiar)| Published { avgc, familiar })
}
