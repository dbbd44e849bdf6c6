//! These are the measures of the action segmentation field, as MS-TCN defines them. They compare
//! two labellings of a recording's frames, where `None` is the background.

use std::ops::Range;

pub const OVERLAPS: [f64; 3] = [0.1, 0.25, 0.5];

/// How the segments of two labellings compare.
pub struct Agreement {
    /// This is 100 less the percentage of the longer sequence of segments that must be edited.
    pub edit: f64,
    /// The number of segments that were matched, at each of [`OVERLAPS`].
    pub matched: [usize; 3],
    /// The number of segments in both labellings together.
    pub segments: usize,
}

impl Agreement {
    pub fn of<K: PartialEq>(said: &[Option<K>], truth: &[Option<K>]) -> Self {
        let (said, truth) = (segments(said), segments(truth));
        let [ours, theirs] =
            [&said, &truth].map(|all| all.iter().map(|it| it.0).collect::<Vec<_>>());
        let longer = ours.len().max(theirs.len()).max(1) as f64;
        let mut best_overlaps = vec![0.0f64; truth.len()];
        for (label, own) in &said {
            let first = truth.partition_point(|(_, other)| other.end <= own.start);
            let touching = (first..truth.len()).take_while(|&at| truth[at].1.start < own.end);
            let alike = touching.filter(|&at| truth[at].0 == *label);
            let overlaps = alike.map(|at| (at, overlap(own, &truth[at].1)));
            if let Some((at, overlap)) = overlaps.reduce(|a, b| if b.1 > a.1 { b } else { a }) {
                best_overlaps[at] = best_overlaps[at].max(overlap);
            }
        }
        Self {
            edit: 100.0 * (1.0 - strsim::generic_levenshtein(&ours, &theirs) as f64 / longer),
            matched: OVERLAPS.map(|least| best_overlaps.iter().filter(|it| **it >= least).count()),
            segments: said.len() + truth.len(),
        }
    }
}

fn segments<K: PartialEq>(labels: &[Option<K>]) -> Vec<(&K, Range<usize>)> {
    let mut end = 0;
    let runs = labels.chunk_by(|a, b| a == b).filter_map(|run| {
        end += run.len();
        Some((run[0].as_ref()?, end - run.len()..end))
    });
    runs.collect()
}

/// The intersection over the union of two ranges that meet.
fn overlap(a: &Range<usize>, b: &Range<usize>) -> f64 {
    (a.end.min(b.end) - a.start.max(b.start)) as f64
        / (a.end.max(b.end) - a.start.min(b.start)) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_true_segment_is_matched_once_and_the_background_is_no_segment() {
        let labels = |text: &str| text.chars().map(|c| (c != '.').then_some(c)).collect::<Vec<_>>();
        let truth = labels("aaaaaaaa..bbbbbbbbcc");
        let Agreement { edit, matched, segments } =
            Agreement::of(&labels("aaa.aaaa..b......ddd"), &truth);
        // The said are a, a, b and d: one deletion and one change from a, b and c.
        assert_eq!((edit, matched, segments), (50.0, [2, 1, 1], 7));
        assert_eq!(Agreement::of(&truth, &truth).matched, [3; 3]);
        assert_eq!(Agreement::of(&labels("...................."), &truth).edit, 0.0);
    }
}
