//! Writes a trial's clips as NumPy arrays, one for each condition. Another method can then predict
//! from exactly what our own models are shown.

use std::collections::HashSet;
use std::path::Path;

use forelook_core::WINDOW;
use serde::Serialize;

use super::Trial;
use super::report::SuiteUsed;
use crate::array::{self, ArrayWriter};
use crate::corruption::{Severity, suite};
use crate::dataset::{Sampling, Segment, Split};
use crate::files::{atomic, folder};
use crate::progress::{Observer, counter};
use crate::text::table::{self, as_text};
use crate::{Error, Result};

const RECORD_FILE: &str = "export.json";

#[derive(Serialize)]
#[serde(tag = "type", rename = "export")]
pub struct Exported {
    pub split: Split,
    pub clips: usize,
    pub segments_left_out: usize,
    pub dim: usize,
    pub horizon_s: f64,
    pub step_s: f64,
    pub suite: SuiteUsed,
    pub conditions: Vec<&'static str>,
}

/// Names a clip by its video and its action's start. The tag stands for all else that decides its
/// values, so that predictions for one export cannot be scored as another's.
fn clip_id(trial: &Trial, severity: Severity, segment: &Segment) -> String {
    let Sampling { horizon_s, step_s } = trial.clips.sampling;
    let settings =
        format!("{} {} {} {horizon_s} {step_s}", suite::VERSION, trial.seed, severity.name());
    format!(
        "{}@{}#{:06x}",
        segment.video,
        segment.start_s,
        crc32fast::hash(settings.as_bytes()) >> 8
    )
}

pub fn write(
    trial: &Trial,
    split: Split,
    severity: Severity,
    out: &Path,
    observer: Observer,
) -> Result<Exported> {
    // Even an earlier export would leave files that no longer go with the rest.
    if folder::entries(out).is_ok_and(|entries| !entries.is_empty()) {
        return Err(
            Error::new("it is not empty", "Give a new folder, or remove this one").in_file(out)
        );
    }
    let (clips, dim) = (trial.clips, trial.clips.dataset.dim);
    let create =
        |name: &str, shape: &[usize]| ArrayWriter::create(&out.join(format!("{name}.npy")), shape);
    let arrays = trial
        .conditions
        .iter()
        .map(|condition| create(condition.name(), &[clips.len(), WINDOW, dim]));
    let mut arrays = arrays.collect::<Result<Vec<_>>>()?;
    let mut padded = Vec::new();
    for index in 0..clips.len() {
        let clip = clips.clip(index)?;
        let versions = trial.versions(&clip, index);
        for (array, mut frames) in arrays.iter_mut().zip(versions) {
            // Padded frames are zeroed, as they are for our own models.
            for (frame, is_padded) in frames.chunks_mut(dim).zip(clip.padded) {
                if is_padded {
                    frame.fill(0.0);
                }
            }
            array.append(&frames)?;
        }
        padded.extend(clip.padded);
        counter(observer, "exporting")(index + 1, clips.len())?;
    }
    arrays.into_iter().try_for_each(ArrayWriter::finish)?;
    array::write_flags(&out.join("padded.npy"), &padded, WINDOW)?;

    let rows = clips.segments.iter().zip(clip_ids(trial, severity)).map(|(segment, id)| {
        (
            as_text(&id),
            as_text(&segment.video),
            segment.start_s,
            as_text(&segment.verb),
            as_text(&segment.noun),
        )
    });
    atomic::write(&out.join("clips.csv"), &table::to_csv("id,video,start_s,verb,noun", rows)?)?;
    let exported = Exported {
        split,
        clips: clips.len(),
        segments_left_out: clips.without_frames.len(),
        dim,
        horizon_s: clips.sampling.horizon_s,
        step_s: clips.sampling.step_s,
        suite: SuiteUsed::new(severity, trial.seed),
        conditions: trial.conditions.iter().map(|condition| condition.name()).collect(),
    };
    atomic::write_json(&out.join(RECORD_FILE), &exported).map(|()| exported)
}

/// Gives an id for each clip. Where actions start together, each later one gets another `+`.
pub fn clip_ids(trial: &Trial, severity: Severity) -> Vec<String> {
    let mut taken = HashSet::new();
    let own_id = |segment: &&Segment| {
        let mut id = clip_id(trial, severity, segment);
        while !taken.insert(id.clone()) {
            id.push('+');
        }
        id
    };
    trial.clips.segments.iter().map(own_id).collect()
}
