//! This tries announcements at each of many thresholds, on takes that the follower has not learnt
//! from. The model keeps the counts, so that a stream can choose a threshold for any precision.

use forelook_core::Model;
use forelook_core::engine::ClipEncoder;
use forelook_core::follower::Announcer;
use forelook_core::model::{AnnouncingTrial, ProcedureFacts};

use super::Take;
use crate::Result;
use crate::evaluate::following::right_leads_s;

const THRESHOLDS: [f32; 20] = [
    0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.74, 0.78, 0.82, 0.86, 0.89, 0.92,
    0.94, 0.96, 0.98,
];

pub fn try_on(
    take: &Take,
    (model, facts): (&Model, &ProcedureFacts),
    encoder: &mut ClipEncoder,
) -> Result<Vec<AnnouncingTrial>> {
    let (mut snapshot, mut candidates) = (encoder.scorer().blank_snapshot(), Vec::new());
    take.play(encoder, |step, scorer| {
        scorer.read_past(&mut snapshot);
        candidates.push((take.steps[step].1, snapshot.outlook.candidate));
    })?;
    let candidates = &candidates[take.first_labelled_step()..];
    let starts: Vec<_> = take.spans.iter().map(|span| (span.start_s, span.action)).collect();
    let trial = |threshold: f32| {
        let mut announcer = Announcer::new(threshold, facts.pace_s);
        let said = candidates.iter().filter(|(t_s, candidate)| announcer.says(*t_s, *candidate));
        let said: Vec<_> = said.map(|(t_s, it)| (*t_s, Some(facts.actions[it.action]))).collect();
        let right = right_leads_s(&said, &starts, model.horizon_s()).len() as u32;
        AnnouncingTrial {
            threshold,
            announced: said.len() as u32,
            right,
            actions: starts.len() as u32,
        }
    };
    Ok(THRESHOLDS.map(trial).into())
}

/// Adds up the trials of several takes.
pub fn total(by_take: Vec<Vec<AnnouncingTrial>>) -> Vec<AnnouncingTrial> {
    let add = |mut totals: Vec<AnnouncingTrial>, own: Vec<AnnouncingTrial>| {
        for (total, own) in totals.iter_mut().zip(own) {
            total.announced += own.announced;
            total.right += own.right;
            total.actions += own.actions;
        }
        totals
    };
    by_take.into_iter().reduce(add).unwrap_or_default()
}
