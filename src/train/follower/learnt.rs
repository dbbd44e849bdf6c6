//! This is what the follower learns from its takes directly: how each phase of each action looks,
//! and the order of their steps. It is kept by fold, so that any folds can make a procedure.

use std::collections::{BTreeMap, BTreeSet};

use forelook_core::Model;
use forelook_core::compute::Compute;
use forelook_core::engine::{ClipEncoder, Scorer};
use forelook_core::follower::PHASES;
use forelook_core::model::{
    KeptTake, MAX_FOLLOWED_ACTIONS, MAX_KEPT_STEPS, Procedure, ProcedureFacts,
};
use forelook_kernels::Affine;

use super::{Take, weights};
use crate::progress::{Observer, counter};
use crate::train::memory::{Pooling, Products};
use crate::{Error, Result, workers};

/// About this many frames are learnt from, or this many of each action if that is more.
const FRAMES: usize = 20_000;
const FRAMES_PER_ACTION: usize = 300;
const LEAST_RELIABILITY: f32 = 0.5;
/// These are for the read-out of one frame, and for that of the whole memory. The frames of a take
/// are much alike, so both are smoothed far more than their number suggests.
const SMOOTHING: [(Pooling, f64); 2] = [
    (Pooling { group: PHASES, group_rows: 10.0, class_rows: 30.0 }, 6.0),
    (Pooling { group: PHASES, group_rows: 10.0, class_rows: 100.0 }, 4.0),
];

pub struct Learnt<'a> {
    /// Each take comes with its fold.
    takes: &'a [(usize, Take<'a>)],
    /// These are places among the memory's actions, in rising order.
    followed: Vec<usize>,
    /// Each fold has sums for both read-outs. The group of classes after the actions' is for the
    /// time before any action.
    sums: Vec<[Products; 2]>,
    pace_s: f64,
}

impl<'a> Learnt<'a> {
    /// `model` must have a memory, whose read-out is not used.
    pub fn new(
        takes: &'a [(usize, Take<'a>)],
        model: &Model,
        pace_s: f64,
        compute: &Compute,
        observer: Observer,
    ) -> Result<Self> {
        let memory =
            model.memory.as_ref().ok_or_else(|| Error::bug("a follower needs a memory"))?;
        let followed = commonest_actions(takes);
        let classes = PHASES * (followed.len() + 1);
        let new = |_| Procedure::widths(memory).map(|width| Products::new(width, classes));
        let folds = takes.iter().map(|(fold, _)| fold + 1).max().unwrap_or(1);
        let mut sums: Vec<_> = (0..folds).map(new).collect();
        let steps: usize = takes.iter().map(|(_, take)| take.steps.len()).sum();
        let stride = (steps / FRAMES.max(FRAMES_PER_ACTION * followed.len())).max(1);
        let new_worker = || {
            let (mut encoder, followed) = (ClipEncoder::new(model, compute, 1)?, &followed);
            Ok(move |index: usize| rows_of(&takes[index].1, followed, stride, &mut encoder))
        };
        workers::in_order(
            0..takes.len(),
            compute.workers()?,
            new_worker,
            |index, (rows, classes)| {
                for (products, rows) in sums[takes[index].0].iter_mut().zip(rows) {
                    products.add(&rows, &classes);
                }
                counter(observer, "following")(index + 1, takes.len())
            },
        )?;
        Ok(Self { takes, followed, sums, pace_s })
    }

    /// Makes the procedure of some `folds`, with the usual weights, unless they have no action.
    pub fn procedure(
        &self,
        folds: impl Iterator<Item = usize> + Clone,
    ) -> Result<Option<Procedure>> {
        let is_learnt = |(fold, _): &&(usize, Take)| folds.clone().any(|own| own == *fold);
        let takes =
            || self.takes.iter().filter(is_learnt).map(|(_, take)| take).filter(|it| !it.is_joined);
        let seen: BTreeSet<_> =
            takes().flat_map(|take| &take.spans).filter_map(|it| it.action).collect();
        let (groups, actions): (Vec<_>, Vec<_>) =
            self.followed.iter().copied().enumerate().filter(|it| seen.contains(&it.1)).unzip();
        let takes = within_limit(takes().filter_map(|take| take.kept(&actions)).collect());
        if takes.is_empty() {
            return Ok(None);
        }
        let of_actions = groups.iter().flat_map(|group| PHASES * group..PHASES * (group + 1));
        let classes: Vec<_> = of_actions.chain([PHASES * self.followed.len()]).collect();
        let [frame, memory] = [0, 1].map(|at| -> Result<_> {
            let total = self.sums[0][at].sum_like(folds.clone().map(|fold| &self.sums[fold][at]));
            let Affine { weight, bias } = total.discriminants(SMOOTHING[at].0, SMOOTHING[at].1)?;
            let rows: Vec<_> = weight.chunks(weight.len() / bias.len()).collect();
            Ok(Affine {
                weight: classes.iter().flat_map(|&class| rows[class]).copied().collect(),
                bias: classes.iter().map(|&class| bias[class]).collect(),
            })
        });
        let facts =
            ProcedureFacts { pace_s: self.pace_s, actions, takes, calibration: weights::usual() };
        Ok(Some(Procedure { facts, readouts: [frame?, memory?] }))
    }
}

fn commonest_actions(takes: &[(usize, Take)]) -> Vec<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    let spans = takes.iter().filter(|(_, take)| !take.is_joined).flat_map(|(_, take)| &take.spans);
    spans.filter_map(|span| span.action).for_each(|action| *counts.entry(action).or_default() += 1);
    let mut actions: Vec<_> = counts.keys().copied().collect();
    actions.sort_by_key(|action| std::cmp::Reverse(counts[action]));
    actions.truncate(MAX_FOLLOWED_ACTIONS);
    actions.sort_unstable();
    actions
}

/// Gives what both read-outs take at every `stride`th step that is labelled and reliable, with its class.
fn rows_of(
    take: &Take,
    followed: &[usize],
    stride: usize,
    encoder: &mut ClipEncoder,
) -> Result<([Vec<f32>; 2], Vec<usize>)> {
    let (mut rows, mut classes, first) =
        ([Vec::new(), Vec::new()], Vec::new(), take.first_labelled_step());
    let class_at = |step: usize| match take.phase_at(take.steps[step].1) {
        Some((span, phase)) => Some(PHASES * followed.binary_search(&span.action?).ok()? + phase),
        None => (step >= first).then_some(PHASES * followed.len()),
    };
    take.play(encoder, |step, scorer: &mut Scorer| {
        let is_wanted = step % stride == 0 && scorer.newest_reliability() >= LEAST_RELIABILITY;
        if let Some((class, past)) = class_at(step).filter(|_| is_wanted).zip(scorer.past()) {
            rows.iter_mut().zip(past.inputs()).for_each(|(rows, input)| rows.extend(input));
            classes.push(class);
        }
    })?;
    Ok((rows, classes))
}

/// Keeps takes that are spread evenly over all of them, and no more steps than a model may hold.
fn within_limit(takes: Vec<KeptTake>) -> Vec<KeptTake> {
    let total: usize = takes.iter().map(|take| take.steps.len()).sum();
    let (mut passed, mut kept) = (0, 0);
    let keep = |mut take: KeptTake| {
        let is_due = kept * total <= passed * MAX_KEPT_STEPS;
        passed += take.steps.len();
        take.steps.truncate(if is_due { MAX_KEPT_STEPS - kept } else { 0 });
        kept += take.steps.len();
        (!take.steps.is_empty()).then_some(take)
    };
    takes.into_iter().filter_map(keep).collect()
}

#[cfg(test)]
mod tests {
    use forelook_core::model::KeptStep;

    use super::*;

    #[test]
    fn past_the_limit_the_kept_takes_come_from_all_over() {
        let kept = |takes: u16, steps: usize| {
            let steps = vec![KeptStep { action: 0, length_s: 1.0, gap_s: 0.0 }; steps];
            let take = |number| KeptTake { opening_s: f32::from(number), steps: steps.clone() };
            let kept = within_limit((0..takes).map(take).collect());
            (
                kept.iter().map(|take| take.steps.len()).sum::<usize>(),
                kept[kept.len() - 1].opening_s,
            )
        };
        assert_eq!(kept(40, 100), (4000, 39.0));
        assert_eq!(kept(2, 10_000), (MAX_KEPT_STEPS, 0.0));
        let (steps, last) = kept(1000, 100);
        assert!(steps == MAX_KEPT_STEPS && last > 950.0, "{steps} steps, to take {last}");
    }
}
