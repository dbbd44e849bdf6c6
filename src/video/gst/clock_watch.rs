//! This module compares a live source's timestamps with the wall clock. It notices when they leap
//! ahead or stand still, so that the source can be opened again.

use std::time::{Duration, Instant};

/// A smaller change of time counts as no progress.
const LEAST_CHANGE_S: f64 = 0.01;

/// Damaged packets can stamp a frame hours ahead, and the stream may then give no further step.
/// A new connection starts its clock afresh.
#[derive(Default)]
pub struct ClockWatch {
    /// This holds the frames' time when it last changed, and when that frame was taken.
    changed: Option<(f64, Instant)>,
}

impl ClockWatch {
    /// Fails where the frames' clock has gained or stood still for longer than `limit`.
    pub fn check(&mut self, t_s: f64, taken: Instant, limit: Duration) -> Result<(), String> {
        let (changed_s, changed_at) = *self.changed.get_or_insert((t_s, taken));
        let passed = taken.saturating_duration_since(changed_at);
        let gain_s = t_s - changed_s - passed.as_secs_f64();
        if gain_s > limit.as_secs_f64() {
            return Err(format!("its clock leapt {gain_s:.0} s ahead"));
        }
        if (t_s - changed_s).abs() >= LEAST_CHANGE_S {
            self.changed = Some((t_s, taken));
        } else if passed > limit {
            return Err(format!("its clock stood still for {} s", limit.as_secs()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame is given as its own time and the time on the wall clock.
    fn watch(frames: impl IntoIterator<Item = (f64, f64)>) -> Result<(), String> {
        let (mut watch, start) = (ClockWatch::default(), Instant::now());
        frames.into_iter().try_for_each(|(t_s, wall_s)| {
            watch.check(t_s, start + Duration::from_secs_f64(wall_s), Duration::from_secs(3))
        })
    }

    #[test]
    fn gaps_bursts_restarts_and_fast_cameras_pass() {
        let steady = |fps: f64| (0..2000).map(move |frame| f64::from(frame) / fps);
        assert_eq!(watch([(0.0, 0.0), (9.0, 8.0), (-500.0, 8.1), (-499.9, 8.2)]), Ok(()));
        assert_eq!(watch(steady(30.0).map(|t_s| (t_s, 0.0))), Ok(()));
        assert_eq!(watch(steady(240.0).map(|t_s| (t_s, t_s))), Ok(()));
    }

    #[test]
    fn a_leap_and_a_standstill_do_not() {
        let leap = watch([(0.0, 0.0), (-3600.0, 0.1), (0.2, 0.2)]);
        assert_eq!(leap.unwrap_err(), "its clock leapt 3600 s ahead");
        let standstill = |frames| watch((0..frames).map(|frame| (7.0, f64::from(frame) / 10.0)));
        assert_eq!(standstill(30), Ok(()));
        assert_eq!(standstill(32).unwrap_err(), "its clock stood still for 3 s");
    }
}
