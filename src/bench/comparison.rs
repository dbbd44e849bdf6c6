//! A comparison times several settings in alternating rounds. A machine's speed drifts, so each
//! ratio is taken within a round, and the rounds give its spread.

use serde::Serialize;

use super::load::{Load, Ticks};
use super::machine::{self, Machine};
use super::report::{Report, milliseconds};
use super::{Bench, Streams};
use crate::report::table::Table;
use crate::{Error, Result};

/// A ratio whose rounds differ by more than this factor is warned of.
const WIDEST_SPREAD: f64 = 1.5;

#[derive(Serialize)]
#[serde(tag = "type", rename = "bench_comparison")]
pub struct Comparison {
    pub version: &'static str,
    pub machine: Machine,
    pub load: Option<Load>,
    /// The number of rounds that every setting finished.
    pub rounds: usize,
    pub interrupted: bool,
    pub settings: Vec<Setting>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Setting {
    pub name: String,
    /// These are of each round's end-to-end latency.
    pub p50_ms: Option<Spread>,
    pub p99_ms: Option<Spread>,
    pub max_ms: Option<Spread>,
    pub cpu_ms_per_prediction: Option<Spread>,
    pub most_streams: Option<Spread>,
    /// The first setting's p50 over this one's, or in a search this one's streams over the first's.
    pub ratio: Option<Spread>,
    pub rounds: Vec<Report>,
}

/// One figure over the rounds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub median: f64,
    pub least: f64,
    pub most: f64,
}

impl Spread {
    fn of(figures: impl Iterator<Item = Option<f64>>) -> Option<Self> {
        let mut figures: Vec<f64> = figures.flatten().filter(|it| it.is_finite()).collect();
        figures.sort_by(f64::total_cmp);
        let (least, most, count) = (*figures.first()?, *figures.last()?, figures.len());
        Some(Self { median: figures[(count - 1) / 2].midpoint(figures[count / 2]), least, most })
    }

    fn in_words(self, decimals: usize) -> String {
        let Self { median, least, most } = self;
        format!("{median:.decimals$} ({least:.decimals$} to {most:.decimals$})")
    }
}

impl Comparison {
    /// After a stop, it has what was finished. A run that was cut short is left out.
    pub fn run(benches: &[(String, Bench)], streams: &Streams, rounds: usize) -> Result<Self> {
        let (start, count) = (Ticks::now(), benches.len());
        let mut reports: Vec<Vec<Report>> = benches.iter().map(|_| Vec::new()).collect();
        let mut interrupted = false;
        for turn in 0..rounds * count {
            // Every other round runs backwards, so that no setting always follows the same one.
            let (round, place) = (turn / count, turn % count);
            let index = if round % 2 == 0 { place } else { count - 1 - place };
            let (name, bench) = &benches[index];
            tracing::info!("Round {} of {rounds}: {name}", round + 1);
            let report = bench.run(streams)?;
            interrupted = report.interrupted;
            if interrupted {
                break;
            }
            reports[index].push(report);
        }
        if reports[0].is_empty() {
            let error = Error::new("it was stopped before its first run ended", "Run it again");
            return Err(error.into_interruption());
        }
        let first: Vec<_> = reports[0].iter().map(speed).collect();
        let named = benches.iter().map(|(name, _)| name).zip(reports);
        let settings: Vec<_> = named.map(|(name, own)| Setting::new(name, own, &first)).collect();
        let load = Load::since(start);
        let warnings = load.and_then(Load::warning).into_iter();
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            machine: machine::describe(),
            load,
            rounds: settings.iter().map(|setting| setting.rounds.len()).min().unwrap_or(0),
            interrupted,
            warnings: warnings.chain(settings.iter().filter_map(Setting::warning)).collect(),
            settings,
        })
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let first = &self.settings[0];
        let is_shared = |(name, _): &(&str, String)| ["Machine", "Input"].contains(name);
        let shared = first.rounds[0].facts().into_iter().filter(is_shared);
        let stopped = if self.interrupted { ", and then it was stopped" } else { "" };
        let ratio =
            if self.is_search() { "how many times the streams" } else { "how many times as fast" };
        let own = [
            Some(("Rounds", format!("{}{stopped}", self.rounds))),
            self.load.map(|load| ("Load", load.in_words())),
            Some(("Figures", "the median of the rounds, with their range".to_owned())),
            Some(("Ratio", format!("{ratio}, against {}", first.name))),
        ];
        shared.chain(own.into_iter().flatten()).collect()
    }

    pub fn is_search(&self) -> bool {
        self.settings[0].most_streams.is_some()
    }

    pub fn table(&self) -> Table {
        let lead = if self.is_search() { "Streams" } else { "p50, ms" };
        let mut table = Table::new(["", "Ratio", lead, "p99, ms", "max, ms", "CPU, ms"]);
        for setting in &self.settings {
            let words = |spread: Option<Spread>, decimals| {
                spread.map_or("-".to_owned(), |spread| spread.in_words(decimals))
            };
            let lead = match self.is_search() {
                true => words(setting.most_streams, 0),
                false => words(setting.p50_ms, 2),
            };
            let median = |spread: Option<Spread>| spread.map(|spread| spread.median);
            let others = [
                median(setting.p99_ms),
                setting.max_ms.map(|spread| spread.most),
                median(setting.cpu_ms_per_prediction),
            ];
            let cells = [words(setting.ratio, 2), lead].into_iter();
            table.push(&setting.name, cells.chain(others.map(milliseconds)));
        }
        table
    }
}

impl Setting {
    fn new(name: &str, rounds: Vec<Report>, speeds_of_first: &[Option<f64>]) -> Self {
        let over = |figure: &dyn Fn(&Report) -> Option<f64>| Spread::of(rounds.iter().map(figure));
        let latency = |report: &Report| Some(report.trial.latency_ms.as_ref()?.percentiles);
        let ratios = rounds.iter().zip(speeds_of_first);
        Self {
            name: name.to_owned(),
            p50_ms: over(&|report| Some(latency(report)?.p50)),
            p99_ms: over(&|report| Some(latency(report)?.p99)),
            max_ms: over(&|report| Some(latency(report)?.max)),
            cpu_ms_per_prediction: over(&|report| report.trial.cpu_ms_per_prediction),
            most_streams: over(&|report| Some(report.search.as_ref()?.most_streams as f64)),
            ratio: Spread::of(ratios.map(|(report, first)| Some(speed(report)? / (*first)?))),
            rounds,
        }
    }

    fn warning(&self) -> Option<String> {
        let (name, overload) = (&self.name, self.rounds.iter().find_map(Report::overload));
        let is_unsteady = |ratio: &Spread| ratio.most > WIDEST_SPREAD * ratio.least;
        let unsteady = self.ratio.filter(is_unsteady).map(|Spread { least, most, .. }| {
            format!("its ratio ran from {least:.2} to {most:.2}, so the machine is noisy. Raise --rounds")
        });
        overload.or(unsteady).map(|trouble| format!("{name}: {trouble}"))
    }
}

/// The figure that ratios are of, which is higher where a setting is better.
fn speed(report: &Report) -> Option<f64> {
    match &report.search {
        Some(search) => Some(search.most_streams as f64),
        None => Some(report.trial.latency_ms.as_ref()?.percentiles.p50.recip()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_leaves_out_rounds_that_have_no_figure() {
        let figures = [Some(4.0), None, Some(1.0), Some(f64::INFINITY), Some(2.0), Some(9.0)];
        let spread = Spread::of(figures.into_iter());
        assert_eq!(spread, Some(Spread { median: 3.0, least: 1.0, most: 9.0 }));
        assert_eq!(Spread::of([None].into_iter()), None);
    }
}
