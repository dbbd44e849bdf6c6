//! This file renders a benchmark's report as one HTML page. The page has the table of times, a
//! chart of each distribution, and the search for the most streams if there was one. A comparison's
//! page has its table, and a bar for each setting.

use super::comparison::Comparison;
use super::report::{Report, milliseconds};
use super::search::Search;
use crate::pipeline::Distribution;
use crate::report::svg::{self, Plot};
use crate::report::table::Table;
use crate::report::{page, section};

const LINE: &str = "#2f7fd1";
const BEYOND: &str = "#d9662b";

impl Report {
    pub fn html(&self) -> String {
        let times = "End to end counts from when each frame was due, so any queueing shows. The \
            backbone's time includes waiting for other streams' turns, and all other waits are under \
            waiting. The step alone is timed apart, with no backbone or queues. A p99.9 needs 1,000 samples.";
        let tails =
            "Time by percentile, with the slow tail stretched out. Each chart has its own scale.";
        let curves: String = self.distributions().map(|(name, times)| curve(name, times)).collect();
        let sections = section("Latency", times, &self.table().to_html())
            + &section(
                "Distributions, in milliseconds",
                tails,
                &format!("<div class=\"panels\">{curves}</div>\n"),
            )
            + &self.search.as_ref().map(search).unwrap_or_default();
        page("Forelook latency benchmark", self.facts(), &sections)
    }
}

impl Comparison {
    pub fn html(&self) -> String {
        let note = "Times are from when a frame was due to its prediction. Each ratio is taken \
            within a round. The maximum is of all rounds, and CPU time is for each prediction.";
        let bars = "Longer is better. A bar is the median of the rounds, and its line their range.";
        let chart = format!("<div class=\"panels\">{}</div>\n", self.ratios());
        let warnings = self.warnings.iter().map(|warning| ("Warning", warning.clone()));
        let sections =
            section("Ratios", bars, &chart) + &section("Figures", note, &self.table().to_html());
        page("Forelook benchmark comparison", self.facts().into_iter().chain(warnings), &sections)
    }

    fn ratios(&self) -> String {
        const WIDTH: f64 = 660.0;
        const LONGEST_BAR: f64 = 590.0;
        const ROW: f64 = 44.0;
        let ratios = || self.settings.iter().filter_map(|it| Some((&it.name, it.ratio?)));
        let scale = LONGEST_BAR / ratios().fold(1.0, |most, (_, ratio)| ratio.most.max(most));
        let mut body = String::new();
        for (row, (name, ratio)) in (0..).zip(ratios()) {
            let top = f64::from(row) * ROW + 22.0;
            let [length, from, to] = [ratio.median, ratio.least, ratio.most].map(|it| it * scale);
            body += &svg::text([0.0, top - 5.0], "start", name);
            body += &format!(
                "<rect y=\"{top}\" width=\"{length:.1}\" height=\"16\" fill=\"{LINE}\"/>\
                 <path d=\"M{from:.1} {0}H{to:.1}\" stroke=\"{BEYOND}\" stroke-width=\"3\"/>",
                top + 8.0
            );
            body += &svg::text([to + 6.0, top + 12.0], "start", &format!("{:.2}×", ratio.median));
        }
        svg::picture([WIDTH, ratios().count() as f64 * ROW], "Each setting's ratio", &body)
    }
}

fn curve(name: &str, times: &Distribution) -> String {
    let nines = |percentile: f64| -(1.0 - percentile / 100.0).log10();
    let end = (times.percentiles.count as f64).log10().max(1.0);
    let place = |percentile| nines(percentile).min(end);
    let mut plot = Plot::new([330.0, 190.0], 1.06 * end, times.percentiles.max.max(0.005));
    plot.title(name);
    plot.y_axis();
    for percentile in [50.0, 90.0, 99.0, 99.9, 99.99]
        .into_iter()
        .filter(|&percentile| nines(percentile) < end + 0.01)
    {
        plot.x_label(nines(percentile), &format!("p{percentile}"));
    }
    let points: Vec<_> =
        times.curve.iter().map(|&[percentile, ms]| [place(percentile), ms]).collect();
    plot.line(&points, LINE, false);
    for (point, [percentile, ms]) in points.iter().zip(&times.curve) {
        plot.dot(*point, LINE, &format!("p{percentile}: {ms} ms"));
    }
    plot.finish(&format!("{name}: milliseconds by percentile"))
}

fn search(search: &Search) -> String {
    let (budget_ms, most) =
        (search.p99_budget_ms, search.tried.last().map_or(1, |tried| tried.streams) as f64);
    let mut plot = Plot::new([660.0, 240.0], 1.04 * most, 2.0 * budget_ms);
    plot.title("p99 in milliseconds, by number of streams");
    plot.y_axis();
    plot.x_axis(1.0);
    plot.line(&[[0.0, budget_ms], [1.04 * most, budget_ms]], BEYOND, true);
    let mut table = Table::new(["Streams", "p99, ms", "Dropped", "CPU ms a prediction", "Verdict"]);
    for tried in &search.tried {
        let (colour, verdict) = if tried.is_within { (LINE, "within") } else { (BEYOND, "beyond") };
        let (p99, shown_ms) =
            (milliseconds(tried.p99_ms), tried.p99_ms.unwrap_or(f64::MAX).min(2.0 * budget_ms));
        plot.dot([tried.streams as f64, shown_ms], colour, &format!("{}: {p99} ms", tried.streams));
        let cpu = milliseconds(tried.cpu_ms_per_prediction);
        table.push(
            &tried.streams.to_string(),
            [p99, tried.dropped.to_string(), cpu, verdict.to_owned()],
        );
    }
    let note = "The dashed line is the budget. Orange runs were beyond it, or did not keep up. Points above the chart are drawn at its top.";
    let chart = plot.finish("p99 latency by number of streams");
    section(
        "The search",
        note,
        &format!("<div class=\"panels\">{chart}</div>\n{}", table.to_html()),
    )
}
