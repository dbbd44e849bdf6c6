//! Writes the JSON file that the EPIC-KITCHENS-100 anticipation challenge takes. For each segment,
//! it holds the scores of every verb, every noun and the best actions.

use std::collections::HashSet;
use std::path::Path;

use forelook_core::engine::{Decoder, Encoded};
use serde::Serialize;
use serde_json::json;

use super::presenter::{Presented, Presenter};
use super::{Runner, Trial, classes_of, metrics};
use crate::corruption::Condition;
use crate::dataset::{Benchmark, ClipSet, Dataset, Sampling, Segment};
use crate::files::atomic::Replacement;
use crate::progress::counter;
use crate::{Error, Result, workers};

/// The challenge wants exactly this many actions for each segment.
const ACTIONS: usize = 100;
/// What the challenge allows a model to see ends this long before the action.
const HORIZON_S: f64 = 1.0;

/// These are the challenge's supervision levels, each from 0 to 5: pretraining, labels and data.
pub type Levels = [u8; 3];

#[derive(Serialize)]
#[serde(tag = "type", rename = "submission")]
pub struct Submitted {
    pub segments: usize,
    /// These segments have nothing to predict from, and get the same score for every class.
    pub segments_without_frames: usize,
}

pub fn write(
    runner: Runner,
    dataset: &Dataset,
    segments: &[&Segment],
    sampling: Sampling,
    [sls_pt, sls_tl, sls_td]: Levels,
    path: &Path,
) -> Result<Submitted> {
    let Runner { model, compute, observer } = runner;
    require_fit(runner, dataset, segments)?;
    let clips = &ClipSet::survey(dataset, sampling, segments, &counter(observer, "reading"))?;
    let nouns = model.nouns().len();

    // The file is written in parts, since the whole runs to a hundred megabytes.
    let mut file = Replacement::of(path)?;
    let head = json!({
        "version": "0.2", "challenge": "action_anticipation",
        "sls_pt": sls_pt, "sls_tl": sls_tl, "sls_td": sls_td,
    });
    file.append(format!("{},\"results\":{{", head.to_string().trim_end_matches('}')).as_bytes())?;
    let all: Vec<_> = clips.segments.iter().chain(&clips.without_frames).collect();
    let mut append = |index: usize, entry: &str| {
        let comma = if index == 0 { "" } else { "," };
        file.append(format!("{comma}\n{}:{entry}", json!(all[index].id)).as_bytes())?;
        counter(observer, "predicting")(index + 1, all.len())
    };
    let trial = Trial { clips, conditions: &[Condition::Clean], seed: 0 };
    let runs = &Presenter::runs(&trial, model);
    let make_worker = || {
        let (mut presenter, mut decoder) =
            (Presenter::new(trial, model, compute)?, Decoder::new(model));
        Ok(move |run: usize| {
            presenter.present(runs[run].clone(), |index, Presented { encoded, .. }| {
                let Encoded { logits, recalled, expected, .. } = &encoded[0];
                decoder.rank(logits, recalled, expected, &mut Vec::new())?;
                Ok((index, entry(decoder.scores(), nouns)))
            })
        })
    };
    workers::in_order(0..runs.len(), compute.workers()?, make_worker, |_, entries| {
        entries.iter().try_for_each(|(index, entry)| append(*index, entry))
    })?;
    let even = entry(&vec![0.0; model.graph.values.len()], nouns);
    (clips.len()..all.len()).try_for_each(|index| append(index, &even))?;
    file.append(b"\n}}\n").and_then(|()| file.complete())?;
    Ok(Submitted { segments: all.len(), segments_without_frames: clips.without_frames.len() })
}

fn require_fit(runner: Runner, dataset: &Dataset, segments: &[&Segment]) -> Result<()> {
    let mut ids = HashSet::new();
    let (cause, remedy) = if dataset.manifest.benchmark != Some(Benchmark::Ek100)
        || segments.is_empty()
    {
        ("it has no segments of EPIC-KITCHENS-100".into(), "Give a folder from `forelook import`")
    } else if dataset.classes.as_ref() != Some(&classes_of(runner.model)) {
        ("its classes are not the model's".into(), "Give a model that was trained on this import")
    } else if runner.model.horizon_s() < HORIZON_S {
        let cause =
            format!("the model sees up to {} s before each action", runner.model.horizon_s());
        (cause, "Train with the challenge's `horizon_s` of 1")
    } else if let Some(segment) =
        segments.iter().find(|segment| segment.id.is_empty() || !ids.insert(&segment.id))
    {
        (format!("line {}: `segment_id` is empty or repeated", segment.line), "Import it again")
    } else {
        return Ok(());
    };
    Err(Error::new(cause, remedy).in_file(dataset.labels_path()))
}

/// Writes the log-probabilities of every verb and noun and of the best actions, from `scores`
/// [verbs, nouns].
fn entry(scores: &[f32], nouns: usize) -> String {
    let (best, [by_verb, by_noun]) = metrics::marginals(scores, nouns);
    let log_total = by_verb.iter().sum::<f64>().ln();
    let object = |entries: Vec<(String, f64)>| {
        let each =
            entries.iter().map(|(key, log)| format!("\"{key}\":{}", (log - log_total) as f32));
        each.collect::<Vec<_>>().join(",")
    };
    // JSON has no minus infinity.
    let logs = |sums: Vec<f64>| {
        (0..).zip(sums).map(|(id, sum)| (format!("{id}"), sum.max(1e-300).ln())).collect()
    };
    let mut pairs: Vec<_> = (0..scores.len()).collect();
    pairs.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let action = |&pair: &usize| {
        (format!("{},{}", pair / nouns, pair % nouns), f64::from(scores[pair] - best))
    };
    let actions = object(pairs.iter().take(ACTIONS).map(action).collect());
    let (verbs, nouns) = (object(logs(by_verb)), object(logs(by_noun)));
    format!("{{\"verb\":{{{verbs}}},\"noun\":{{{nouns}}},\"action\":{{{actions}}}}}")
}
