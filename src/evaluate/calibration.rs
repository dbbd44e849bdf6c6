//! Chooses λ, the weight of the verb-noun graph in decoding, as the paper does. Each value of a
//! grid is tried on corrupted validation clips, and the most accurate is kept.

use forelook_core::Model;
use forelook_core::compute::Compute;
use serde::Serialize;

use super::metrics::mean;
use super::{Outcome, Runner, Trial};
use crate::Result;
use crate::corruption::{Condition, Severity, suite};
use crate::dataset::ClipSet;
use crate::progress::Observer;

#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    pub lambda: f64,
    /// This is the mean top-1 over Mask, Noise and Combined at each value of the grid.
    pub top1: Vec<f64>,
    /// This is set if a better value may lie outside the grid.
    pub at_edge: bool,
}

impl Calibration {
    /// The values of `grid` must be in rising order.
    pub fn run(
        model: &Model,
        val: &ClipSet,
        grid: &[f64],
        compute: &Compute,
        observer: Observer,
    ) -> Result<Self> {
        let conditions = &Condition::each(&suite::FAMILIAR, Severity::High);
        let bonuses: Vec<_> = grid.iter().map(|&lambda| model.graph.weighted(lambda)).collect();
        let trial = Trial { clips: val, conditions, seed: 0 };
        let results = Runner { model, compute, observer }.score_with(&trial, &bonuses)?;
        let top1 =
            results.iter().map(|scored| mean(scored.outcomes.iter().flatten().map(Outcome::top1)));
        let calibration = Self::choose(grid, top1.collect());
        if calibration.at_edge {
            tracing::warn!(
                "lambda {} is at the edge of `lambda_grid`, so a better value may lie beyond it.",
                calibration.lambda
            );
        }
        Ok(calibration)
    }

    /// A tie goes to the lower value. Zero is no edge, since nothing lies below it.
    fn choose(grid: &[f64], top1: Vec<f64>) -> Self {
        let best = (0..grid.len()).rev().max_by(|&a, &b| top1[a].total_cmp(&top1[b])).unwrap_or(0);
        let at_edge = best + 1 == grid.len() || (best == 0 && grid[0] > 0.0);
        Self { lambda: grid[best], top1, at_edge }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_value_wins_and_either_open_end_of_the_grid_is_noted() {
        for (grid, top1, expected) in [
            ([0.0, 1.0, 2.0], [5.0, 7.0, 7.0], (1.0, false)),
            ([0.0, 1.0, 2.0], [5.0, 6.0, 7.0], (2.0, true)),
            ([0.0, 1.0, 2.0], [9.0, 6.0, 7.0], (0.0, false)),
            ([0.5, 1.0, 2.0], [9.0, 6.0, 7.0], (0.5, true)),
        ] {
            let chosen = Calibration::choose(&grid, top1.into());
            assert_eq!((chosen.lambda, chosen.at_edge), expected);
        }
    }
}
