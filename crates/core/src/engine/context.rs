//! A frame's context is what its picture and the frames before it say about its reliability. A frame
//! whose picture is bad, or that is blank or a repeat, gets a higher suppression logit in TRS.

use crate::camera::Verdict;

/// Closer than this, as a share of their length, two frames are the same picture. A wearer who
/// holds still is far from it, since a sensor's noise alone moves the features more.
const SAME_DISTANCE: f32 = 1e-4;
/// One of these is added to TRS's logit. They are set and not learnt, so that they work on the
/// least data.
const STALE_LOGIT: f32 = 10.0;
const FRESH_LOGIT: f32 = -2.0;

/// The logit is high for a frame that says nothing new: one whose `verdict` is bad, a blank one, or
/// a repeat of one of those `before` it in its window.
pub fn context_logit<'a>(
    frame: &[f32],
    verdict: Option<Verdict>,
    mut before: impl Iterator<Item = &'a [f32]>,
) -> f32 {
    let most = SAME_DISTANCE.powi(2) * frame.iter().map(|value| value * value).sum::<f32>();
    let is_same = |other: &[f32]| {
        let add = |sum: f32, (a, b): (&f32, &f32)| {
            Some(sum + (a - b).powi(2)).filter(|total| *total <= most)
        };
        frame.iter().zip(other).try_fold(0.0, add).is_some()
    };
    let is_blank = frame.iter().all(|value| *value == 0.0);
    let (is_bad, may_repeat) = verdict.map_or((false, false), |it| (it.is_bad(), it.may_repeat));
    if is_bad || is_blank || (!may_repeat && before.any(is_same)) {
        STALE_LOGIT
    } else {
        FRESH_LOGIT
    }
}
