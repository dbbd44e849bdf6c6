//! This module lays out a study's results for people to read.
//! The same tables go to the terminal, to Markdown, and with charts to one HTML file.

mod charts;
mod sections;

use forelook_core::Model;

use self::sections::Section;
use super::Results;
use super::timeline::Timeline;
use crate::report::{page, section, table};
use crate::text::printable;
use crate::train::Examples;

pub const HTML_FILE: &str = "report.html";

pub fn text(results: &Results) -> String {
    let section = |section: &Section| format!("\n{}\n{}", section.title, section.table.to_text());
    let facts = sections::facts(results)
        .into_iter()
        .map(|(name, fact)| format!("{name:7} {}\n", printable(&fact)));
    facts.chain(sections::headline(results).iter().map(section)).collect()
}

pub fn markdown(results: &Results) -> String {
    let section = |section: Section| {
        format!("\n## {}\n\n{}\n\n{}", section.title, section.note, section.table.to_markdown())
    };
    let facts = sections::facts(results)
        .into_iter()
        .map(|(name, fact)| format!("- **{name}:** {}\n", table::markdown(&fact)));
    let all = sections::headline(results).into_iter().chain(sections::details(results));
    let title = format!("# {}\n\n", table::markdown(&title(results)));
    [title].into_iter().chain(facts).chain(all.map(section)).collect()
}

/// `model` is the one whose graph and `timeline` are shown.
pub(super) fn html(
    results: &Results,
    model: &Model,
    examples: &Examples,
    timeline: &Timeline,
) -> String {
    let tables = |all: Vec<Section>| -> String {
        all.into_iter()
            .map(|Section { title, note, table }| section(title, &note, &table.to_html()))
            .collect()
    };
    let source = timeline
        .video
        .as_ref()
        .map_or("Test clips laid end to end".to_owned(), |video| format!("The start of {video}"));
    let outside = if charts::has_outside_rows(results) {
        " An outside row has clean and high alone."
    } else {
        ""
    };
    let charts = [
        ("Robustness profile", "Top-1 under each condition, at high severity.".to_owned(), charts::profile(results)),
        ("Severity curves", "Top-1 as each corruption grows. Solid lines have RVG, and dashed ones do not.".to_owned() + outside, charts::severity(results)),
        (
            "The verb-noun graph",
            "Pointwise mutual information in the training labels, commonest classes first. Blue pairs \
             gain in decoding, and orange ones lose. A dot marks a pair that training saw; smoothing gives \
             the others their values.".to_owned(),
            charts::graph(model, &examples.after_network(&results.settings).pair_counts(0.0)),
        ),
        (
            "Reliability over time",
            format!(
                "{source}, streamed through {} with seed {} while each corruption is injected in \
                 turn. Each point is a frame's reliability on arrival. A stream cannot take a frame \
                 from the future, so jitter here repeats earlier frames, which TRS can see. It is not \
                 the tables' jitter, which changes the order of a clip's frames.",
                if results.settings.memory.enabled { "the stream model" } else { "TRS+CA" },
                results.seeds[0]
            ),
            charts::timeline(timeline),
        ),
    ];
    let charts: String =
        charts.iter().map(|(title, note, chart)| section(title, note, chart)).collect();
    let body = tables(sections::headline(results)) + &charts + &tables(sections::details(results));
    page(&title(results), sections::facts(results), &body)
}

fn title(results: &Results) -> String {
    format!("Action anticipation under corruption: {}", results.data)
}
