//! This module tests the paper's claims against a study's rows.
//! Each claim is a difference between two rows, on the same videos and seeds.

use serde::Serialize;

use super::estimate::{Estimate, Measure, Row};
use super::paper;

/// Each entry has the claim, the row that should be better, the row it should beat, and the measure.
const CLAIMS: [(&str, &str, &str, Measure); 11] = {
    use Measure::*;
    [
        ("CA helps", "CA", "baseline", Avgc),
        ("TRS adds to CA", "TRS+CA", "CA", Avgc),
        ("TRS adds to CA+RVG", "TRS+CA+RVG", "CA+RVG", Avgc),
        ("RVG adds to CA", "CA+RVG", "CA", Avgc),
        ("RVG adds to TRS+CA", "TRS+CA+RVG", "TRS+CA", Avgc),
        ("TRS+CA+RVG beats FrameDrop+RVG", "TRS+CA+RVG", "FrameDrop+RVG", Avgc),
        ("RVG beats a shuffled graph", "TRS+CA+RVG", "TRS+CA+shuffled", Familiar),
        ("RVG beats frequencies alone", "TRS+CA+RVG", "TRS+CA+frequency", Familiar),
        ("RVG beats a mask of seen pairs (ours)", "TRS+CA+RVG", "TRS+CA+seen-pairs", Familiar),
        ("stream beats TRS+CA+RVG (ours)", "stream", "TRS+CA+RVG", Avgc),
        ("stream beats ridge (ours)", "stream", "ridge", Avgc),
    ]
};

#[derive(Serialize)]
pub struct Claim {
    pub claim: &'static str,
    pub better: &'static str,
    pub worse: &'static str,
    pub measure: Measure,
    /// The difference is in percentage points.
    pub difference: Estimate,
    pub verdict: &'static str,
    /// The paper's own difference, on EGTEA.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paper: Option<f64>,
}

pub fn test(rows: &[Row], clips_by_video: &[f64], with_paper: bool) -> Vec<Claim> {
    let test =
        |(claim, better, worse, measure): (&'static str, &'static str, &'static str, Measure)| {
            let sums = |name| rows.iter().find(|row| row.name == name)?.sums(&measure.conditions());
            let subtract =
                |(a, b): (Vec<f64>, Vec<f64>)| a.iter().zip(b).map(|(a, b)| a - b).collect();
            let differences: Vec<Vec<f64>> =
                sums(better)?.into_iter().zip(sums(worse)?).map(subtract).collect();
            let difference = Estimate::of(&differences, clips_by_video);
            let [high, low] = [better, worse].map(paper::of).map(|published| match measure {
                Measure::Avgc => published.avgc,
                Measure::Familiar => published.familiar,
            });
            let paper = high
                .zip(low)
                .map(|(high, low)| (10.0 * (high - low)).round() / 10.0)
                .filter(|_| with_paper);
            Some(Claim {
                claim,
                better,
                worse,
                measure,
                verdict: verdict(&difference),
                difference,
                paper,
            })
        };
    CLAIMS.into_iter().filter_map(test).collect()
}

fn verdict(difference: &Estimate) -> &'static str {
    match difference.interval {
        Some([low, _]) if low > 0.0 => "holds",
        Some([_, high]) if high < 0.0 => "reversed",
        Some(_) => "within noise",
        None => "too few videos",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_holds_only_if_its_whole_interval_is_above_zero() {
        let of = |runs: &[Vec<f64>]| verdict(&Estimate::of(runs, &vec![1.0; runs[0].len()]));
        assert_eq!(of(&[vec![1.0, 2.0, 3.0], vec![2.0, 1.0, 1.0]]), "holds");
        assert_eq!(of(&[vec![-1.0, -2.0, -3.0]]), "reversed");
        assert_eq!(of(&[vec![90.0, -1.0, -1.0]]), "within noise");
        assert_eq!(of(&[vec![9.0; 3], vec![-1.0; 3]]), "within noise");
        assert_eq!(of(&[vec![0.0; 3]]), "within noise");
        assert_eq!(of(&[vec![5.0]]), "too few videos");
    }
}
