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

/// How long each stage worked on one frame.
#[derive(Clone, Copy, Default)]
pub struct Stages {
    /// From a live source's timestamp to the decoded frame.
    pub capture: Duration,
    pub convert: Duration,
    pub backbone: Duration,
    pub scorer: Duration,
    pub encoder: Duration,
    pub decoder: Duration,
}

const STAGE_NAMES: [&str; 7] =
    ["capture", "convert", "backbone", "scorer", "encoder", "decoder", "waiting"];

#[derive(Default)]
pub struct StageTotals {
    sums: [Duration; 7],
    count: u64,
}

/// In milliseconds. They add up to the mean latency.
#[derive(Clone, Copy, Debug)]
pub struct StageMeans(pub [(&'static str, f64); 7]);

impl StageTotals {
    pub fn record(&mut self, stages: Stages, latency: Duration) {
        let Stages { capture, convert, backbone, scorer, encoder, decoder } = stages;
        let working = [capture, convert, backbone, scorer, encoder, decoder];
        let all = working.into_iter().chain([latency.saturating_sub(working.iter().sum())]);
        self.sums.iter_mut().zip(all).for_each(|(sum, duration)| *sum += duration);
        self.count += 1;
    }

    pub fn means(&self) -> Option<StageMeans> {
        let mean = |stage: usize| {
            (STAGE_NAMES[stage], milliseconds(self.sums[stage].div_f64(self.count as f64)))
        };
        (self.count > 0).then(|| StageMeans(std::array::from_fn(mean)))
    }
}

impl Serialize for StageMeans {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0)
    }
}

impl fmt::Display for StageMeans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total_ms: f64 = self.0.iter().map(|(_, ms)| ms).sum();
        let shares = self.0.iter().filter(|(_, ms)| *ms > 0.0);
        let shares = shares.map(|(name, ms)| format!("{name} {:.1}%", 100.0 * ms / total_ms));
        f.write_str(&Vec::from_iter(shares).join(", "))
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
    fn the_stages_and_the_wait_add_up_to_the_latency() {
        let (mut totals, ms) = (StageTotals::default(), Duration::from_millis);
        totals.record(Stages { backbone: ms(50), encoder: ms(10), ..Stages::default() }, ms(70));
        totals.record(Stages { backbone: ms(110), ..Stages::default() }, ms(130));
        assert_eq!(
            totals.means().unwrap().to_string(),
            "backbone 80.0%, encoder 5.0%, waiting 15.0%"
        );
    }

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
