//! Suggests labels for a take from the labels of the other takes. An anticipation model says what
//! comes next, and not where an action begins or ends. So this fits a recogniser: a ridge read-out
//! from each frame and its neighbours to the action under way, or to none.

use std::collections::BTreeSet;
use std::path::Path;

use forelook_core::model::is_usable;
use forelook_kernels::Affine;

use super::features::TakeFeatures;
use super::folder::Folder;
use crate::array::MappedArray;
use crate::dataset::{Dataset, Label, Segment, features_path, loosely};
use crate::train::Products;
use crate::{Error, Result};

/// A frame is read with those this far before and after it, which tells putting from taking.
const CONTEXT_S: f64 = 0.5;
/// What a change of action costs, in seconds of being wholly sure.
const CHANGE_COST_S: f64 = 0.1;
/// The ridge penalty is this times the features' total variance, over the number of frames.
const RIDGE: f64 = 1.0;
const MAX_FRAMES: usize = 20_000;
/// Wider features are read without context, since the cost grows as the cube.
const MAX_WIDTH: usize = 4096;

/// Suggests labels for the take `name`, leaving out any that overlap a label that it has.
pub fn for_take(folder: &Folder, features: &TakeFeatures, name: &str) -> Result<Vec<Label>> {
    let (take, mut labels) = (folder.take(name)?, folder.labels()?);
    features.require(&take)?;
    crate::torch::use_threads(1);
    let path = features_path(folder.path(), name);
    let mut suggested = segments(&features.dataset(&labels)?, name, &path)?;
    labels.retain(|label| loosely(&label.video) == loosely(name));
    suggested.retain(|new| {
        !labels.iter().any(|old| old.start_s < new.end_s && new.start_s <= old.end_s)
    });
    Ok(suggested)
}

/// Finds segments in the video `name`, whose features are at `features`. Its own labels are not used.
fn segments(dataset: &Dataset, name: &str, features: &Path) -> Result<Vec<Label>> {
    let others: Vec<_> =
        dataset.segments_by_video().filter(|(video, _)| video.name != name).collect();
    let pairs =
        others.iter().flat_map(|(_, own)| own.iter().map(|segment| (&segment.verb, &segment.noun)));
    let actions: Vec<_> = pairs.collect::<BTreeSet<_>>().into_iter().collect();
    if actions.is_empty() {
        return Err(Error::new("there is no other labelled take to learn from", "Label one first"));
    }
    let (fps, none) = (dataset.manifest.fps, actions.len());
    let reach = if 3 * dataset.dim <= MAX_WIDTH { (CONTEXT_S * fps).round() as usize } else { 0 };
    let stride = others.iter().map(|(video, _)| video.frames).sum::<usize>().div_ceil(MAX_FRAMES);

    let (mut rows, mut classes) = (Vec::new(), Vec::new());
    for (video, own) in &others {
        for frame in (0..video.frames).step_by(stride) {
            let t_s = dataset.manifest.time_s(frame);
            let is_under_way = |segment: &&Segment| {
                (segment.start_s..segment.end_s.max(segment.start_s + fps.recip())).contains(&t_s)
            };
            let class = own
                .iter()
                .rfind(is_under_way)
                .and_then(|segment| actions.binary_search(&(&segment.verb, &segment.noun)).ok());
            if let Some(row) = in_context(frame, reach, video.frames, |at| video.frame(at))? {
                rows.push(row);
                classes.push(class.unwrap_or(none));
            }
        }
    }
    let readout = fit(&rows, &classes, none + 1)?;

    let features = MappedArray::open(features)?;
    features.require_width(dataset.dim, "the rest of the dataset")?;
    let score = |frame| -> Result<Vec<f32>> {
        let row = in_context(frame, reach, features.rows(), |at| features.row(at))?;
        Ok(row.map_or_else(
            || (0..=none).map(|class| f32::from(class == none)).collect::<Vec<_>>(),
            |row| apply(&readout, &row),
        ))
    };
    let scores = (0..features.rows()).map(score).collect::<Result<Vec<_>>>()?;
    let (mut start, mut labels) = (0, Vec::new());
    for run in best_path(&scores, (CHANGE_COST_S * fps) as f32).chunk_by(|a, b| a == b) {
        // An action began somewhere between its first frame and the one before.
        let [start_s, end_s] = [start, start + run.len()]
            .map(|frame| (dataset.manifest.time_s(frame) - 0.5 / fps).max(0.0));
        labels.extend(actions.get(run[0]).map(|&(verb, noun)| Label {
            video: name.to_owned(),
            start_s,
            end_s,
            verb: verb.clone(),
            noun: noun.clone(),
            ..Label::default()
        }));
        start += run.len();
    }
    Ok(labels)
}

/// Joins a frame's features to those `reach` frames before and after it, unless any is unusable.
fn in_context(
    frame: usize,
    reach: usize,
    frames: usize,
    read: impl Fn(usize) -> Result<Vec<f32>>,
) -> Result<Option<Vec<f32>>> {
    let mut row = read(frame)?;
    if reach > 0 {
        row.extend(
            read(frame.saturating_sub(reach))?
                .into_iter()
                .chain(read((frame + reach).min(frames - 1))?),
        );
    }
    Ok(is_usable(&row).then_some(row))
}

fn fit(rows: &[Vec<f32>], classes: &[usize], class_count: usize) -> Result<Affine<Vec<f32>>> {
    let first = rows
        .first()
        .ok_or_else(|| Error::new("the labelled takes have no usable frame", "Record another"))?;
    let mut products = Products::new(first.len(), class_count)?;
    for (rows, classes) in rows.chunks(1024).zip(classes.chunks(1024)) {
        products.add(&rows.concat(), classes)?;
    }
    let penalty = RIDGE * products.total_variance()?.max(1e-12) / rows.len() as f64;
    let readout = products.ridge(penalty)?;
    Ok(readout)
}

fn apply(layer: &Affine<Vec<f32>>, row: &[f32]) -> Vec<f32> {
    let dot = |weights: &[f32]| weights.iter().zip(row).map(|(a, b)| a * b).sum::<f32>();
    layer
        .weight
        .chunks(row.len())
        .zip(&layer.bias)
        .map(|(weights, bias)| dot(weights) + bias)
        .collect()
}

/// Chooses a class for each frame so as to give the highest total score, less `change_cost` for each change.
fn best_path(scores: &[Vec<f32>], change_cost: f32) -> Vec<usize> {
    let leader = |totals: &[f32]| {
        (0..totals.len()).max_by(|a, b| totals[*a].total_cmp(&totals[*b])).unwrap_or(0)
    };
    let (mut totals, mut came_from) = (vec![0.0; scores.first().map_or(0, Vec::len)], Vec::new());
    for frame in scores {
        let best = leader(&totals);
        let changed = totals[best] - change_cost;
        let from = (0..totals.len()).map(|own| if totals[own] >= changed { own } else { best });
        came_from.push(from.collect::<Vec<_>>());
        totals.iter_mut().zip(frame).for_each(|(total, score)| *total = total.max(changed) + score);
    }
    let mut class = leader(&totals);
    let step_back = |from: &Vec<usize>| {
        let before = from[class];
        std::mem::replace(&mut class, before)
    };
    let mut path: Vec<_> = came_from.iter().rev().map(step_back).collect();
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flicker_is_smoothed_over_and_a_lasting_change_is_not() {
        let scores =
            [0.1, 0.2, 0.7, 0.1, 0.1, 0.8, 0.6, 0.4, 0.9].map(|second| vec![1.0 - second, second]);
        assert_eq!(best_path(&scores, 0.4), [0, 0, 0, 0, 0, 1, 1, 1, 1]);
        assert_eq!(best_path(&scores, 0.0), [0, 0, 1, 0, 0, 1, 1, 0, 1]);
    }
}
