//! A stored source can be read much faster than it was filmed. The pacer says when each frame is
//! due, so that the source plays in real time or at a multiple of it.

use std::str::FromStr;
use std::time::{Duration, Instant};

/// Longer than any run, and short enough to add to an `Instant`.
const LONGEST_WAIT_S: f64 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speed {
    /// This many times real time.
    Times(f64),
    Max,
}

impl FromStr for Speed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_suffix('x').unwrap_or(text).parse::<f64>() {
            _ if text.eq_ignore_ascii_case("max") => Ok(Self::Max),
            Ok(times) if times > 0.0 && times.is_finite() => Ok(Self::Times(times)),
            _ => Err("give a number above 0, such as 1 for real time, or `max`"),
        }
    }
}

/// Schedules from the first frame, so that lateness never adds up.
pub struct Pacer {
    speed: Speed,
    /// When the first frame came, and the last frame's time.
    started: Option<(Instant, f64)>,
    played_s: f64,
}

impl Pacer {
    pub fn new(speed: Speed) -> Self {
        Self { speed, started: None, played_s: 0.0 }
    }

    pub fn due(&mut self, t_s: f64, now: Instant) -> Instant {
        let Speed::Times(times) = self.speed else { return now };
        let (start, last_s) = self.started.get_or_insert((now, t_s));
        // Time that runs backwards takes none to play.
        self.played_s += (t_s - std::mem::replace(last_s, t_s)).max(0.0);
        *start + Duration::from_secs_f64((self.played_s / times).min(LONGEST_WAIT_S))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_due_by_their_own_times_however_late_they_are_read() {
        let (start, mut pacer) = (Instant::now(), Pacer::new("2".parse().unwrap()));
        let late = start + Duration::from_secs(60);
        assert_eq!(pacer.due(100.0, start), start);
        let due_ms = [101.0, 103.0, 0.0, 0.5].map(|t_s| (pacer.due(t_s, late) - start).as_millis());
        assert_eq!(due_ms, [500, 1500, 1500, 1750]);
        assert!(pacer.due(1e300, late) > late);
        assert_eq!(Pacer::new("max".parse().unwrap()).due(5.0, late), late);
    }
}
