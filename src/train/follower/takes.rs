//! A take is one video as the follower learns from it: its steps, and the spans of its actions.

use forelook_core::engine::{ClipEncoder, Scorer};
use forelook_core::follower::{GAP, PHASES};
use forelook_core::model::{KeptStep, KeptTake};
use forelook_core::random::generator;
use rand::RngExt;

use crate::Result;
use crate::dataset::{Manifest, Video};
use crate::evaluate::following::{ROUNDING_S, starts_too_soon};

/// A video may hold more than its labels cover. So only this many paces before its first action,
/// and this many after its last, are taken to have no action.
const OPENING_PACES: f64 = 3.0;
pub const TAIL_PACES: f64 = 0.5;

pub struct Take<'a> {
    video: &'a Video,
    /// Each step has its frame and its time.
    pub steps: Vec<(usize, f64)>,
    /// These are in the order of their starts.
    pub spans: Vec<Span>,
    /// Whether this is a second play of a video, which joins it part of the way through.
    pub is_joined: bool,
    pace_s: f64,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub start_s: f64,
    pub end_s: f64,
    /// This is a place among the memory's actions, which lack one whose verb or noun is new.
    pub action: Option<usize>,
}

/// A young memory would otherwise always mean the start of the task. So each video is also learnt from
/// as a stream sees it that joins at this time, somewhere before the start of its last action.
pub fn join_s(video: &Video, last_start_s: f64) -> f64 {
    last_start_s * generator(0, &format!("join {}", video.name)).random_range(0.15..0.75)
}

impl<'a> Take<'a> {
    /// A take with no spans keeps all its steps.
    pub fn new(
        video: &'a Video,
        manifest: &Manifest,
        mut spans: Vec<Span>,
        [step_s, pace_s]: [f64; 2],
    ) -> Self {
        spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        // An action that was marked only at its start still has a step of its own.
        spans.iter_mut().for_each(|span| span.end_s = span.end_s.max(span.start_s + step_s));
        let end_s = spans.last().map_or(f64::INFINITY, |last| last.end_s + TAIL_PACES * pace_s);
        let steps = video.step_frames(manifest, step_s).into_iter();
        let steps =
            steps.map(|frame| (frame, manifest.time_s(frame))).take_while(|it| it.1 <= end_s);
        Self { video, steps: steps.collect(), spans, is_joined: false, pace_s }
    }

    /// The same take as a stream that [joins it late](join_s) sees it.
    pub fn joined(&self) -> Self {
        let from_s = join_s(self.video, self.spans.last().map_or(0.0, |last| last.start_s));
        let under_way = self.spans.partition_point(|span| span.start_s <= from_s).saturating_sub(1);
        let steps = self.steps.iter().copied().filter(|step| step.1 >= from_s).collect();
        Self { steps, spans: self.spans[under_way..].to_vec(), is_joined: true, ..*self }
    }

    /// The same take with its time running backwards.
    pub fn reversed(&self) -> Self {
        let mirrored = |span: &Span| Span { start_s: -span.end_s, end_s: -span.start_s, ..*span };
        let mut spans: Vec<_> = self.spans.iter().map(mirrored).collect();
        spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        let steps = self.steps.iter().rev().map(|&(frame, t_s)| (frame, -t_s)).collect();
        Self { steps, spans, ..*self }
    }

    /// Streams the take, and calls `after_step` with the index of each step.
    pub fn play(
        &self,
        encoder: &mut ClipEncoder,
        mut after_step: impl FnMut(usize, &mut Scorer),
    ) -> Result<()> {
        encoder.reset();
        for (step, &(frame, _)) in self.steps.iter().enumerate() {
            let evidence = self.video.pictures.evidence(frame)?;
            encoder.push(&[self.video.frame(frame)?], &[false], &[evidence])?;
            after_step(step, encoder.scorer());
        }
        Ok(())
    }

    /// The first step from which the labels can be believed.
    pub fn first_labelled_step(&self) -> usize {
        let from_s =
            self.spans.first().map_or(0.0, |first| first.start_s - OPENING_PACES * self.pace_s);
        self.steps.partition_point(|step| step.1 < from_s)
    }

    /// The span that started last by `t_s`, with its phase then. There is none before the first.
    pub fn phase_at(&self, t_s: f64) -> Option<(Span, usize)> {
        let t_s = t_s + ROUNDING_S;
        let (started, later) =
            self.spans.split_at(self.spans.partition_point(|it| it.start_s <= t_s));
        let span = *started.last()?;
        let end_s = later.first().map_or(span.end_s, |next| next.start_s.min(span.end_s));
        let phase = GAP as f64 * (t_s - span.start_s) / (end_s - span.start_s);
        Some((span, (phase as usize).min(PHASES - 1)))
    }

    /// The spans that start at least `horizon_s` after `t_s`.
    pub fn to_come(&self, t_s: f64, horizon_s: f64) -> &[Span] {
        &self.spans[self.spans.partition_point(|it| starts_too_soon(it.start_s, t_s, horizon_s))..]
    }

    /// Gives the take as a model keeps it, if it has any of the `followed` actions. Any other action
    /// is part of a gap.
    pub fn kept(&self, followed: &[usize]) -> Option<KeptTake> {
        let place = |span: &Span| Some((*span, followed.binary_search(&span.action?).ok()?));
        let spans: Vec<_> = self.spans.iter().filter_map(place).collect();
        let step = |(at, &(span, action)): (usize, &(Span, usize))| {
            let next_s =
                spans.get(at + 1).map_or(span.end_s + 0.2 * self.pace_s, |next| next.0.start_s);
            let end_s = span.end_s.min(next_s);
            KeptStep {
                action,
                length_s: (end_s - span.start_s) as f32,
                gap_s: (next_s - end_s) as f32,
            }
        };
        let opening_s = spans.first()?.0.start_s - self.steps.get(self.first_labelled_step())?.1;
        Some(KeptTake {
            opening_s: opening_s.max(0.0) as f32,
            steps: spans.iter().enumerate().map(step).collect(),
        })
    }
}
