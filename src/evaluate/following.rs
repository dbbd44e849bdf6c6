//! Scores what the follower says over whole recordings: the action under way, the wait, the actions
//! after the next, and announcements. Each figure stands beside that of a trivial guess.

use forelook_core::follower::THEN_SHOWN;
use forelook_core::{Action, Prediction, Wait};
use serde::Serialize;

use super::metrics::{commonest_share, mean, percent};
use super::segmentation::Agreement;
use crate::dataset::Segment;

/// Keeps a time that is exactly on a cutoff from rounding past it.
pub const ROUNDING_S: f64 = 1e-9;

/// An action that starts less than a horizon after `t_s` is not the one for a model to name.
pub fn starts_too_soon(start_s: f64, t_s: f64, horizon_s: f64) -> bool {
    start_s - horizon_s + ROUNDING_S < t_s
}

/// A verb and a noun in lower case.
type Name = [String; 2];

/// Shares are in percent. All four parts are absent for a model with no follower.
#[derive(Default, Serialize)]
pub struct Following {
    pub now: Option<NowFigures>,
    pub wait: Option<WaitFigures>,
    pub then: Option<ThenFigures>,
    pub announcements: Option<AnnouncementFigures>,
}

#[derive(Serialize)]
pub struct NowFigures {
    pub steps: usize,
    /// This counts the steps between actions too, at which `now` must be absent.
    pub accuracy: f64,
    pub accuracy_in_actions: Option<f64>,
    pub fixed_guess_accuracy: f64,
    pub edit: f64,
    pub f1_10: f64,
    pub f1_25: f64,
    pub f1_50: f64,
}

#[derive(Serialize)]
pub struct WaitFigures {
    /// These are the mean errors of the p50, and of the best constant: the median of the true waits.
    pub error_s: f64,
    pub constant_error_s: f64,
    /// The share of waits that lay between the p10 and the p90, and the mean distance between those.
    pub coverage: f64,
    pub width_s: f64,
}

/// Each has a figure for the first, second and third action after the next.
#[derive(Serialize)]
pub struct ThenFigures {
    pub accuracy: [Option<f64>; THEN_SHOWN],
    pub fixed_guess_accuracy: [Option<f64>; THEN_SHOWN],
}

#[derive(Serialize)]
pub struct AnnouncementFigures {
    /// The precision that was asked for, as a share.
    pub asked: f64,
    pub count: usize,
    pub precision: Option<f64>,
    pub recall: f64,
    /// The median time from a right announcement to the start of its action.
    pub lead_s: Option<f64>,
}

/// What was said and what was true, at each step of one recording.
#[derive(Default)]
pub struct Followed {
    now: [Vec<Option<Name>>; 2],
    waits: Vec<(Wait, f64)>,
    then: [Vec<(bool, Name)>; THEN_SHOWN],
    announced: Vec<(f64, Name)>,
    /// The actions that could have been announced, each with its start.
    starts: Vec<(f64, Name)>,
    /// The labelled actions that have started, and may not have ended.
    open: Vec<usize>,
    started: usize,
}

impl Followed {
    /// `segments` are all those of the recording, and `prediction` is later than any before it.
    pub fn note(&mut self, prediction: &Prediction, segments: &[Segment], horizon_s: f64) {
        let (Some(wait), t_s) = (prediction.starts_in_s, prediction.t_s) else { return };
        let said = |action: &Action| [&action.verb, &action.noun].map(|name| name.to_lowercase());
        let truth =
            |segment: &Segment| [&segment.verb, &segment.noun].map(|name| name.to_lowercase());
        let is_passed = |segment: &Segment| starts_too_soon(segment.start_s, t_s, horizon_s);
        let to_come = &segments[segments.partition_point(is_passed)..];
        if self.now[0].is_empty() {
            self.starts = to_come.iter().map(|segment| (segment.start_s, truth(segment))).collect();
        }
        let started = segments.partition_point(|segment| segment.start_s <= t_s + ROUNDING_S);
        self.open.extend(std::mem::replace(&mut self.started, started)..started);
        self.open.retain(|&at| t_s + ROUNDING_S < segments[at].end_s);
        self.now[0].push(prediction.now.as_ref().map(said));
        self.now[1].push(self.open.last().map(|&at| truth(&segments[at])));
        self.waits.extend(to_come.first().map(|next| (wait, next.start_s - t_s)));
        for (place, later) in to_come.iter().skip(1).take(THEN_SHOWN).map(truth).enumerate() {
            let is_right = prediction.then.get(place).is_some_and(|action| said(action) == later);
            self.then[place].push((is_right, later));
        }
        self.announced.extend(prediction.announcement.as_ref().map(|action| (t_s, said(action))));
    }
}

/// Gives the lead of each right announcement. One is right if it is the first to name the next of
/// `starts` past the horizon, or one that comes sooner still.
pub fn right_leads_s<K: PartialEq>(
    announced: &[(f64, K)],
    starts: &[(f64, K)],
    horizon_s: f64,
) -> Vec<f64> {
    let mut is_named = vec![false; starts.len()];
    let lead_s = |(t_s, said): &(f64, K)| {
        let soonest = starts.partition_point(|(start_s, _)| start_s <= t_s);
        let next =
            starts.partition_point(|(start_s, _)| starts_too_soon(*start_s, *t_s, horizon_s));
        let mut to_come = soonest.min(next)..starts.len().min(next + 1);
        let at = to_come.find(|&at| starts[at].1 == *said && !is_named[at])?;
        is_named[at] = true;
        Some(starts[at].0 - t_s)
    };
    announced.iter().filter_map(lead_s).collect()
}

impl Following {
    /// `asked` is the precision that announcements were made at, if any were to be.
    pub fn of(recordings: &[Followed], horizon_s: f64, asked: Option<f64>) -> Self {
        let Some(now) = NowFigures::of(recordings) else { return Self::default() };
        let at = |place: usize| recordings.iter().flat_map(move |own| &own.then[place]);
        let then = ThenFigures {
            accuracy: std::array::from_fn(|place| percent(at(place).map(|it| it.0))),
            fixed_guess_accuracy: std::array::from_fn(|place| {
                Some(commonest_share(at(place).map(|it| &it.1), 1)).filter(|it| it.is_finite())
            }),
        };
        let announcements = asked.map(|asked| {
            let leads_s = recordings
                .iter()
                .flat_map(|it| right_leads_s(&it.announced, &it.starts, horizon_s));
            let leads_s: Vec<_> = leads_s.collect();
            let count: usize = recordings.iter().map(|own| own.announced.len()).sum();
            let actions: usize = recordings.iter().map(|own| own.starts.len()).sum();
            let share_of = |total: usize| 100.0 * leads_s.len() as f64 / total.max(1) as f64;
            let (precision, recall) = ((count > 0).then(|| share_of(count)), share_of(actions));
            AnnouncementFigures { asked, count, precision, recall, lead_s: median(leads_s) }
        });
        Self { now: Some(now), wait: WaitFigures::of(recordings), then: Some(then), announcements }
    }
}

impl NowFigures {
    fn of(recordings: &[Followed]) -> Option<Self> {
        let steps = || recordings.iter().flat_map(|own| own.now[0].iter().zip(&own.now[1]));
        let agreements: Vec<_> =
            recordings.iter().map(|own| Agreement::of(&own.now[0], &own.now[1])).collect();
        let segments: usize = agreements.iter().map(|own| own.segments).sum();
        let [f1_10, f1_25, f1_50] = std::array::from_fn(|at| {
            let matched: usize = agreements.iter().map(|own| own.matched[at]).sum();
            200.0 * matched as f64 / segments.max(1) as f64
        });
        let in_actions = steps().filter(|(_, truth)| truth.is_some());
        Some(Self {
            steps: steps().count(),
            accuracy: percent(steps().map(|(said, truth)| said == truth))?,
            accuracy_in_actions: percent(in_actions.map(|(said, truth)| said == truth)),
            fixed_guess_accuracy: commonest_share(steps().map(|(_, truth)| truth), 1),
            edit: mean(agreements.iter().map(|own| own.edit)),
            f1_10,
            f1_25,
            f1_50,
        })
    }
}

impl WaitFigures {
    fn of(recordings: &[Followed]) -> Option<Self> {
        let waits = || recordings.iter().flat_map(|own| &own.waits);
        let constant_s = median(waits().map(|(_, true_s)| *true_s).collect())?;
        let is_inside =
            |(said, true_s): &(Wait, f64)| (said.p10..=said.p90).contains(&(*true_s as f32));
        Some(Self {
            error_s: mean(waits().map(|(said, true_s)| (f64::from(said.p50) - true_s).abs())),
            constant_error_s: mean(waits().map(|(_, true_s)| (constant_s - true_s).abs())),
            coverage: percent(waits().map(is_inside))?,
            width_s: mean(waits().map(|(said, _)| f64::from(said.p90 - said.p10))),
        })
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_announcement_is_right_once_and_only_before_its_action() {
        let starts = [(5.0, 'a'), (10.0, 'b'), (20.0, 'c')];
        let announced = [(1.0, 'b'), (2.0, 'a'), (3.0, 'a'), (9.5, 'b'), (12.0, 'c'), (25.0, 'c')];
        assert_eq!(right_leads_s(&announced, &starts, 1.0), [3.0, 0.5, 8.0]);
    }

    #[test]
    fn each_figure_is_as_worked_by_hand() {
        let segment = |start_s: f64, verb: &str| Segment {
            start_s,
            end_s: start_s + 2.0,
            verb: verb.to_owned(),
            ..Segment::default()
        };
        let segments = [segment(1.0, "Cut"), segment(4.0, "mix")];
        let mut followed = Followed::default();
        for (t_s, now) in (0..).zip(["", "", "cut", "", "mix", "cut"]) {
            let mut prediction = Prediction::blank();
            (prediction.t_s, prediction.starts_in_s) =
                (f64::from(t_s), Some(Wait::new([1.0, 2.0, 2.5])));
            prediction.now = (!now.is_empty()).then(|| Action::new(now, "", 1.0));
            prediction.then = vec![Action::new("mix", "", 1.0)];
            prediction.announcement = (t_s == 1).then(|| Action::new("mix", "", 1.0));
            followed.note(&prediction, &segments, 1.0);
        }
        let figures = serde_json::to_value(Following::of(&[followed], 1.0, Some(0.8))).unwrap();
        for (key, expected) in [
            ("/now/accuracy", 400.0 / 6.0),
            ("/now/accuracy_in_actions", 50.0),
            ("/now/edit", 200.0 / 3.0),
            ("/now/f1_50", 80.0),
            // The true waits are 1, 3, 2 and 1 s.
            ("/wait/error_s", 0.75),
            ("/wait/coverage", 75.0),
            ("/then/accuracy/0", 100.0),
            ("/announcements/precision", 100.0),
            ("/announcements/recall", 50.0),
            ("/announcements/lead_s", 3.0),
        ] {
            let found = figures.pointer(key).unwrap().as_f64().unwrap();
            assert!((found - expected).abs() < 1e-9, "{key} is {found}");
        }
    }
}
