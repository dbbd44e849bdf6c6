//! A `Scorer` holds one stream's state: the ring of its newest frames, and its past. It scores
//! each frame as it arrives, and hands out snapshots for the encoder.

use std::sync::Arc;

use forelook_kernels::add;
use ringbuf::LocalRb;
use ringbuf::storage::Heap;
use serde::{Deserialize, Serialize};

use super::Embedder;
use super::context::context_logit;
use super::familiarity::Familiarity;
use super::past::Past;
use crate::camera::{Alarm, Evidence, Judge, Verdict};
use crate::encoder::{FirstQkv, FirstQkvCache, Window};
use crate::follower::Outlook;
use crate::model::{Shape, is_usable};
use crate::steps::{Placement, StepGrid};
use crate::{Camera, Error, ErrorKind, Model, Result, WINDOW};

/// Past this, an f64 no longer holds a time to the millisecond.
const MAX_TIME_S: f64 = 1e12;

pub struct Scorer {
    embedder: Arc<Embedder>,
    grid: StepGrid,
    /// The ring is always full, and its oldest frame comes first.
    ring: LocalRb<Heap<Slot>>,
    first_qkv_cache: Option<FirstQkvCache>,
    newest_t_s: f64,
    judge: Judge,
    alarm: Alarm,
    familiarity: Option<Familiarity>,
    has_context: bool,
    past: Option<Past>,
    memory_actions: usize,
    resets: u64,
}

#[derive(Clone)]
struct Slot {
    /// The features are kept only for TRS's context.
    features: Vec<f32>,
    projection: Vec<f32>,
    /// The frame has a suppression for each position that it will pass through.
    suppression: [f32; WINDOW],
    padded: bool,
    camera: Option<Camera>,
}

/// What a user says of a stream that its model cannot know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// No scene is called unfamiliar.
    pub any_scene: bool,
    /// No picture is called frozen.
    pub tripod: bool,
    /// The precision that announcements are to have. With none, nothing is announced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub announce: Option<f64>,
}

/// What became of a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    pub placement: Placement,
    /// The frame was a step's, but its values were unusable and it was padded.
    pub was_unusable: bool,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The window moved on, and can be predicted from.
    Ready,
    BetweenSteps,
    /// The window moved on, and holds nothing but padding.
    EmptyWindow,
}

/// All that one prediction needs, so it can be skipped or sent elsewhere at no cost to the stream.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub t_s: f64,
    pub is_warming: bool,
    pub window: Window,
    /// The memory's score for each of its actions. It is empty for a model with no memory.
    pub recalled: Vec<f32>,
    pub outlook: Outlook,
    /// What is wrong with each frame's picture, where it came with evidence.
    pub cameras: [Option<Camera>; WINDOW],
    pub camera_fault: Option<Camera>,
    pub familiar: Option<bool>,
    /// How often the memory has been emptied. A count outlives a snapshot that is skipped.
    pub resets: u64,
}

impl Scorer {
    pub fn new(embedder: Arc<Embedder>, model: &Model, setup: Setup) -> Self {
        let mut judge = model.judge();
        judge.ignored.extend(setup.tripod.then_some(Camera::Frozen));
        let scenes = model.scenes.as_ref().filter(|_| !setup.any_scene);
        let (has_context, memory) = (model.metadata.policy.trs_context, model.memory.as_ref());
        let mut ring = LocalRb::new(WINDOW);
        ring.push_iter(
            std::iter::repeat_with(|| Slot {
                features: vec![0.0; if has_context { model.feature_dim() } else { 0 }],
                projection: vec![0.0; embedder.shape().width],
                suppression: [1.0; WINDOW],
                padded: true,
                camera: None,
            })
            .take(WINDOW),
        );
        Self {
            first_qkv_cache: embedder.first_qkv().map(FirstQkv::cache),
            past: memory.map(|memory| Past::new(&embedder, model, memory, setup.announce)),
            embedder,
            grid: StepGrid::new(model.step_s()),
            ring,
            newest_t_s: 0.0,
            judge,
            alarm: Alarm::default(),
            familiarity: scenes.map(|it| Familiarity::new(it, model.feature_dim(), model.step_s())),
            has_context,
            memory_actions: memory.map_or(0, |memory| memory.facts.actions.len()),
            resets: 0,
        }
    }

    /// Makes a copy that goes on from the same point of the stream.
    pub fn fork(&mut self) -> Self {
        let mut ring = LocalRb::new(WINDOW);
        ring.push_iter(self.ring.iter().cloned());
        let mut first_qkv_cache = self.first_qkv_cache.as_ref().map(|_| FirstQkvCache::default());
        // An empty cache has the whole window still to take in.
        first_qkv_cache.iter_mut().for_each(|cache| (0..WINDOW).for_each(|_| cache.note_frame()));
        Self {
            embedder: self.embedder.clone(),
            grid: self.grid.clone(),
            ring,
            first_qkv_cache,
            judge: self.judge.clone(),
            familiarity: self.familiarity.clone(),
            past: self.past.clone(),
            ..*self
        }
    }

    /// An empty snapshot for [`snapshot`](Self::snapshot) to fill.
    pub fn blank_snapshot(&self) -> Snapshot {
        let window = Window::new(self.shape(), self.first_qkv_cache.is_some());
        let recalled = vec![0.0; self.memory_actions];
        Snapshot {
            t_s: 0.0,
            is_warming: true,
            window,
            recalled,
            outlook: Outlook {
                next: Vec::with_capacity(self.memory_actions),
                ..Outlook::default()
            },
            cameras: [None; WINDOW],
            camera_fault: None,
            familiar: None,
            resets: 0,
        }
    }

    pub fn shape(&self) -> Shape {
        self.embedder.shape()
    }

    pub fn step_s(&self) -> f64 {
        self.grid.step_s
    }

    /// The fault that the camera has had for the last few pictures, if any.
    pub fn camera_fault(&self) -> Option<Camera> {
        self.alarm.fault()
    }

    pub fn push(
        &mut self,
        t_s: f64,
        features: &[f32],
        evidence: Option<Evidence>,
    ) -> Result<Arrival> {
        let placement = self.place(t_s, features)?;
        Ok(self.admit(placement, features, evidence))
    }

    /// This is the first half of a push. A step's features may be changed before they are admitted.
    pub fn place(&mut self, t_s: f64, features: &[f32]) -> Result<Placement> {
        check_frame(t_s, features, self.shape().dim).map(|()| self.grid.place(t_s))
    }

    pub fn admit(
        &mut self,
        placement: Placement,
        features: &[f32],
        evidence: Option<Evidence>,
    ) -> Arrival {
        if !placement.is_step {
            return Arrival { placement, was_unusable: false, outcome: Outcome::BetweenSteps };
        }
        for _ in 0..placement.missed_steps.min(WINDOW as u64) {
            self.advance(None, None);
        }
        let verdict = evidence.map(|evidence| self.judge.verdict(&evidence));
        self.alarm.note(verdict.map_or(Camera::Ok, |verdict| verdict.camera));
        let usable = is_usable(features).then_some(features);
        let reliability = self.advance(usable, verdict);
        if let Some(past) = &mut self.past {
            past.miss(placement.missed_steps);
            match usable {
                _ if is_suspect(verdict) => past.pass_over(),
                Some(features) => past.add(&self.embedder, features, reliability),
                None => past.miss(1),
            }
        }
        self.newest_t_s = placement.t_s;
        let is_empty = self.ring.iter().all(|slot| slot.padded);
        let outcome = if is_empty { Outcome::EmptyWindow } else { Outcome::Ready };
        Arrival { placement, was_unusable: usable.is_none(), outcome }
    }

    pub fn report_gap(&mut self, steps: u64) {
        self.grid.report_gap(steps);
    }

    pub fn reset(&mut self) {
        self.grid.reset();
        (0..WINDOW).for_each(|_| _ = self.advance(None, None));
        self.alarm = Alarm::default();
        self.familiarity.iter_mut().for_each(Familiarity::reset);
        self.forget();
    }

    /// Empties the memory and the follower, and keeps the window.
    pub fn forget(&mut self) {
        self.past.iter_mut().for_each(Past::forget);
        self.resets += 1;
    }

    /// A model with no memory has none.
    pub fn past(&mut self) -> Option<&mut Past> {
        self.past.as_mut()
    }

    /// The reliability that the newest frame was given.
    pub fn newest_reliability(&mut self) -> f32 {
        self.ring.last().map_or(0.0, |slot| 1.0 - slot.suppression[WINDOW - 1])
    }

    /// Fills in all of a snapshot but its window, which only the encoder needs.
    pub fn read_past(&mut self, snapshot: &mut Snapshot) {
        (snapshot.t_s, snapshot.camera_fault) = (self.newest_t_s, self.alarm.fault());
        snapshot.familiar = self.familiarity.as_ref().and_then(Familiarity::is_familiar);
        snapshot.resets = self.resets;
        snapshot.is_warming = self.grid.steps_so_far() < WINDOW as u64;
        let trusted = self.ring.iter().filter(|slot| slot.suppression[WINDOW - 1] <= 0.5).count();
        let is_trusted = 2 * trusted > WINDOW
            && snapshot.camera_fault.is_none()
            && snapshot.familiar != Some(false);
        if let Some(past) = &mut self.past {
            let Snapshot { t_s, recalled, outlook, .. } = snapshot;
            past.read(&self.embedder, (*t_s, is_trusted), recalled, outlook);
        }
    }

    pub fn snapshot(&mut self, snapshot: &mut Snapshot) {
        self.read_past(snapshot);
        let Window { tokens, qkv, suppression, padded } = &mut snapshot.window;
        let places = tokens.chunks_exact_mut(self.embedder.shape().width);
        for (position, (slot, token)) in self.ring.iter().zip(places).enumerate() {
            token.copy_from_slice(&slot.projection);
            suppression[position] = slot.suppression[position];
            padded[position] = slot.padded;
            snapshot.cameras[position] = slot.camera;
        }
        match self.embedder.first_qkv().zip(self.first_qkv_cache.as_mut()) {
            // This is done here and not on arrival, so that frames which are only remembered cost
            // nothing more.
            Some((first_qkv, cache)) => {
                first_qkv.catch_up(cache, tokens);
                add(tokens, self.embedder.positions());
                first_qkv.complete(cache, tokens, qkv);
            }
            None => add(tokens, self.embedder.positions()),
        }
    }

    /// Reuses the oldest slot for the newest frame, or for padding, and gives its reliability.
    fn advance(&mut self, features: Option<&[f32]>, verdict: Option<Verdict>) -> f32 {
        let Some(mut slot) = self.ring.try_pop() else { return 0.0 };
        slot.padded = features.is_none();
        slot.camera = verdict.map(|verdict| verdict.camera);
        if let Some(features) = features {
            self.embedder.project(features, &mut slot.projection);
            let context = self.has_context.then(|| {
                slot.features.copy_from_slice(features);
                let before = self.ring.iter().filter(|slot| !slot.padded);
                context_logit(features, verdict, before.map(|slot| &slot.features[..]))
            });
            let is_new = !is_suspect(verdict) && !context.is_some_and(|logit| logit > 0.0);
            let likeness = if is_new { self.compare_with_scenes(features) } else { 1.0 };
            // The verdict has the last word, since a model may never have seen a bad picture.
            let least = verdict.map_or(0.0, |verdict| 1.0 - verdict.trust.min(likeness));
            let suppression = self.embedder.score(&slot.projection, context);
            slot.suppression = suppression.map(|it| if it < least { least } else { it });
        } else {
            slot.projection.fill(0.0);
            slot.suppression = [1.0; WINDOW];
        }
        self.ring.push_overwrite(slot);
        self.first_qkv_cache.iter_mut().for_each(FirstQkvCache::note_frame);
        self.newest_reliability()
    }

    /// Says how far the frame can be trusted, by how like it is to the model's scenes.
    fn compare_with_scenes(&mut self, features: &[f32]) -> f32 {
        self.familiarity.as_mut().map_or(1.0, |familiarity| {
            self.embedder.compare(features, &mut familiarity.products);
            familiarity.note(features)
        })
    }
}

fn is_suspect(verdict: Option<Verdict>) -> bool {
    verdict.is_some_and(|verdict| verdict.is_suspect)
}

/// Refuses what no window could take. Unusable values are another matter: they are padded.
pub fn check_frame(t_s: f64, features: &[f32], dim: usize) -> Result<()> {
    if features.len() != dim {
        let cause = format!("a frame has {} values, but the model has {dim}", features.len());
        let kind = ErrorKind::FeatureWidth { expected: dim, found: features.len() };
        return Err(Error::new(cause, "Use features from the model's own extractor").of_kind(kind));
    }
    check_time(t_s)
}

pub fn check_time(t_s: f64) -> Result<()> {
    if !(-MAX_TIME_S..=MAX_TIME_S).contains(&t_s) {
        return Err(Error::new(format!("a frame's time is {t_s:e}"), "Give times in seconds")
            .of_kind(ErrorKind::InvalidTime));
    }
    Ok(())
}
