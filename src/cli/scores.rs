//! This module lays out the report of `forelook eval` as text. It gives the facts of the split, a
//! table of the conditions and the recall of each subset, with the streaming figures and the
//! camera suite's if there are any.

use forelook_core::Precision;

use super::output::{self, Row};
use crate::dataset::PARTS;
use crate::evaluate::streaming::Timing;
use crate::evaluate::whole::WholeRecordings;
use crate::evaluate::{Report, camera};
use crate::report::table::{Table, figure, span};
use crate::wording::{count, several};

pub fn text(report: &Report) -> String {
    let mut parts = vec![output::aligned(&facts(report)), conditions(report).to_text()];
    if report.avgc.is_some() {
        let avgc = format!(
            "{}, with a 95% interval of {}",
            figure(report.avgc),
            span(report.avgc_interval)
        );
        let avgc = if report.avgc_interval.is_some() { avgc } else { figure(report.avgc) };
        parts.push(output::aligned(&[("AvgC", avgc), ("RR", figure(report.rr))]));
    }
    let clean = &report.conditions[0].1;
    let mut recall = Table::new(["Clean recall@5"].into_iter().chain(PARTS));
    for subset in [None].into_iter().chain(clean.subsets.keys().map(|name| Some(name.as_str()))) {
        recall.push(subset.unwrap_or("overall"), clean.recalls(subset).map(figure));
    }
    parts.push(recall.to_text());
    parts
        .extend(report.streaming.as_ref().and_then(|timing| timing.whole.as_ref()).map(every_step));
    if !report.camera_suite.is_empty() {
        parts.push(camera::table(&report.camera_suite).to_text());
    }
    parts.join("\n")
}

fn every_step(whole: &WholeRecordings) -> String {
    let WholeRecordings {
        top1,
        top5,
        leading_top1,
        best_changes_per_min,
        leading_changes_per_min,
        unsure,
        ..
    } = whole;
    let [when_unsure, otherwise] = [whole.top1_when_unsure, whole.top1_otherwise].map(figure);
    output::aligned(&[
        (
            "Every step",
            format!(
                "{}: top-1 {top1:.1}, top-5 {top5:.1}, calibration error {}",
                several(whole.steps, "prediction"),
                figure(whole.calibration_error)
            ),
        ),
        (
            "Leading",
            format!(
                "top-1 {leading_top1:.1}; {leading_changes_per_min:.1} changes a minute, against the best's {best_changes_per_min:.1}"
            ),
        ),
        ("Unsure", format!("{unsure:.0}% of steps, with top-1 {when_unsure} against {otherwise}")),
    ])
}

fn facts(report: &Report) -> Vec<Row> {
    let Report { split, suite, .. } = report;
    let (clips, videos) = (several(report.clips, "clip"), several(report.videos, "video"));
    let severity =
        report.avgc.map_or("clean".to_owned(), |_| format!("at {} severity", suite.severity));
    let mut rows = vec![("Split", format!("{}: {clips} of {videos}, {severity}", split.name()))];
    rows.extend(
        report
            .precision
            .filter(|precision| *precision != Precision::F32)
            .map(|precision| ("Precision", precision.to_string())),
    );
    if report.trained_on {
        rows.push(("Beware", "the model was trained on these clips".to_owned()));
    }
    let joined_at = report.streaming.as_ref().map(|timing| timing.joined_at);
    if let Some(share) = joined_at.filter(|share| *share > 0.0) {
        rows.push(("Joined", format!("after {:.0}% of each recording", 100.0 * share)));
    }
    rows.push(match report.clips_without_frames {
        0 => (
            "Left out",
            format!(
                "{} with no usable frame in the window",
                several(report.segments_left_out, "segment")
            ),
        ),
        clips => (
            "Too early",
            format!("{} with no frame before the cutoff, as misses", several(clips, "clip")),
        ),
    });
    rows.extend(report.clips_unknown.map(|clips| {
        (
            "Unknown",
            format!("{} with a verb or noun new to the model, as misses", several(clips, "clip")),
        )
    }));
    if let Some(Timing {
        measured,
        latency_ms,
        predictions,
        skipped,
        clips_too_late,
        mean_lead_s,
        ..
    }) = report.streaming
    {
        let source = if measured { "measured here without a backbone" } else { "as given" };
        let (predictions, skipped) = (several(predictions, "prediction"), count(skipped));
        let lead = mean_lead_s.map_or("-".to_owned(), |lead_s| format!("{lead_s:.2}"));
        rows.extend([
            (
                "Streaming",
                format!(
                    "{predictions} of {:.2} ms, {source}; {skipped} skipped",
                    latency_ms.unwrap_or(0.0)
                ),
            ),
            ("Lead", format!("{lead} s on average from the newest frame seen to the action")),
            (
                "Too late",
                format!(
                    "{} with no prediction finished in time, as misses",
                    several(clips_too_late, "clip")
                ),
            ),
        ]);
    }
    rows
}

fn conditions(report: &Report) -> Table {
    let mut table =
        Table::new(["", "top-1", "95% interval", "top-5", "recall@5", "verb", "noun", "TRS AUROC"]);
    for (name, figures) in &report.conditions {
        let auroc = figures.trs_auroc.map_or("-".to_owned(), |auroc| format!("{auroc:.2}"));
        let rest = [
            figures.action.top5,
            figures.action.mean_top5_recall,
            figures.verb.top1,
            figures.noun.top1,
        ]
        .map(figure);
        table.push(
            name,
            [figure(figures.action.top1), span(figures.top1_interval)]
                .into_iter()
                .chain(rest)
                .chain([auroc]),
        );
    }
    table
}
