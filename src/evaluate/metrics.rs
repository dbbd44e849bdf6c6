//! Computes each metric from plain numbers: ranks, means, intervals, calibration error and AUROC.
//! Results are in percent, except for AUROC.

use std::collections::BTreeMap;

use forelook_core::random::generator;
use rand::RngExt;

use crate::dataset::Found;

const RESAMPLES: usize = 2000;

/// Gives the best of `scores` [verbs, nouns], and each verb's and noun's probability divided by
/// that best pair's.
pub fn marginals(scores: &[f32], nouns: usize) -> (f32, [Vec<f64>; 2]) {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    let (mut by_verb, mut by_noun) = (vec![0.0; scores.len() / nouns], vec![0.0; nouns]);
    for (row, of_verb) in scores.chunks(nouns).zip(&mut by_verb) {
        for (score, of_noun) in row.iter().zip(&mut by_noun) {
            let weight = f64::from(score - best).exp();
            *of_verb += weight;
            *of_noun += weight;
        }
    }
    (best, [by_verb, by_noun])
}

/// Gives the ranks of the true pair, verb and noun, from `scores` [verbs, nouns] of pairs. A verb's
/// or a noun's probability is the sum over its pairs.
pub fn ranks(scores: &[f32], nouns: usize, (verb, noun): Found) -> [Option<usize>; 3] {
    let (_, [by_verb, by_noun]) = marginals(scores, nouns);
    [
        verb.zip(noun).map(|(verb, noun)| place(scores, verb * nouns + noun)),
        verb.map(|verb| place(&by_verb, verb)),
        noun.map(|noun| place(&by_noun, noun)),
    ]
}

/// A tie goes to the lower index, as in the decoder.
fn place<T: PartialOrd>(scores: &[T], own: usize) -> usize {
    let before = scores[..own].iter().filter(|score| **score >= scores[own]).count();
    before + scores[own..].iter().filter(|score| **score > scores[own]).count()
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Gives 100 if `rank` is among the first `k`, and otherwise 0.
pub fn hit(rank: Option<usize>, k: usize) -> f64 {
    if rank.is_some_and(|rank| rank < k) { 100.0 } else { 0.0 }
}

/// Gives the sum and the count of each key's values, in the order of the keys.
pub fn grouped<K: Ord>(values: impl IntoIterator<Item = (K, f64)>) -> Vec<(f64, f64)> {
    let mut groups = BTreeMap::<K, (f64, f64)>::new();
    for (key, value) in values {
        let (sum, count) = groups.entry(key).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    groups.into_values().collect()
}

/// Gives the percentage of `answers` that are among the `count` commonest. No fixed guess does better.
pub fn commonest_share<K: Ord>(answers: impl IntoIterator<Item = K>, count: usize) -> f64 {
    let groups = grouped(answers.into_iter().map(|answer| (answer, 0.0)));
    let mut sizes: Vec<f64> = groups.into_iter().map(|(_, size)| size).collect();
    sizes.sort_by(|a, b| b.total_cmp(a));
    100.0 * sizes.iter().take(count).sum::<f64>() / sizes.iter().sum::<f64>()
}

/// Gives the percentage of `outcomes` that are true, if there are any.
pub fn percent(outcomes: impl IntoIterator<Item = bool>) -> Option<f64> {
    let each = outcomes.into_iter().map(|outcome| 100.0 * f64::from(u8::from(outcome)));
    Some(mean(each)).filter(|share| share.is_finite())
}

/// Gives the mean of each class's mean, over the classes that are present.
pub fn class_mean<K: Ord>(values: impl IntoIterator<Item = (K, f64)>) -> f64 {
    mean(grouped(values).into_iter().map(|(sum, count)| sum / count))
}

/// Gives the 95% interval of a mean over clips, from each run's sum for each video and each video's
/// `clips`. Whole videos are resampled, since one video's clips are alike. The runs are resampled
/// too.
pub fn interval(runs: &[Vec<f64>], clips: &[f64]) -> Option<[f64; 2]> {
    let mut random = generator(0, "bootstrap");
    let mut draw =
        |count: usize| (0..count).map(|_| random.random_range(0..count)).collect::<Vec<_>>();
    let mut resample = || {
        let (videos, drawn_runs) = (draw(clips.len()), draw(runs.len()));
        let total = |by_video: &[f64]| videos.iter().map(|&video| by_video[video]).sum::<f64>();
        mean(drawn_runs.iter().map(|&run| total(&runs[run]))) / total(clips)
    };
    let mut means: Vec<f64> = (0..RESAMPLES).map(|_| resample()).collect();
    means.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    (clips.len() > 1).then(|| [means[tail], means[RESAMPLES - 1 - tail]])
}

/// Measures how far probabilities are from how often they come true, in points. It is the mean gap
/// over ten equal bins, each weighted by its share. `predictions` holds probabilities, each with
/// whether it came true.
pub fn calibration_error(predictions: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let gaps = predictions.into_iter().map(|(p, is_right)| {
        (((10.0 * p) as u8).min(9), f64::from(p) - f64::from(u8::from(is_right)))
    });
    let (gap, count) = grouped(gaps)
        .iter()
        .fold((0.0, 0.0), |total, bin| (total.0 + bin.0.abs(), total.1 + bin.1));
    (count > 0.0).then(|| 100.0 * gap / count)
}

/// Gives the chance that a corrupted frame is trusted less than a clean one. A tie counts half.
pub fn auroc(corrupted: &[f32], clean: &[f32]) -> Option<f64> {
    let mut clean = clean.to_vec();
    clean.sort_by(f32::total_cmp);
    let share_above = |own: &f32| {
        let (below, up_to) = (
            clean.partition_point(|other| other < own),
            clean.partition_point(|other| other <= own),
        );
        1.0 - (below + up_to) as f64 / 2.0 / clean.len() as f64
    };
    (!corrupted.is_empty() && !clean.is_empty()).then(|| mean(corrupted.iter().map(share_above)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verb_is_ranked_by_all_of_its_pairs_and_an_unknown_label_has_no_rank() {
        let scores = [0.4f32, 0.05, 0.3, 0.25].map(f32::ln);
        assert_eq!(ranks(&scores, 2, (Some(0), Some(0))), [Some(0), Some(1), Some(0)]);
        assert_eq!(ranks(&scores, 2, (Some(1), Some(1))), [Some(2), Some(0), Some(1)]);
        assert_eq!(ranks(&scores, 2, (Some(1), None)), [None, Some(0), None]);
        assert_eq!(ranks(&[1.0; 4], 2, (Some(1), Some(0))), [Some(2), Some(1), Some(0)]);
    }

    #[test]
    fn too_much_and_too_little_confidence_do_not_cancel() {
        let predictions = [(0.25, true), (0.25, false), (1.0, true), (1.0, false)];
        assert_eq!(calibration_error(predictions), Some(37.5));
        assert_eq!(calibration_error([]), None);
    }

    #[test]
    fn a_rare_class_counts_as_much_as_a_common_one() {
        assert_eq!(
            class_mean([("a", 100.0), ("a", 100.0), ("a", 100.0), ("a", 0.0), ("b", 0.0)]),
            37.5
        );
    }

    #[test]
    fn auroc_counts_ties_as_half_and_is_absent_with_nothing_to_compare() {
        assert_eq!(auroc(&[0.1, 0.5], &[0.9, 0.5, 0.3, 0.8]), Some((4.0 + 2.5) / 8.0));
        assert_eq!(auroc(&[], &[0.5]), None);
    }

    #[test]
    fn the_interval_is_as_wide_as_the_videos_allow_however_many_clips_they_have() {
        let [low, high] = interval(&[[0.0, 3000.0].repeat(50)], &[30.0; 100]).unwrap();
        assert!((low - 40.0).abs() <= 1.0 && (high - 60.0).abs() <= 1.0, "{low} to {high}");
        assert_eq!(interval(&[vec![100.0]], &[2.0]), None);
    }

    #[test]
    fn runs_that_disagree_widen_the_interval_though_the_videos_agree() {
        assert_eq!(interval(&[vec![10.0; 9], vec![30.0; 9]], &[1.0; 9]), Some([10.0, 30.0]));
    }
}
