//! Whole recordings through the engine, where a prediction counts only once it is finished.
//!
//! Each action is scored by the latest that was finished a horizon before its start, after Furnari
//! and Farinella (arXiv:2110.05386). The clock is simulated, so this runs as fast as the model does.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde::Serialize;

use super::{Outcome, Runner, Scored, Trial, classes_of, metrics};
use crate::corruption::{CausalCorruptor, Condition};
use crate::dataset::{Manifest, Video};
use crate::engine::{Engine, StepGrid};
use crate::model::WINDOW;
use crate::offline::{counter, workers};
use crate::{Error, Result};

/// Keeps a time that is exactly on a cutoff from rounding past it.
const ROUNDING_S: f64 = 1e-9;

/// Of the clean recordings.
#[derive(Serialize)]
pub struct Timing {
    /// Whether `latency_ms` is this machine's mean, and not a figure that was given.
    pub measured: bool,
    pub latency_ms: Option<f64>,
    pub predictions: usize,
    /// Windows that a newer one replaced while the engine was busy.
    pub skipped: usize,
    /// Clips with no prediction finished in time. Each is a miss.
    pub clips_too_late: usize,
    /// From the newest frame of the prediction that was scored to its action's start.
    pub mean_lead_s: Option<f64>,
}

/// One recording under one condition.
#[derive(Default)]
struct Played {
    outcomes: Vec<Outcome>,
    reliabilities: Vec<f32>,
    leads_s: Vec<f64>,
    latencies_s: Vec<f64>,
    skipped: usize,
}

/// An engine that works on one window at a time, and then on the newest that is waiting.
struct Queue {
    free_at_s: f64,
}

impl Queue {
    /// When a window's prediction is finished. `None` if the next arrives before it can be begun.
    fn finish_s(&mut self, arrival_s: f64, next_arrival_s: f64, latency_s: f64) -> Option<f64> {
        let start_s = self.free_at_s.max(arrival_s);
        (start_s < next_arrival_s).then(|| {
            self.free_at_s = start_s + latency_s;
            self.free_at_s
        })
    }
}

/// The frames that a stream of `video` would take as its steps.
pub fn step_frames(video: &Video, manifest: &Manifest, step_s: f64) -> Vec<usize> {
    let mut grid = StepGrid::new(step_s);
    (0..video.frames).filter(|&frame| grid.place(manifest.time_s(frame)).is_step).collect()
}

/// Each prediction is taken to last `latency_s`, or as long as it does here.
pub fn score(runner: Runner, trial: &Trial, latency_s: Option<f64>) -> Result<(Scored, Timing)> {
    let (Runner { model, compute, observer }, dataset) = (runner, trial.clips.dataset);
    if let Some(video) = dataset.videos.iter().find(|video| video.is_sparse()) {
        let cause = "it is a sparse store, and has no whole recordings to stream";
        let remedy = "Import a store of every frame, or leave out --streaming";
        return Err(Error::new(cause, remedy).in_file(&video.path));
    }
    let recordings = trial.clips.segments.chunk_by(|a, b| a.video == b.video).map(|segments| {
        let (video, last) = (dataset.video_of(segments[0]), segments[segments.len() - 1]);
        let mut frames = step_frames(video, &dataset.manifest, model.step_s());
        // Nothing after the last action's start can be scored.
        frames.retain(|&frame| dataset.manifest.time_s(frame) <= last.start_s + model.step_s());
        (video, segments, frames)
    });
    let (recordings, conditions) = (Vec::from_iter(recordings), trial.conditions.len());
    let total = conditions * recordings.iter().map(|(.., frames)| frames.len()).sum::<usize>();
    let (done, find) = (AtomicUsize::new(0), classes_of(model).finder());

    let play = |engine: &mut Engine, job: usize| -> Result<Played> {
        let ((video, segments, frames), condition) =
            (&recordings[job / conditions], trial.conditions[job % conditions]);
        let mut corruptor =
            CausalCorruptor::new(trial.seed ^ u64::from(crc32fast::hash(video.name.as_bytes())));
        let (mut played, mut queue) = (Played::default(), Queue { free_at_s: f64::NEG_INFINITY });
        // The newest finished prediction: its frame's time, its best action and all its scores.
        let mut latest = None::<(f64, _, Vec<f32>)>;
        let judge_before =
            |time_s: f64, latest: &Option<(f64, _, Vec<f32>)>, played: &mut Played| {
                let waiting = segments[played.outcomes.len()..].iter();
                for segment in
                    waiting.take_while(|it| it.start_s - model.horizon_s() + ROUNDING_S < time_s)
                {
                    played.outcomes.push(latest.as_ref().map_or_else(
                        Outcome::default,
                        |(t_s, best, scores)| {
                            played.leads_s.push(segment.start_s - t_s);
                            let truth = find(&segment.verb, &segment.noun);
                            Outcome {
                                best: Clone::clone(best),
                                ranks: metrics::ranks(scores, model.nouns().len(), truth),
                            }
                        },
                    ));
                }
            };
        engine.reset();
        for (step, &frame) in frames.iter().enumerate() {
            counter(observer, "streaming")(done.fetch_add(1, Ordering::Relaxed) + 1, total)?;
            let (t_s, clean) = (dataset.manifest.time_s(frame), video.frame(frame)?);
            let mut features = clean.clone();
            corruptor.apply(condition.fault(), &mut features);
            let began = Instant::now();
            let Some(prediction) = engine.push(t_s, &features)? else { continue };
            let latency_s = latency_s.unwrap_or(began.elapsed().as_secs_f64());
            let is_counted = condition == Condition::Clean || features != clean;
            if is_counted && model.shape().trs && !prediction.padded[WINDOW - 1] {
                played.reliabilities.push(prediction.reliability[WINDOW - 1]);
            }
            let next_s =
                frames.get(step + 1).map_or(f64::INFINITY, |&it| dataset.manifest.time_s(it));
            let Some(finish_s) = queue.finish_s(t_s, next_s, latency_s) else {
                played.skipped += 1;
                continue;
            };
            played.latencies_s.push(latency_s);
            judge_before(finish_s, &latest, &mut played);
            latest = Some((t_s, prediction.actions.first().cloned(), engine.scores().to_vec()));
        }
        judge_before(f64::INFINITY, &latest, &mut played);
        Ok(played)
    };

    let (mut scored, mut clean) = (Scored::blank(trial, Some(model)), Played::default());
    let hire = || Engine::with(model, compute).map(|mut engine| move |job| play(&mut engine, job));
    let mut filled = vec![0; conditions];
    workers::in_order(
        0..recordings.len() * conditions,
        compute.workers()?,
        hire,
        |job, played| {
            let at = job % conditions;
            scored.outcomes[at][filled[at]..][..played.outcomes.len()]
                .clone_from_slice(&played.outcomes);
            filled[at] += played.outcomes.len();
            scored.reliabilities[at].extend(played.reliabilities);
            if trial.conditions[at] == Condition::Clean {
                clean.leads_s.extend(played.leads_s);
                clean.latencies_s.extend(played.latencies_s);
                clean.skipped += played.skipped;
            }
            Ok(())
        },
    )?;
    let mean = |values: &[f64]| (!values.is_empty()).then(|| metrics::mean(values.iter().copied()));
    let timing = Timing {
        measured: latency_s.is_none(),
        latency_ms: latency_s.or(mean(&clean.latencies_s)).map(|seconds| 1e3 * seconds),
        predictions: clean.latencies_s.len(),
        skipped: clean.skipped,
        clips_too_late: trial.clips.len() - clean.leads_s.len(),
        mean_lead_s: mean(&clean.leads_s),
    };
    Ok((scored, timing))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_engine_skips_to_the_newest_window() {
        let finishes = |latency_s| {
            let mut queue = Queue { free_at_s: f64::NEG_INFINITY };
            [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|t_s| queue.finish_s(t_s, t_s + 1.0, latency_s))
        };
        assert_eq!(finishes(0.25), [0.25, 1.25, 2.25, 3.25, 4.25, 5.25].map(Some));
        assert_eq!(finishes(1.5), [Some(1.5), Some(3.0), None, Some(4.5), Some(6.0), None]);
    }
}
