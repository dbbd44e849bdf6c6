//! This file measures how long predictions take, as a whole and in each stage. Durations go into
//! histograms, so a run of any length needs the same memory.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::{Error, Result};

const LONGEST: Duration = Duration::from_secs(24 * 3600);

/// With fewer samples than this, a p99.9 is only the maximum.
const LEAST_FOR_P999: u64 = 1000;

/// A set of durations, kept as an HDR histogram.
pub struct Latencies {
    nanoseconds: Histogram<u64>,
    total: Duration,
}

/// The times are in milliseconds, to three significant figures.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Percentiles {
    pub count: u64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: Option<f64>,
    pub max: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Distribution {
    #[serde(flatten)]
    pub percentiles: Percentiles,
    pub mean: f64,
    /// Pairs of a percentile and its milliseconds, ever closer towards the tail.
    pub curve: Vec<[f64; 2]>,
}

impl Latencies {
    pub fn new() -> Result<Self> {
        let nanoseconds = Histogram::new_with_max(LONGEST.as_nanos() as u64, 3);
        Ok(Self { nanoseconds: nanoseconds.map_err(Error::bug)?, total: Duration::ZERO })
    }

    pub fn record(&mut self, duration: Duration) {
        self.nanoseconds.saturating_record(duration.min(LONGEST).as_nanos() as u64);
        self.total += duration.min(LONGEST);
    }

    /// Returns `None` if there are no samples, as do the mean and the distribution.
    pub fn percentiles(&self) -> Option<Percentiles> {
        let count = self.nanoseconds.len();
        (count > 0).then(|| Percentiles {
            count,
            p50: self.at(0.5),
            p90: self.at(0.9),
            p99: self.at(0.99),
            p999: (count >= LEAST_FOR_P999).then(|| self.at(0.999)),
            max: self.at(1.0),
        })
    }

    fn mean_ms(&self) -> Option<f64> {
        let count = self.nanoseconds.len();
        (count > 0).then(|| milliseconds(self.total.div_f64(count as f64)))
    }

    pub fn distribution(&self) -> Option<Distribution> {
        let (percentiles, mean) = self.percentiles().zip(self.mean_ms())?;
        // The curve has five points for each tenfold step into the tail, while a sample is left
        // above them.
        let above = (0..).map(|point| 0.1f64.powf(f64::from(point) / 5.0));
        let shares = above
            .take_while(|above| above * percentiles.count as f64 > 1.0)
            .map(|above| 1.0 - above);
        let curve = shares.chain([1.0]).map(|share| [(1e6 * share).round() / 1e4, self.at(share)]);
        Some(Distribution { percentiles, mean, curve: curve.collect() })
    }

    fn at(&self, share: f64) -> f64 {
        milliseconds(Duration::from_nanos(self.nanoseconds.value_at_quantile(share)))
    }
}

/// How long each stage worked on one frame.
#[derive(Clone, Copy, Default)]
pub struct Stages {
    /// The time from a live source's timestamp to the decoded frame.
    pub capture: Duration,
    pub convert: Duration,
    pub backbone: Duration,
    pub scorer: Duration,
    pub encoder: Duration,
    pub decoder: Duration,
}

const STAGE_NAMES: [&str; 7] =
    ["capture", "convert", "backbone", "scorer", "encoder", "decoder", "waiting"];

impl Stages {
    /// Gives a time for each of the stages' names. What no stage worked for is waiting.
    fn within(self, latency: Duration) -> [Duration; STAGE_NAMES.len()] {
        let Self { capture, convert, backbone, scorer, encoder, decoder } = self;
        let working = capture + convert + backbone + scorer + encoder + decoder;
        [capture, convert, backbone, scorer, encoder, decoder, latency.saturating_sub(working)]
    }
}

/// One stream's total time in each stage. Histograms would be too large to keep for each stream.
#[derive(Clone, Copy, Default)]
pub struct StageTotals {
    totals: [Duration; STAGE_NAMES.len()],
    count: u64,
}

impl StageTotals {
    pub fn record(&mut self, stages: Stages, latency: Duration) {
        self.totals.iter_mut().zip(stages.within(latency)).for_each(|(total, own)| *total += own);
        self.count += 1;
    }

    pub fn means(&self) -> Option<StageMeans> {
        let means_ms = self.totals.map(|total| milliseconds(total) / self.count as f64);
        (self.count > 0).then(|| ByStage(STAGE_NAMES.into_iter().zip(means_ms).collect()))
    }
}

/// Every prediction's latency, whole and by stage.
pub struct LatencyStats {
    pub latency: Latencies,
    stages: Vec<Latencies>,
    batches: u64,
    batched_windows: u64,
}

/// The distributions that a benchmark reads from [`LatencyStats`].
#[derive(Clone, Debug)]
pub struct Timings {
    pub latency: Option<Distribution>,
    /// Only the stages that did any work are listed.
    pub stages: ByStage<Distribution>,
    pub mean_batch: Option<f64>,
}

/// A value for each stage, in the order of the stages. In JSON it is an object.
#[derive(Clone, Debug)]
pub struct ByStage<T>(pub Vec<(&'static str, T)>);

/// Each stage's mean time in milliseconds. The means add up to the mean latency.
pub type StageMeans = ByStage<f64>;

impl LatencyStats {
    pub fn new() -> Result<Self> {
        let stages = STAGE_NAMES.iter().map(|_| Latencies::new()).collect::<Result<_>>()?;
        Ok(Self { latency: Latencies::new()?, stages, batches: 0, batched_windows: 0 })
    }

    pub fn record(&mut self, stages: Stages, latency: Duration) {
        let all = stages.within(latency);
        self.stages.iter_mut().zip(all).for_each(|(stage, duration)| stage.record(duration));
        self.latency.record(latency);
    }

    pub fn record_batch(&mut self, windows: usize) {
        self.batches += u64::from(windows > 0);
        self.batched_windows += windows as u64;
    }

    pub fn means(&self) -> Option<StageMeans> {
        let means = self.named().map(|(name, stage)| Some((name, stage.mean_ms()?)));
        means.collect::<Option<_>>().map(ByStage)
    }

    pub fn timings(&self) -> Timings {
        let used = self.named().filter(|(_, stage)| !stage.total.is_zero());
        Timings {
            latency: self.latency.distribution(),
            stages: ByStage(
                used.filter_map(|(name, stage)| Some((name, stage.distribution()?))).collect(),
            ),
            mean_batch: (self.batches > 0)
                .then(|| self.batched_windows as f64 / self.batches as f64),
        }
    }

    fn named(&self) -> impl Iterator<Item = (&'static str, &Latencies)> {
        STAGE_NAMES.into_iter().zip(&self.stages)
    }
}

impl<T: Serialize> Serialize for ByStage<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl fmt::Display for StageMeans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total_ms: f64 = self.0.iter().map(|(_, ms)| ms).sum();
        let shares = self.0.iter().filter(|(_, ms)| *ms > 0.0);
        let shares = shares.map(|(name, ms)| format!("{name} {:.1}%", 100.0 * ms / total_ms));
        f.write_str(&shares.collect::<Vec<_>>().join(", "))
    }
}

/// Converts to milliseconds, keeping whole microseconds.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, p50, p90, p99, max, .. } = self;
        write!(f, "p50 {p50:.2}, p90 {p90:.2}, p99 {p99:.2}, max {max:.2} ms of {count}")
    }
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::assert_close;

    use super::*;

    #[test]
    fn the_stages_and_the_wait_add_up_to_the_latency() {
        let (mut totals, ms) = (LatencyStats::new().unwrap(), Duration::from_millis);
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
        let Percentiles { count, p50, p90, p99, p999, max } = latencies.percentiles().unwrap();
        assert_eq!((count, p999), (200, None));
        assert_close(&[100.0, 180.0, 198.0, 200.0], &[p50, p90, p99, max], 1e-3);

        (201..=2000).for_each(|ms| latencies.record(Duration::from_millis(ms)));
        let Distribution { percentiles, mean, curve } = latencies.distribution().unwrap();
        assert_close(&[1998.0, 1000.5], &[percentiles.p999.unwrap(), mean], 1e-3);
        assert_close(&[90.0, 1800.0, 100.0, 2000.0], [curve[5], curve[17]].as_flattened(), 2e-3);
    }
}
