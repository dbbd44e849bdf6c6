//! The search finds the most streams that stay within a latency budget. It runs trials with ever
//! more streams until one fails, and then bisects.

use serde::Serialize;

use super::trial::Trial;
use crate::Result;
use crate::pipeline::MAX_STREAMS;
use crate::stop::Stop;

#[derive(Serialize)]
pub struct Search {
    pub p99_budget_ms: f64,
    /// This is 0 if not even one stream is within the budget.
    pub most_streams: usize,
    /// The most streams that a run takes were within the budget, so the machine may carry more.
    pub reached_limit: bool,
    /// The trials, in order of their number of streams.
    pub tried: Vec<Tried>,
}

#[derive(Serialize)]
pub struct Tried {
    pub streams: usize,
    pub p99_ms: Option<f64>,
    pub dropped: u64,
    pub cpu_ms_per_prediction: Option<f64>,
    pub is_within: bool,
}

impl Search {
    /// Also returns the passing trial with the most streams, or the trial of one stream if none
    /// passed. After a `stop` it has the trials that were finished.
    pub fn run(
        p99_budget_ms: f64,
        stop: &Stop,
        mut run: impl FnMut(usize) -> Result<Trial>,
    ) -> Result<(Trial, Self)> {
        let mut tried = Vec::new();
        let mut attempt = |streams| -> Result<(Trial, bool)> {
            let trial = run(streams)?;
            if stop.is_requested() {
                return Ok((trial, false));
            }
            let p99_ms = trial.latency_ms.as_ref().map(|latency| latency.percentiles.p99);
            let (dropped, cpu_ms_per_prediction) =
                (trial.counts.dropped.for_speed(), trial.cpu_ms_per_prediction);
            let is_within =
                trial.kept_up == Some(true) && p99_ms.is_some_and(|p99_ms| p99_ms <= p99_budget_ms);
            let verdict = match trial.kept_up {
                Some(false) => "does not keep up",
                _ if is_within => "within the budget",
                _ => "beyond the budget",
            };
            let shown = p99_ms.unwrap_or_default();
            tracing::info!(
                "{streams:5} at once: p99 {shown:.1} ms and {dropped} dropped, {verdict}"
            );
            tried.push(Tried { streams, p99_ms, dropped, cpu_ms_per_prediction, is_within });
            Ok((trial, is_within))
        };
        let (mut best, can_carry_one) = attempt(1)?;
        let mut bounds = Bounds::default().after(1, can_carry_one);
        while let Some(streams) = bounds.next().filter(|_| !stop.is_requested()) {
            let (trial, is_within) = attempt(streams)?;
            bounds = bounds.after(streams, is_within);
            if is_within {
                best = trial;
            }
        }
        tried.sort_by_key(|tried| tried.streams);
        let (most_streams, reached_limit) = (bounds.passed, bounds.passed == MAX_STREAMS);
        Ok((best, Self { p99_budget_ms, most_streams, reached_limit, tried }))
    }
}

#[derive(Clone, Copy, Default)]
struct Bounds {
    passed: usize,
    failed: Option<usize>,
}

impl Bounds {
    fn after(self, streams: usize, is_within: bool) -> Self {
        if is_within {
            Self { passed: streams, ..self }
        } else {
            Self { failed: Some(streams), ..self }
        }
    }

    /// Doubles until one fails, and then halves the gap down to 5%, which is less than the noise.
    fn next(self) -> Option<usize> {
        match self.failed {
            None => (self.passed < MAX_STREAMS).then(|| (2 * self.passed).min(MAX_STREAMS)),
            Some(failed) => (failed - self.passed > (self.passed / 20).max(1))
                .then(|| self.passed.midpoint(failed)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_capacity_is_found_within_a_twentieth_and_in_few_trials() {
        for capacity in 0..MAX_STREAMS + 9 {
            let (mut bounds, mut trials) = (Bounds::default().after(1, capacity >= 1), 1);
            while let Some(streams) = bounds.next() {
                (bounds, trials) = (bounds.after(streams, streams <= capacity), trials + 1);
            }
            let most = capacity.min(MAX_STREAMS);
            assert!(
                (most - most / 20..=most).contains(&bounds.passed) && trials <= 16,
                "{capacity}"
            );
        }
    }
}
