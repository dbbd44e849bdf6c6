//! Distributions of durations, in constant memory.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::{Error, Result};

const LONGEST: Duration = Duration::from_secs(24 * 3600);

pub struct Latencies {
    nanoseconds: Histogram<u64>,
}

/// In milliseconds, to three significant figures.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Percentiles {
    pub count: u64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

impl Latencies {
    pub fn new() -> Result<Self> {
        let nanoseconds = Histogram::new_with_max(LONGEST.as_nanos() as u64, 3);
        Ok(Self { nanoseconds: nanoseconds.map_err(Error::bug)? })
    }

    pub fn record(&mut self, duration: Duration) {
        self.nanoseconds.saturating_record(duration.min(LONGEST).as_nanos() as u64);
    }

    /// Absent with no samples.
    pub fn percentiles(&self) -> Option<Percentiles> {
        let at =
            |share| milliseconds(Duration::from_nanos(self.nanoseconds.value_at_quantile(share)));
        let count = self.nanoseconds.len();
        (count > 0).then(|| Percentiles {
            count,
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            max: at(1.0),
        })
    }
}

/// To the microsecond.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, p50, p90, p99, max } = self;
        write!(f, "p50 {p50:.2}, p90 {p90:.2}, p99 {p99:.2}, max {max:.2} ms of {count}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn percentiles_are_those_of_the_samples() {
        let mut latencies = Latencies::new().unwrap();
        assert!(latencies.percentiles().is_none());
        (1..=200).for_each(|ms| latencies.record(Duration::from_millis(ms)));
        let Percentiles { count, p50, p90, p99, max } = latencies.percentiles().unwrap();
        assert_eq!(count, 200);
        assert_close(&[100.0, 180.0, 198.0, 200.0], &[p50, p90, p99, max], 1e-3);
    }
}
