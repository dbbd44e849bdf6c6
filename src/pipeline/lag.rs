//! A file that is played at a set speed loses no frame, so on too slow a machine it falls behind its
//! clock. This notices that, and words the remedy.

use std::time::Duration;

use super::source::Speed;

pub const REMEDY: &str = "Give --live to skip steps and keep up, or lighten the work with --precision int8 or a lower --speed";
/// A stall that is shorter than this is soon made up.
const FIRST_REPORT: Duration = Duration::from_secs(2);

pub struct Lag {
    /// This is absent for a stream that has no clock to keep to, or that skips steps to keep up.
    next_report: Option<Duration>,
    longest: Duration,
}

impl Lag {
    pub fn new(speed: Speed, is_live: bool) -> Self {
        let next_report = (speed != Speed::Max && !is_live).then_some(FIRST_REPORT);
        Self { next_report, longest: Duration::ZERO }
    }

    /// Takes how late a frame is. Gives that in seconds each time that it has doubled.
    pub fn note(&mut self, late: Duration) -> Option<f64> {
        let next_report = self.next_report.as_mut()?;
        self.longest = self.longest.max(late);
        (late >= *next_report).then(|| {
            *next_report = 2 * late;
            (10.0 * late.as_secs_f64()).round() / 10.0
        })
    }

    pub fn warning(&self) -> Option<String> {
        let by_s = self.longest.as_secs_f64();
        (self.longest >= FIRST_REPORT)
            .then(|| format!("it fell up to {by_s:.0} s behind. {REMEDY}."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_paced_file_is_said_to_be_behind_and_again_when_that_doubles() {
        let reports = |speed, is_live| {
            let mut lag = Lag::new(speed, is_live);
            let each = [1, 3, 5, 7, 2].map(|late_s| lag.note(Duration::from_secs(late_s)));
            (each, lag.warning())
        };
        let (each, warning) = reports(Speed::Times(1.0), false);
        assert_eq!(each, [None, Some(3.0), None, Some(7.0), None]);
        assert!(warning.unwrap().starts_with("it fell up to 7 s behind. Give --live"));
        assert_eq!(reports(Speed::Max, false), ([None; 5], None));
        assert_eq!(reports(Speed::Times(1.0), true), ([None; 5], None));
    }
}
