//! This fits the follower's weights to samples of takes that were left out. Each question's weights
//! make its true answers likeliest, and the wait's are quantile regressions.

use forelook_core::follower::{CLUES, Question, WAIT_CLUES, log_total};
use forelook_core::model::Calibration;

use super::samples::{Answer, EVEN_SAMPLES, Sample};
use crate::progress::{Observer, counter};
use crate::train::memory::solve;
use crate::{Result, workers};

/// The pull of the wait's weights towards their usual values, in actions' worth of evidence.
const WAIT_PULL: f64 = 0.5;
/// For the next action, the step just before it has this share of the weight. The rest goes to all
/// the steps since the action before, which would otherwise drown it.
const JUST_BEFORE_SHARE: f64 = 2.0 / 3.0;
/// Most streams see the whole task, so one that joined late counts for less.
const JOINED_WEIGHT: f64 = 0.4;
/// A fold has fewer takes than the model, so it meets more unknown actions than the model will.
const UNKNOWN_DISCOUNT: f64 = 0.85;
const MOST_ROUNDS: usize = 30;
/// A round that would lower the cost by less than this is not worth making.
const LEAST_GAIN: f64 = 0.05;
/// Each quantile has its share of the waits, and its usual offset from the belief's own wait.
const QUANTILES: [(f64, f32); 3] = [(0.1, -1.2), (0.5, 0.0), (0.9, 0.8)];
/// The interval's tails are halved where there are only this many actions to fit it on.
const FEW_ACTIONS: f64 = 10.0;

/// The weights of a follower that has not been fitted.
pub fn usual() -> Calibration {
    let of_wait = |(_, offset)| std::array::from_fn(|clue| [offset, 1.0, 0.0][clue.min(2)]);
    Calibration {
        weights: Question::ALL.map(|question| std::array::from_fn(|clue| question.prior(clue).0)),
        unknown_share: 0.1,
        wait_weights: QUANTILES.map(of_wait),
        announcing: Vec::new(),
    }
}

pub fn fit(samples: &[Sample], workers: usize, observer: Observer) -> Result<Calibration> {
    let (mut calibration, questions) = (usual(), Question::ALL.len());
    let new_worker = || Ok(|place| Fit::new(place, samples).best_weights());
    workers::in_order(0..questions, workers, new_worker, |place, weights| {
        calibration.weights[place] = weights;
        counter(observer, "weighing")(place + 1, questions)
    })?;
    for (weights, (share, _)) in calibration.wait_weights.iter_mut().zip(QUANTILES) {
        *weights = fit_quantile(samples, share, *weights)?;
    }
    let next =
        || samples.iter().filter(|it| it.is_just_before && !it.is_joined).map(|it| it.answers[1]);
    let unknown = next().filter(|answer| *answer == Answer::Unknown).count() as f64;
    calibration.unknown_share =
        ((UNKNOWN_DISCOUNT * unknown + 0.1) / (next().count() + 1) as f64) as f32;
    Ok(calibration)
}

/// The fit of one question. Each case has its rows of clues, the true one among them, and a weight.
struct Fit<'a> {
    question: Question,
    cases: Vec<(&'a [[f32; CLUES]], usize, f64)>,
}

impl<'a> Fit<'a> {
    fn new(place: usize, samples: &'a [Sample]) -> Self {
        let question = Question::ALL[place];
        let case = |sample: &'a Sample| {
            let none = sample.rows.len() - 1;
            let row = match sample.answers[place] {
                Answer::Action(action) => action,
                Answer::None if question.may_be_none() => none,
                _ => return None,
            };
            let weight = match (question, sample.is_just_before) {
                (Question::Next, true) => 2.0 * JUST_BEFORE_SHARE,
                (Question::Next, false) => 2.0 * (1.0 - JUST_BEFORE_SHARE) / EVEN_SAMPLES as f64,
                (_, true) => return None,
                (_, false) => 1.0 / EVEN_SAMPLES as f64,
            };
            let weight = if sample.is_joined { JOINED_WEIGHT * weight } else { weight };
            Some((&sample.rows[..none + usize::from(question.may_be_none())], row, weight))
        };
        Self { question, cases: samples.iter().filter_map(case).collect() }
    }

    /// This is Newton's method, with each step halved until it helps.
    fn best_weights(&self) -> Result<[f32; CLUES]> {
        let mut weights = std::array::from_fn(|clue| self.question.prior(clue).0);
        let mut cost = self.cost(&weights);
        for _ in 0..MOST_ROUNDS {
            let (slope, curvature) = self.derivatives(&weights);
            let step = solve(&curvature, &slope)?;
            let tries = (0..12).map(|halvings| {
                let own = std::array::from_fn(|at| {
                    weights[at] - step[at] as f32 / (1 << halvings) as f32
                });
                (own, self.cost(&own))
            });
            let is_worthwhile =
                step.iter().zip(slope).map(|(a, b)| a * b).sum::<f64>() > LEAST_GAIN;
            match tries.take_while(|_| is_worthwhile).find(|(_, own)| *own < cost) {
                Some(better) => (weights, cost) = better,
                None => break,
            }
        }
        Ok(weights)
    }

    fn cost(&self, weights: &[f32; CLUES]) -> f64 {
        let pull = |(clue, weight): (usize, &f32)| {
            let (usual, pull) = self.question.prior(clue);
            pull / 2.0 * f64::from(weight - usual).powi(2)
        };
        let of_case = |&(rows, truth, weight): &(_, usize, f64)| {
            -weight * f64::from(log_chances(rows, weights)[truth])
        };
        self.cases.iter().map(of_case).sum::<f64>()
            + weights.iter().enumerate().map(pull).sum::<f64>()
    }

    fn derivatives(&self, weights: &[f32; CLUES]) -> ([f64; CLUES], [[f64; CLUES]; CLUES]) {
        let (mut slope, mut curvature) = ([0.0; CLUES], [[0.0; CLUES]; CLUES]);
        for &(rows, truth, weight) in &self.cases {
            let chances = log_chances(rows, weights).into_iter().map(f32::exp);
            let likely: Vec<_> = rows.iter().zip(chances).filter(|it| it.1 > 1e-6).collect();
            let mut mean = [0.0f32; CLUES];
            likely.iter().for_each(|(row, chance)| add_scaled(&mut mean, row, *chance));
            let mut covariance = [[0.0f32; CLUES]; CLUES];
            for (row, chance) in likely.into_iter().filter(|it| it.1 > 1e-4) {
                let centred = std::array::from_fn(|clue| row[clue] - mean[clue]);
                for (sums, own) in covariance.iter_mut().zip(centred) {
                    add_scaled(sums, &centred, chance * own);
                }
            }
            for clue in 0..CLUES {
                slope[clue] += weight * f64::from(mean[clue] - rows[truth][clue]);
                let pairs = curvature[clue].iter_mut().zip(covariance[clue]);
                pairs.for_each(|(sum, own)| *sum += weight * f64::from(own));
            }
        }
        for clue in 0..CLUES {
            if !self.question.uses(clue) {
                (slope[clue], curvature[clue]) = (0.0, [0.0; CLUES]);
                curvature.iter_mut().for_each(|row| row[clue] = 0.0);
            }
            let (usual, pull) = self.question.prior(clue);
            slope[clue] += pull * f64::from(weights[clue] - usual);
            curvature[clue][clue] += pull;
        }
        (slope, curvature)
    }
}

fn log_chances(rows: &[[f32; CLUES]], weights: &[f32; CLUES]) -> Vec<f32> {
    let score = |row: &[f32; CLUES]| row.iter().zip(weights).map(|(a, b)| a * b).sum();
    let scores: Vec<f32> = rows.iter().map(score).collect();
    let total = log_total(&scores);
    scores.into_iter().map(|score| score - total).collect()
}

fn add_scaled(sums: &mut [f32; CLUES], values: &[f32; CLUES], scale: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// Fits the logarithm of the wait that `share` of the waits are under, by reweighted least squares.
fn fit_quantile(
    samples: &[Sample],
    share: f64,
    usual: [f32; WAIT_CLUES],
) -> Result<[f32; WAIT_CLUES]> {
    let even = samples.iter().filter(|sample| !sample.is_just_before && !sample.is_joined);
    let case = |it: &Sample| Some((it.wait_clues.map(f64::from), it.wait?.max(1e-3).ln()));
    let cases: Vec<_> = even.filter_map(case).collect();
    let actions = cases.len() as f64 / EVEN_SAMPLES as f64;
    let share = 0.5 + (share - 0.5) * (1.0 + 0.25 * FEW_ACTIONS / (actions + FEW_ACTIONS));
    let mut weights = usual.map(f64::from);
    for _ in 0..2 * MOST_ROUNDS {
        let mut sums = usual.map(|usual| WAIT_PULL * f64::from(usual));
        let mut squares: [[f64; WAIT_CLUES]; WAIT_CLUES] =
            std::array::from_fn(|row| std::array::from_fn(|at| WAIT_PULL * f64::from(row == at)));
        for (clues, truth) in &cases {
            let miss = truth - clues.iter().zip(weights).map(|(a, b)| a * b).sum::<f64>();
            let side = if miss > 0.0 { share } else { 1.0 - share };
            let weight = side / miss.abs().max(0.005) / EVEN_SAMPLES as f64;
            for ((sum, row), clue) in sums.iter_mut().zip(&mut squares).zip(clues) {
                *sum += weight * clue * truth;
                row.iter_mut().zip(clues).for_each(|(sum, other)| *sum += weight * clue * other);
            }
        }
        weights = solve(&squares, &sums)?;
    }
    Ok(weights.map(|weight| weight as f32))
}

#[cfg(all(test, feature = "torch"))]
mod tests {
    use forelook_core::testing::assert_close;

    use super::*;

    #[test]
    fn the_weights_give_the_chances_and_quantiles_that_the_samples_have() {
        // The first of two actions has the first clue, and comes next four times in five.
        let sample = |number: usize| {
            let mut rows = vec![[0.0; CLUES]; 3];
            rows[0][0] = 1.0;
            let next = Answer::Action(usize::from(number.is_multiple_of(5)));
            Sample {
                rows,
                wait_clues: std::array::from_fn(|clue| f32::from(clue == 0)),
                answers: [Answer::None, next, next, next, next],
                wait: Some((number / 2 % 1000 + 1) as f64 / 1000.0),
                is_just_before: number.is_multiple_of(2),
                is_joined: false,
            }
        };
        let samples: Vec<_> = (0..20_000).map(sample).collect();
        let fitted = fit(&samples, 1, &|_| Ok(())).unwrap();
        assert_close(&[fitted.weights[1][0]], &[4f64.ln()], 0.01);
        assert_close(&fitted.wait_weights.map(|weights| weights[0].exp()), &[0.1, 0.5, 0.9], 0.01);
        assert!(fitted.unknown_share < 1e-4 && fitted.weights[1][CLUES - 1] == 0.0);
    }
}
