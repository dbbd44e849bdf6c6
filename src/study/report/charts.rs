//! This module draws the four charts of a study's HTML report as SVG. They show top-1 by condition,
//! top-1 by severity, the verb-noun graph, and reliability over time.

use forelook_core::Model;
use forelook_core::model::PairCounts;

use super::sections::condition_names;
use crate::corruption::{Condition, Severity};
use crate::report::svg::{self, Plot};
use crate::report::table::{html, signed};
use crate::study::methods::{Decoding, ROWS, row_name};
use crate::study::results::{Results, Summary};
use crate::study::timeline::Timeline;

const GREY: &str = "#8b93a1";
const ORANGE: &str = "#e69f00";
const BLUE: &str = "#1b86d0";
const RED: &str = "#d7263d";
const METHOD_COLOURS: [&str; 6] = [GREY, ORANGE, BLUE, "#009e73", "#8a4fd6", RED];
const OUTSIDE_COLOURS: [&str; 4] = ["#f285c4", "#8c5a2b", "#22d3d3", "#a4c520"];
const MAX_VERBS: usize = 32;
const MAX_NOUNS: usize = 54;

struct Line<'a> {
    row: &'a Summary,
    colour: &'static str,
    /// This is absent for a method that is not scored both with RVG and without.
    has_rvg: Option<bool>,
}

pub fn profile(results: &Results) -> String {
    let (lines, names) = (lines(results), condition_names());
    let panel = |(title, has_rvg)| {
        let mut plot = axes(title, [520.0, 280.0], &names, highest(&lines));
        for line in lines.iter().filter(|line| line.has_rvg.is_none_or(|own| own == has_rvg)) {
            let top1 = names.iter().map(|name| Some(line.row.conditions[name].action.top1));
            draw(&mut plot, line, &names, top1, false);
        }
        plot.finish(title)
    };
    panels(&lines, [("Without RVG", false), ("With RVG", true)].map(panel).concat())
}

pub fn severity(results: &Results) -> String {
    let lines = lines(results);
    let levels: Vec<_> =
        ["clean"].into_iter().chain(Severity::RISING.map(Severity::name)).collect();
    let panel = |key: &str| {
        let title = if key == "avgc" { "AvgC" } else { key };
        let mut plot = axes(title, [256.0, 210.0], &levels, highest(&lines));
        for line in &lines {
            let clean = Some(line.row.conditions["clean"].action.top1);
            let corrupted =
                levels[1..].iter().map(|level| Some(line.row.severities.get(level)?[key]));
            draw(
                &mut plot,
                line,
                &levels,
                [clean].into_iter().chain(corrupted),
                line.has_rvg == Some(false),
            );
        }
        plot.finish(title)
    };
    panels(&lines, ["avgc"].into_iter().chain(condition_names().split_off(1)).map(panel).collect())
}

/// `counts` must be those of the training labels, with no smoothing.
pub fn graph(model: &Model, counts: &PairCounts) -> String {
    const CELL: f64 = 17.0;
    const MARGIN: f64 = 120.0;
    let commonest = |counts: &[f64], most: usize| {
        let mut classes: Vec<_> = (0..counts.len()).collect();
        classes.sort_by(|&a, &b| counts[b].total_cmp(&counts[a]));
        classes
            .into_iter()
            .take(most)
            .zip((0..).map(|at| MARGIN + CELL * f64::from(at)))
            .collect::<Vec<_>>()
    };
    let (verbs, nouns) =
        (commonest(&counts.by_verb, MAX_VERBS), commonest(&counts.by_noun, MAX_NOUNS));
    let short = |name: &str| {
        if name.chars().count() > 19 { format!("{name:.18}…") } else { name.to_owned() }
    };
    let pair = |verb: usize, noun: usize| verb * model.nouns().len() + noun;
    let shown = verbs.iter().flat_map(|verb| nouns.iter().map(move |noun| pair(verb.0, noun.0)));
    let strongest = shown.map(|pair| model.graph.values[pair].abs()).fold(1e-6, f32::max);

    let mut body = String::new();
    for &(noun, x) in &nouns {
        let label = svg::text([0.0, 0.0], "start", &short(&model.nouns()[noun]));
        body += &format!(
            "<g transform=\"translate({} {}) rotate(-90)\">{label}</g>",
            x + 12.0,
            MARGIN - 5.0
        );
    }
    for &(verb, y) in &verbs {
        body += &svg::text([MARGIN - 5.0, y + 12.0], "end", &short(&model.verbs()[verb]));
        for &(noun, x) in &nouns {
            let (value, seen) =
                (model.graph.values[pair(verb, noun)], counts.pairs[pair(verb, noun)]);
            let (colour, strength) =
                (if value > 0.0 { BLUE } else { ORANGE }, value.abs() / strongest);
            let name = html(&format!("{} {}", model.verbs()[verb], model.nouns()[noun]));
            body += &format!(
                "<rect x=\"{x}\" y=\"{y}\" width=\"16\" height=\"16\" fill=\"{colour}\" \
                 fill-opacity=\"{strength:.2}\"><title>{name}: {}, in {seen} clips</title></rect>",
                signed(value.into(), 2)
            );
            if seen > 0.0 {
                body += &format!(
                    "<circle class=\"seen\" cx=\"{}\" cy=\"{}\" r=\"1.4\"/>",
                    x + 8.0,
                    y + 8.0
                );
            }
        }
    }
    let size = [nouns.len(), verbs.len()].map(|count| MARGIN + CELL * count as f64);
    let (of_verbs, of_nouns) = (model.verbs().len(), model.nouns().len());
    format!(
        "<div class=\"wide\">{}</div><p>{} of {of_verbs} verbs and {} of {of_nouns} nouns. Full colour is ±{strongest:.1}.</p>\n",
        svg::picture(size, "Verbs against nouns", &body),
        verbs.len(),
        nouns.len()
    )
}

pub fn timeline(timeline: &Timeline) -> String {
    let time_s = |step: usize| step as f64 * timeline.step_s;
    let end_s = time_s(timeline.steps.len());
    let (mut plot, mut start) = (Plot::new([1040.0, 230.0], end_s, 1.0), 0);
    for span in timeline.steps.chunk_by(|a, b| a.condition == b.condition) {
        if span[0].condition != Condition::Clean {
            plot.span([start, start + span.len()].map(time_s), span[0].condition.name());
        }
        start += span.len();
    }
    plot.y_axis();
    let ticks_s = (0..).map(|index| f64::from(index) * svg::round_step(end_s / 2.0));
    ticks_s
        .take_while(|t_s| *t_s < 0.98 * end_s)
        .for_each(|t_s| plot.x_label(t_s, &format!("{} s", t_s as f32)));
    for (index, step) in timeline.steps.iter().enumerate() {
        let point = [time_s(index) + timeline.step_s / 2.0, step.reliability.into()];
        let hint = format!("{} s: {:.2}", time_s(index) as f32, step.reliability);
        plot.dot(point, if step.is_changed { RED } else { GREY }, &hint);
    }
    let legend =
        svg::legend([("a frame as it was", GREY), ("a frame that the corruption changed", RED)]);
    format!("{legend}<div class=\"wide\">{}</div>\n", plot.finish("Reliability over time"))
}

pub fn has_outside_rows(results: &Results) -> bool {
    lines(results).iter().any(|line| OUTSIDE_COLOURS.contains(&line.colour))
}

/// Gives a line for every row except those of the control graphs.
fn lines<'a>(results: &'a Results) -> Vec<Line<'a>> {
    let mut spare_colours = OUTSIDE_COLOURS.into_iter().cycle();
    let line = |row: &'a Summary| {
        let own = ROWS.iter().find(|&&(method, decoding)| row_name(method, decoding) == row.name);
        let (colour, has_rvg) = match own {
            Some(&(method, Decoding::Plain)) => (METHOD_COLOURS[method as usize], Some(false)),
            Some(&(method, Decoding::Rvg)) => (METHOD_COLOURS[method as usize], Some(true)),
            Some(&(method, Decoding::Own)) => (METHOD_COLOURS[method as usize], None),
            Some(_) => return None,
            None => (spare_colours.next()?, None),
        };
        Some(Line { row, colour, has_rvg })
    };
    results.rows.iter().filter_map(line).collect()
}

/// Gives the highest value of any line, so that all panels can share one scale.
fn highest(lines: &[Line]) -> f64 {
    let corrupted = lines
        .iter()
        .flat_map(|line| line.row.severities.values())
        .flat_map(|figures| figures.values().copied());
    corrupted
        .chain(lines.iter().map(|line| line.row.conditions["clean"].action.top1))
        .fold(1.0, f64::max)
}

fn axes(title: &str, size: [f64; 2], labels: &[&str], y_most: f64) -> Plot {
    let mut plot = Plot::new(size, labels.len() as f64, y_most);
    plot.title(title);
    plot.y_axis();
    labels.iter().enumerate().for_each(|(at, label)| plot.x_label(at as f64 + 0.5, label));
    plot
}

/// A line is drawn only where it has every value. Otherwise its points stand alone.
fn draw(
    plot: &mut Plot,
    line: &Line,
    labels: &[&str],
    values: impl Iterator<Item = Option<f64>>,
    is_dashed: bool,
) {
    let known: Vec<_> = values.enumerate().filter_map(|(at, value)| Some((at, value?))).collect();
    let points: Vec<_> = known.iter().map(|&(at, value)| [at as f64 + 0.5, value]).collect();
    if points.len() == labels.len() {
        plot.line(&points, line.colour, is_dashed);
    }
    for ((at, value), point) in known.into_iter().zip(points) {
        plot.dot(point, line.colour, &format!("{}, {}: {value:.1}", line.row.name, labels[at]));
    }
}

fn panels(lines: &[Line], pictures: String) -> String {
    let named = lines.iter().filter(|line| line.has_rvg != Some(true));
    let legend = svg::legend(named.map(|line| (line.row.name.as_str(), line.colour)));
    format!("{legend}<div class=\"panels\">\n{pictures}</div>\n")
}
