//! Scores a model by playing whole recordings through the engine, where a prediction counts only
//! once it is finished.
//!
//! Each action is scored by the latest prediction that was finished a horizon before its start,
//! after Furnari and Farinella (arXiv:2110.05386). The clock is simulated, so this runs as fast as
//! the model does.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use forelook_core::engine::Setup;
use forelook_core::{Action, Engine, Model, WINDOW};
use serde::Serialize;

use super::following::{Followed, Following, starts_too_soon};
use super::whole::{StepOutcome, WholeRecordings};
use super::{Outcome, Runner, Scored, Trial, classes_of, metrics};
use crate::corruption::{CausalCorruptor, Condition};
use crate::dataset::{ClipSet, Found, Manifest, PlayedStep, Segment, Video};
use crate::progress::counter;
use crate::{Error, Result, workers};

/// Describes the timing of the predictions on the clean recordings.
#[derive(Serialize)]
pub struct Timing {
    /// This is set if `latency_ms` is this machine's mean, and not a figure that was given.
    pub measured: bool,
    pub latency_ms: Option<f64>,
    /// The stream joined after this share of each recording, which was not played.
    pub joined_at: f64,
    pub predictions: usize,
    /// This counts the windows that a newer one replaced while the engine was busy, here or in a
    /// recorded run.
    pub skipped: usize,
    /// This counts the clips with no prediction finished in time. Each is a miss.
    pub clips_too_late: usize,
    /// This is the mean time from the newest frame of a scored prediction to its action's start.
    pub mean_lead_s: Option<f64>,
    pub whole: Option<WholeRecordings>,
    #[serde(flatten)]
    pub following: Following,
}

/// Announcements are scored at this precision unless another is asked for.
pub const USUAL_PRECISION: f64 = 0.8;

/// Says how the recordings are played.
#[derive(Clone, Copy)]
pub struct Playing {
    /// Each prediction is taken to last this long, or as long as it does here.
    pub latency_s: Option<f64>,
    /// This first share of each recording is not played.
    pub unseen: f64,
    /// The precision that announcements are made at, which the model must be able to reach.
    pub announce: Option<f64>,
}

impl Playing {
    /// Plays whole recordings, with every prediction ready as soon as its frame comes.
    pub fn instant(model: &Model) -> Self {
        let announce = model.announcing(USUAL_PRECISION).is_ok().then_some(USUAL_PRECISION);
        Self { latency_s: Some(0.0), unseen: 0.0, announce }
    }
}

/// Holds a video with its segments, and the frames that a stream takes of it.
struct Recording<'a> {
    video: &'a Video,
    segments: &'a [&'a Segment],
    /// These are all of the video's segments, whatever their split, and with a clip or not.
    labelled: &'a [Segment],
    steps: Vec<PlayedStep<'a>>,
}

/// Plays each recording under each condition, on a simulated clock.
struct StreamSimulator<'a> {
    model: &'a Model,
    seed: u64,
    latency_s: Option<f64>,
    find_class: &'a (dyn Fn(&str, &str) -> Found + Sync),
    after_each_step: &'a (dyn Fn() -> Result<()> + Sync),
}

/// Holds the results of one recording under one condition.
#[derive(Default)]
struct StreamResults {
    outcomes: Vec<Outcome>,
    reliabilities: Vec<f32>,
    leads_s: Vec<f64>,
    latencies_s: Vec<f64>,
    skipped: usize,
    steps: Vec<StepOutcome>,
    followed: Vec<Followed>,
}

struct FinishedPrediction {
    t_s: f64,
    best: Option<Action>,
    scores: Vec<f32>,
}

/// Simulates an engine that works on one window at a time, and then on the newest that is waiting.
struct Queue {
    free_at_s: f64,
}

impl Queue {
    const IDLE: Self = Self { free_at_s: f64::NEG_INFINITY };

    /// Gives the time at which a window's prediction is finished, or `None` if the next window
    /// arrives before this one can be begun.
    fn finish_s(&mut self, arrival_s: f64, next_arrival_s: f64, latency_s: f64) -> Option<f64> {
        let start_s = self.free_at_s.max(arrival_s);
        (start_s < next_arrival_s).then(|| {
            self.free_at_s = start_s + latency_s;
            self.free_at_s
        })
    }
}

/// Keeps only the clips whose cutoff a stream would see if it joined after `share` of its recording.
pub fn leave_out_start(clips: &mut ClipSet, share: f64) -> Result<()> {
    let (dataset, horizon_s) = (clips.dataset, clips.sampling.horizon_s);
    let is_seen = |segment: &&Segment| {
        segment.start_s - horizon_s >= join_s(dataset.video_of(segment), &dataset.manifest, share)
    };
    clips.segments.retain(is_seen);
    clips.without_frames.retain(is_seen);
    match clips.len() {
        0 => Err(Error::new("no action starts after the stream joins", "Lower --join-at")),
        _ => Ok(()),
    }
}

fn join_s(video: &Video, manifest: &Manifest, share: f64) -> f64 {
    manifest.time_s((share * video.frames as f64) as usize)
}

pub fn score(runner: Runner, trial: &Trial, playing: Playing) -> Result<(Scored, Timing)> {
    let Playing { latency_s, unseen, announce } = playing;
    let Runner { model, compute, observer } = runner;
    let (recordings, conditions) = (&recordings(trial.clips, model, unseen)?, trial.conditions);
    let total_steps =
        conditions.len() * recordings.iter().map(|recording| recording.steps.len()).sum::<usize>();
    let done = AtomicUsize::new(0);
    let simulator = &StreamSimulator {
        model,
        seed: trial.seed,
        latency_s,
        find_class: &classes_of(model).finder(),
        after_each_step: &|| {
            counter(observer, "streaming")(done.fetch_add(1, Ordering::Relaxed) + 1, total_steps)
        },
    };
    let make_worker = || {
        let engine_for =
            move |setup| Ok((setup, Engine::with(model, &compute.for_worker(), setup)?));
        let mut kept = None;
        Ok(move |job: usize| {
            let recording = &recordings[job / conditions.len()];
            let setup = Setup { announce, ..recording.video.setup() };
            let fitting = kept.take().filter(|(own, _)| *own == setup);
            let (_, engine) =
                kept.insert(fitting.map_or_else(|| engine_for(setup), Ok::<_, Error>)?);
            simulator.play(engine, recording, conditions[job % conditions.len()])
        })
    };
    let mut totals: Vec<_> = conditions.iter().map(|_| StreamResults::default()).collect();
    workers::in_order(
        0..recordings.len() * conditions.len(),
        compute.workers()?,
        make_worker,
        |job, results| {
            totals[job % conditions.len()].add(results);
            Ok(())
        },
    )?;

    let (timing, mut scored) =
        (totals[0].timing(model, playing), Scored::blank(trial, Some(model)));
    for (at, total) in totals.into_iter().enumerate() {
        scored.outcomes[at][..trial.clips.len()].clone_from_slice(&total.outcomes);
        scored.reliabilities[at] = total.reliabilities;
    }
    Ok((scored, timing))
}

fn recordings<'a>(clips: &'a ClipSet, model: &Model, unseen: f64) -> Result<Vec<Recording<'a>>> {
    let (manifest, step_s) = (&clips.dataset.manifest, model.step_s());
    let recording = |segments: &'a [&'a Segment]| {
        let video = clips.dataset.video_of(segments[0]);
        // Nothing after the last action's start can be scored, but for what a follower says is under way.
        let (mut steps, last) = (video.steps(manifest, step_s)?, segments[segments.len() - 1]);
        let end_s = if model.procedure.is_some() { f64::INFINITY } else { last.start_s + step_s };
        let played_s = join_s(video, manifest, unseen)..=end_s;
        steps.retain(|step| played_s.contains(&step.t_s));
        Ok(Recording { video, segments, labelled: clips.dataset.segments_in(video), steps })
    };
    clips.segments.chunk_by(|a, b| a.video == b.video).map(recording).collect()
}

impl StreamSimulator<'_> {
    fn play(
        &self,
        engine: &mut Engine,
        recording: &Recording,
        condition: Condition,
    ) -> Result<StreamResults> {
        let Recording { video, segments, labelled, steps } = recording;
        let mut corruptor =
            CausalCorruptor::new(self.seed ^ u64::from(crc32fast::hash(video.name.as_bytes())));
        let (mut results, mut queue, mut latest) = (StreamResults::default(), Queue::IDLE, None);
        let mut followed = Followed::default();
        engine.reset();
        for (at, step) in steps.iter().enumerate() {
            (self.after_each_step)()?;
            if step.follows_reset {
                engine.forget();
            }
            let (t_s, clean) = (step.t_s, video.frame(step.row)?);
            let mut features = clean.clone();
            corruptor.apply(condition.fault(), &mut features);
            let evidence = video.evidence(step.row)?;
            let began = Instant::now();
            let Some(prediction) = engine.push_frame(t_s, &features, evidence)? else { continue };
            let latency_s = self.latency_s.unwrap_or(began.elapsed().as_secs_f64());
            let is_counted = condition == Condition::Clean || features != clean;
            if is_counted && self.model.scores_frames() && !prediction.padded[WINDOW - 1] {
                results.reliabilities.push(prediction.reliability[WINDOW - 1]);
            }
            let next_s = steps.get(at + 1).map_or(f64::INFINITY, |next| next.t_s);
            let finish_s = (!step.is_skipped()).then(|| queue.finish_s(t_s, next_s, latency_s));
            let Some(finish_s) = finish_s.flatten() else {
                results.skipped += 1;
                continue;
            };
            results.latencies_s.push(latency_s);
            if condition == Condition::Clean {
                let horizon_s = self.model.horizon_s();
                let passed =
                    segments.partition_point(|it| starts_too_soon(it.start_s, t_s, horizon_s));
                if let Some(next) = segments.get(passed) {
                    results.steps.push(StepOutcome::new(prediction, next, results.steps.last()));
                }
                followed.note(prediction, labelled, horizon_s);
            }
            self.score_before(finish_s, segments, latest.as_ref(), &mut results);
            let best = prediction.actions.first().cloned();
            latest = Some(FinishedPrediction { t_s, best, scores: engine.scores().to_vec() });
        }
        self.score_before(f64::INFINITY, segments, latest.as_ref(), &mut results);
        results.followed.push(followed);
        Ok(results)
    }

    /// Scores by `latest` each segment that is still waiting, and whose cutoff is before `time_s`.
    fn score_before(
        &self,
        time_s: f64,
        segments: &[&Segment],
        latest: Option<&FinishedPrediction>,
        results: &mut StreamResults,
    ) {
        let is_due =
            |segment: &&&Segment| starts_too_soon(segment.start_s, time_s, self.model.horizon_s());
        for segment in segments[results.outcomes.len()..].iter().take_while(is_due) {
            let truth = (self.find_class)(&segment.verb, &segment.noun);
            results.leads_s.extend(latest.map(|latest| segment.start_s - latest.t_s));
            results.outcomes.push(latest.map_or_else(Outcome::default, |latest| Outcome {
                best: latest.best.clone(),
                ranks: metrics::ranks(&latest.scores, self.model.nouns().len(), truth),
            }));
        }
    }
}

impl StreamResults {
    fn add(&mut self, other: Self) {
        self.outcomes.extend(other.outcomes);
        self.reliabilities.extend(other.reliabilities);
        self.leads_s.extend(other.leads_s);
        self.latencies_s.extend(other.latencies_s);
        self.skipped += other.skipped;
        self.steps.extend(other.steps);
        self.followed.extend(other.followed);
    }

    fn timing(&self, model: &Model, playing: Playing) -> Timing {
        let Playing { latency_s: given_latency_s, unseen: joined_at, announce } = playing;
        let mean = |all: &[f64]| (!all.is_empty()).then(|| metrics::mean(all.iter().copied()));
        Timing {
            measured: given_latency_s.is_none(),
            latency_ms: given_latency_s.or(mean(&self.latencies_s)).map(|seconds| 1e3 * seconds),
            joined_at,
            predictions: self.latencies_s.len(),
            skipped: self.skipped,
            clips_too_late: self.outcomes.len() - self.leads_s.len(),
            mean_lead_s: mean(&self.leads_s),
            whole: WholeRecordings::of(
                &self.steps,
                (self.steps.len() + self.skipped) as f64 * model.step_s() / 60.0,
            ),
            following: Following::of(&self.followed, model.horizon_s(), announce),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_engine_skips_to_the_newest_window() {
        let finishes = |latency_s| {
            let mut queue = Queue::IDLE;
            [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|t_s| queue.finish_s(t_s, t_s + 1.0, latency_s))
        };
        assert_eq!(finishes(0.25), [0.25, 1.25, 2.25, 3.25, 4.25, 5.25].map(Some));
        assert_eq!(finishes(1.5), [Some(1.5), Some(3.0), None, Some(4.5), Some(6.0), None]);
    }
}
