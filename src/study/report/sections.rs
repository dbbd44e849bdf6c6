//! This module builds the facts and tables of a study's report.
//! Each table comes with a note that tells the reader how to read it.

use crate::corruption::{Condition, Severity};
use crate::dataset::Split;
use crate::evaluate::camera;
use crate::report::table::{Table, figure, signed, span};
use crate::study::estimate::{Estimate, Measure};
use crate::study::results::{Results, SplitUsed};
use crate::wording::several;

const PAPER_NOTE: &str = " The paper's figures are on all of EGTEA split 1, with TSN RGB features.";

pub struct Section {
    pub title: &'static str,
    pub note: String,
    pub table: Table,
}

pub fn facts(results: &Results) -> [(&'static str, String); 6] {
    let Results { suite, version, .. } = results;
    let recipe = list([&results.recipe].into_iter().chain(&results.changes).cloned());
    let split = |(split, used): (&Split, &SplitUsed)| {
        let (clips, videos) = (several(used.clips, "clip"), several(used.videos.len(), "video"));
        format!("{} {clips} of {videos}", split.name())
    };
    let extractor = results.extractor.as_deref().unwrap_or("not stated");
    let seeds = list(results.seeds.iter().map(u64::to_string));
    let lambda = if results.settings.decoding.calibrate_lambda {
        let at_edge = results.runs.iter().filter(|run| run.calibration["at_edge"] == true).count();
        format!(
            "calibrated for each run, and at the grid's edge in {at_edge} of {}",
            results.runs.len()
        )
    } else {
        results.settings.decoding.lambda.to_string()
    };
    [
        ("Data", format!("{}, with features from {extractor}", results.data)),
        ("Split", list(results.split.iter().map(split))),
        ("Clips", results.protocol.to_string()),
        ("Guess", format!("on the test clips, {}", results.fixed_guess)),
        ("Recipe", format!("{recipe}; seeds {seeds}; lambda {lambda}")),
        ("Suite", format!("version {}, seed {}; Forelook {version}", suite.version, suite.seed)),
    ]
}

pub fn headline(results: &Results) -> Vec<Section> {
    let of_paper = [accuracy(results), graphs(results), claims(results)];
    of_paper.into_iter().chain(camera_suite(results)).collect()
}

pub fn details(results: &Results) -> Vec<Section> {
    vec![recall(results), auroc(results), runs(results)]
}

fn accuracy(results: &Results) -> Section {
    let (conditions, with_paper) = (condition_names(), has_paper(results));
    let header =
        ["Method"].into_iter().chain(conditions.clone()).chain(["AvgC", "95% interval", "RR"]);
    let mut table = Table::new(header.chain(with_paper.then_some("Paper's AvgC")));
    for row in &results.rows {
        let top1 = conditions.iter().map(|name| figure(row.conditions[name].action.top1));
        let avgc =
            figure(row.avgc) + &row.avgc_sd.map_or(String::new(), |sd| format!(" ± {sd:.1}"));
        let cells = top1.chain([avgc, span(row.avgc_interval), figure(row.rr)]);
        table.push(&row.name, cells.chain(row.paper.map(|paper| figure(paper.avgc))));
    }
    let seeds = match results.seeds.len() {
        1 => "Intervals resample videos.",
        _ => {
            "Each is the mean over seeds, and ± is AvgC's standard deviation over them. Intervals \
            resample videos and seeds."
        }
    };
    let note = &format!(
        "Percent of test clips with the action right, at high severity. AvgC leaves out Blur, and RR \
         is AvgC as a share of clean. {seeds}"
    );
    let pasts = if results.settings.memory.enabled {
        " Ridge and stream remember the past, and all of it is corrupted."
    } else {
        ""
    };
    Section { title: "Top-1 accuracy", note: noted(note, results) + pasts, table }
}

fn graphs(results: &Results) -> Section {
    let mut table =
        Table::new(["Method", "Mean"].into_iter().chain(has_paper(results).then_some("Paper's")));
    for row in results.rows.iter().filter(|row| row.name.starts_with("TRS+CA")) {
        table.push(
            &row.name,
            [figure(row.familiar)].into_iter().chain(row.paper.map(|paper| figure(paper.familiar))),
        );
    }
    let note = "Mean top-1 over Mask, Noise and Combined, for the same models with each graph.";
    Section { title: "Graphs, on Mask, Noise and Combined", note: noted(note, results), table }
}

fn claims(results: &Results) -> Section {
    let (header, with_paper) =
        (["Claim", "Verdict", "Difference", "95% interval", "Measure"], has_paper(results));
    let mut table = Table::new(header.into_iter().chain(with_paper.then_some("Paper's")));
    for claim in &results.claims {
        let Estimate { mean, interval, .. } = claim.difference;
        let measure = match claim.measure {
            Measure::Avgc => "AvgC",
            Measure::Familiar => "Mask, Noise, Combined",
        };
        let cells = [claim.verdict.to_owned(), signed(mean, 1), span(interval), measure.to_owned()];
        let paper = claim.paper.map_or("-".to_owned(), |points| signed(points, 1));
        table.push(claim.claim, cells.into_iter().chain(with_paper.then_some(paper)));
    }
    let note = "Each is a difference in points between two rows, on the same videos and seeds. It \
        holds if its whole interval is above zero. The intervals are not widened for being several.";
    Section { title: "The paper's claims", note: noted(note, results), table }
}

fn camera_suite(results: &Results) -> impl Iterator<Item = Section> {
    let note = "Test videos streamed with a quarter of their pictures spoiled. Top-1 \
        is of every step, with the checks of the picture and without. Caught is the percent of \
        spoiled frames, from half a second in, whose reliability is under a half.";
    results.camera_suite.iter().map(|(method, figures)| Section {
        title: if *method == "stream" { "Camera faults: stream" } else { "Camera faults: TRS+CA" },
        note: note.to_owned(),
        table: camera::table(figures),
    })
}

fn recall(results: &Results) -> Section {
    let subsets =
        results.rows[0].conditions["clean"].subsets.keys().map(|name| Some(name.as_str()));
    let subsets: Vec<_> = [None].into_iter().chain(subsets).collect();
    let parts = results.rows[0].conditions["clean"].parts();
    let columns = subsets.iter().flat_map(|subset| {
        parts
            .iter()
            .map(|part| subset.map_or(format!("{part} recall"), |name| format!("{name} {part}")))
    });
    let header = ["Method", "top-5"].map(str::to_owned).into_iter();
    let header = header.chain(parts[1..].iter().map(|part| format!("{part} top-1")));
    let mut table = Table::new(header.chain(columns));
    for row in &results.rows {
        let clean = &row.conditions["clean"];
        let recalls = subsets.iter().flat_map(|&subset| clean.recalls(subset)).map(figure);
        table.push(
            &row.name,
            [clean.action.top5].into_iter().chain(clean.top1_of_parts()).map(figure).chain(recalls),
        );
    }
    let note = "Recall is top-5, averaged over the classes that are present, as EPIC-KITCHENS-100 reports it.";
    Section { title: "Clean clips", note: note.to_owned(), table }
}

fn auroc(results: &Results) -> Section {
    let corruptions = &condition_names()[1..];
    let mut table = Table::new(["Method"].iter().chain(corruptions));
    for row in results.rows.iter().filter(|row| row.name == "TRS+CA" || row.name == "stream") {
        let each = corruptions.iter().map(|name| row.conditions[name].trs_auroc);
        table.push(
            &row.name,
            each.map(|auroc| auroc.map_or("-".to_owned(), |auroc| format!("{auroc:.2}"))),
        );
    }
    let note = "The chance that a frame that the corruption changed is trusted less than a clean one. \
        At 0.5, TRS cannot tell them apart.";
    Section { title: "TRS's AUROC", note: note.to_owned(), table }
}

fn runs(results: &Results) -> Section {
    let mut table = Table::new(["Method", "Seed", "Epochs", "Kept", "Validation top-1", "Lambda"]);
    for run in &results.runs {
        let edge = if run.calibration["at_edge"] == true { " (the grid's edge)" } else { "" };
        let counts = [run.seed.to_string(), run.epochs.to_string(), run.best_epoch.to_string()];
        table.push(
            run.method,
            counts
                .into_iter()
                .chain([figure(run.validation["top1"].as_f64()), format!("{}{edge}", run.lambda)]),
        );
    }
    let lambda = if results.settings.decoding.calibrate_lambda { " and lambda" } else { "" };
    let note = format!(
        "Epochs{lambda} were chosen on validation clips, and the top-1 there is the whole model's. The \
         test split chose nothing."
    );
    Section { title: "Runs", note, table }
}

pub fn condition_names() -> Vec<&'static str> {
    Condition::all(&[Severity::High]).into_iter().map(Condition::name).collect()
}

fn has_paper(results: &Results) -> bool {
    results.rows[0].paper.is_some()
}

fn noted(note: &str, results: &Results) -> String {
    note.to_owned() + if has_paper(results) { PAPER_NOTE } else { "" }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
