//! The outlook is what the follower says at one step. A narrator makes it from the clues, and keeps
//! it steady from one step to the next.

use super::{Announcer, Candidate, Clues, Follower, Question, likeliest, log_total};
use crate::engine::Lead;
use crate::model::{Calibration, Metadata, ProcedureFacts};

pub const THEN_SHOWN: usize = 3;
pub const DONE_SHOWN: usize = 3;
/// An action must be this likely to be listed twice among those to come. Otherwise one doubtful
/// action would fill every place.
const REPEATED_FROM: f32 = 0.5;
/// The action under way is held for at most this many paces against a likelier one.
const HELD_PACES: f64 = 0.05;
/// An action is listed as done if it was under way for this many paces.
const LISTED_FROM_PACES: f64 = 0.15;

/// A followed action, and its probability.
pub type Likely = (usize, f32);

#[derive(Clone, Debug, Default)]
pub struct Outlook {
    /// The logarithm of each followed action's chance of being the next, if one of them is.
    pub next: Vec<f32>,
    pub now: Option<Likely>,
    pub then: [Option<Likely>; THEN_SHOWN],
    /// The oldest comes first, and each has the highest probability that it reached.
    pub done: [Option<Likely>; DONE_SHOWN],
    /// The p10, p50 and p90 of the wait until the next action. A model with no follower has none.
    pub wait_s: Option<[f32; 3]>,
    pub candidate: Candidate,
    pub announced: Option<Likely>,
}

#[derive(Clone)]
pub struct Narrator {
    calibration: Calibration,
    pace_s: f64,
    horizon_s: f32,
    announcer: Option<Announcer>,
    /// The attempt at the task that the fields below are of.
    attempt: u64,
    lead: Lead,
    /// The action under way, with its highest probability and its start.
    running: Option<(Likely, f64)>,
    done: [Option<Likely>; DONE_SHOWN],
    scores: Vec<f32>,
}

impl Narrator {
    /// It announces only if some threshold reached the `precision` that is asked for.
    pub fn new(facts: &ProcedureFacts, metadata: &Metadata, precision: Option<f64>) -> Self {
        let trial = precision.and_then(|precision| facts.announcing(precision));
        let hold_s = metadata.policy.lead_hold_s.min(HELD_PACES * facts.pace_s);
        Self {
            calibration: facts.calibration.clone(),
            pace_s: facts.pace_s,
            horizon_s: metadata.horizon_s as f32,
            announcer: trial.map(|trial| Announcer::new(trial.threshold, facts.pace_s)),
            attempt: 0,
            lead: Lead::new(metadata.policy.lead_margin, hold_s),
            running: None,
            done: [None; DONE_SHOWN],
            scores: Vec::with_capacity(facts.actions.len() + 1),
        }
    }

    /// Nothing is announced unless the stream's recent frames are trusted.
    pub fn tell(
        &mut self,
        t_s: f64,
        follower: &Follower,
        clues: &Clues,
        is_trusted: bool,
        outlook: &mut Outlook,
    ) {
        if std::mem::replace(&mut self.attempt, follower.attempt) != follower.attempt {
            (self.running, self.done) = (None, [None; DONE_SHOWN]);
            self.lead.reset();
            self.announcer.iter_mut().for_each(Announcer::reset);
        }
        let (none, known) = (clues.rows.len() - 1, 1.0 - self.calibration.unknown_share);

        self.answer(0, clues);
        let (best, surest) = likeliest(self.scores.iter().copied());
        let now = self.lead.update(t_s, &self.scores, best);
        outlook.now = (now != none).then(|| (now, known * self.scores[now].exp()));
        self.note_done(t_s, outlook.now);
        outlook.done = self.done;

        self.answer(1, clues);
        outlook.next.clone_from(&self.scores);
        let (next, log_p) = likeliest(self.scores.iter().copied());
        let (p, now) = (known * log_p.exp(), outlook.now.map(|now| now.0));
        // A follower that is unsure of the present is more often wrong than its probabilities say.
        let confidence = if is_trusted && now != Some(next) {
            p * surest.exp() * (1.0 - clues.ending)
        } else {
            0.0
        };
        outlook.candidate = Candidate { action: next, confidence, now };
        let is_said = self.announcer.as_mut().is_some_and(|it| it.says(t_s, outlook.candidate));
        outlook.announced = is_said.then_some((next, p));

        outlook.then = [None; THEN_SHOWN];
        for place in 0..THEN_SHOWN {
            self.answer(2 + place, clues);
            let is_listed =
                |action| action == next || outlook.then.iter().flatten().any(|it| it.0 == action);
            let chances = self.scores[..none].iter().map(|score| known * score.exp()).enumerate();
            let (action, p) =
                likeliest(chances.map(|(action, p)| {
                    if is_listed(action) && p < REPEATED_FROM { 0.0 } else { p }
                }));
            if p <= 0.0 || self.scores[none].exp() > 0.5 {
                break;
            }
            outlook.then[place] = Some((action, p));
        }
        outlook.wait_s = Some(self.wait_s(clues));
    }

    /// Fills `scores` with the logarithm of each answer's chance, for the question at `place`.
    fn answer(&mut self, place: usize, clues: &Clues) {
        let weights = &self.calibration.weights[place];
        let rows = clues.rows.len() - usize::from(!Question::ALL[place].may_be_none());
        self.scores.clear();
        self.scores.extend(clues.rows[..rows].iter().map(|row| dot(row, weights)));
        let total = log_total(&self.scores);
        self.scores.iter_mut().for_each(|score| *score -= total);
    }

    fn note_done(&mut self, t_s: f64, now: Option<Likely>) {
        match (&mut self.running, now) {
            (Some(((action, peak), _)), Some((now, p))) if *action == now => *peak = peak.max(p),
            _ => {
                let ended = std::mem::replace(&mut self.running, now.map(|now| (now, t_s)));
                let lasted = ended.filter(|it| t_s - it.1 >= LISTED_FROM_PACES * self.pace_s);
                let newest = self.done[DONE_SHOWN - 1].map(|done| done.0);
                if let Some((action, _)) = lasted.filter(|(action, _)| Some(action.0) != newest) {
                    self.done.rotate_left(1);
                    self.done[DONE_SHOWN - 1] = Some(action);
                }
            }
        }
    }

    fn wait_s(&self, clues: &Clues) -> [f32; 3] {
        let mut quantiles_s = self.calibration.wait_weights.map(|weights| {
            let paces = dot(&clues.wait, &weights).min(20.0).exp();
            (self.pace_s as f32 * paces).max(self.horizon_s)
        });
        quantiles_s.sort_unstable_by(f32::total_cmp);
        quantiles_s
    }
}

fn dot(clues: &[f32], weights: &[f32]) -> f32 {
    clues.iter().zip(weights).map(|(clue, weight)| clue * weight).sum()
}
