//! This module lays out the report of `forelook eval` as text. It gives the facts of the split, a
//! table of the conditions and the recall of each subset, with the streaming figures and the
//! camera suite's if there are any.

use forelook_core::Precision;

use super::output::{self, Row};
use crate::evaluate::following::{AnnouncementFigures, Following, NowFigures, WaitFigures};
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
    let mut recall =
        Table::new(["Clean recall@5"].into_iter().chain(clean.parts().iter().copied()));
    for subset in [None].into_iter().chain(clean.subsets.keys().map(|name| Some(name.as_str()))) {
        recall.push(subset.unwrap_or("overall"), clean.recalls(subset).map(figure));
    }
    parts.push(recall.to_text());
    if let Some(timing) = &report.streaming {
        let rows = timing.whole.iter().flat_map(every_step).chain(following(&timing.following));
        parts.push(output::aligned(&rows.collect::<Vec<_>>()));
    }
    if !report.camera_suite.is_empty() {
        parts.push(camera::table(&report.camera_suite).to_text());
    }
    parts.join("\n")
}

fn every_step(whole: &WholeRecordings) -> [Row; 3] {
    let WholeRecordings {
        top1,
        top5,
        fixed_guess_top1,
        leading_top1,
        best_changes_per_min,
        leading_changes_per_min,
        unsure,
        ..
    } = whole;
    let [when_unsure, otherwise] = [whole.top1_when_unsure, whole.top1_otherwise].map(figure);
    [
        (
            "Every step",
            format!(
                "{}: top-1 {top1:.1}, top-5 {top5:.1}, calibration error {}; a fixed guess {fixed_guess_top1:.1}",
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
    ]
}

fn following(Following { now, wait, then, announcements }: &Following) -> Vec<Row> {
    let Some(now) = now else { return Vec::new() };
    let NowFigures { accuracy, fixed_guess_accuracy, edit, f1_10, f1_25, f1_50, .. } = now;
    let within = figure(now.accuracy_in_actions);
    let mut rows = vec![
        (
            "Now",
            format!(
                "right at {accuracy:.1}% of all steps, and {within}% inside actions; a fixed guess {fixed_guess_accuracy:.1}%"
            ),
        ),
        (
            "Segments",
            format!(
                "edit {edit:.1}; F1 {f1_10:.1}, {f1_25:.1} and {f1_50:.1} at overlaps of 10, 25 and 50%"
            ),
        ),
    ];
    rows.extend(wait.as_ref().map(|WaitFigures { error_s, constant_error_s, coverage, width_s }| {
        ("Wait", format!("off by {error_s:.1} s, a constant by {constant_error_s:.1}; {coverage:.0}% in an interval of {width_s:.1} s"))
    }));
    rows.extend(then.as_ref().map(|then| {
        let [ours, fixed] =
            [then.accuracy, then.fixed_guess_accuracy].map(|all| all.map(figure).join(", "));
        ("Then", format!("{ours}% right at each place; a fixed guess {fixed}%"))
    }));
    let announced = |figures: &AnnouncementFigures| {
        if figures.count == 0 {
            return format!("nothing at {}: no action was sure enough", figures.asked);
        }
        let AnnouncementFigures { asked, count, recall, .. } = figures;
        let [precision, lead_s] = [figures.precision, figures.lead_s].map(figure);
        format!(
            "{count} at {asked}: precision {precision}, recall {recall:.1}, median lead {lead_s} s"
        )
    };
    let none = || "nothing: no threshold reaches the precision. Try a lower --announce".to_owned();
    rows.push(("Announced", announcements.as_ref().map_or_else(none, announced)));
    rows
}

fn facts(report: &Report) -> Vec<Row> {
    let Report { split, suite, .. } = report;
    let (clips, videos) = (several(report.clips, "clip"), several(report.videos, "video"));
    let severity =
        report.avgc.map_or("clean".to_owned(), |_| format!("at {} severity", suite.severity));
    let mut rows = vec![
        ("Split", format!("{}: {clips} of {videos}, {severity}", split.name())),
        ("Protocol", report.protocol.to_string()),
        ("Guessing", report.fixed_guess.to_string()),
    ];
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
            format!("{} with a name that is new to the model, as misses", several(clips, "clip")),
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
    let header = ["", "top-1", "95% interval", "top-5", "recall@5"].iter();
    let parts = &report.conditions[0].1.parts()[1..];
    let mut table = Table::new(header.chain(parts).chain(&["TRS AUROC"]));
    for (name, figures) in &report.conditions {
        let auroc = figures.trs_auroc.map_or("-".to_owned(), |auroc| format!("{auroc:.2}"));
        let rest = [figures.action.top5, figures.action.mean_top5_recall].into_iter();
        let rest = rest.chain(figures.top1_of_parts()).map(figure);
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
