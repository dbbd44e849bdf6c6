//! Holds the true actions of one stream, to show beside its predictions. They come from a labels
//! file, or from the built-in scene.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::{labels, names};
use crate::Result;
use crate::evaluate::following::starts_too_soon;
use crate::scene::Take;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrueAction {
    pub verb: String,
    pub noun: String,
    pub start_s: f64,
    pub end_s: f64,
}

/// Holds a stream's true actions in the order of their starts.
#[derive(Clone, Debug)]
pub struct Truth(Arc<[TrueAction]>);

impl Truth {
    /// Gives, for each of `sources`, the rows of a labels file that name it, if any do.
    pub fn read<'a>(
        path: &Path,
        sources: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Option<Self>>> {
        let mut segments = labels::read(path)?;
        names::require_distinct(&segments).map_err(|error| error.in_file(path))?;
        segments.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        segments.iter_mut().for_each(|segment| segment.video = names::loosely(&segment.video));
        let of = |source| {
            let name = names::loosely(source);
            let rows = segments.iter().filter(|segment| segment.video == name).cloned();
            let actions: Arc<[_]> = rows
                .map(|segment| TrueAction {
                    verb: segment.verb,
                    noun: segment.noun,
                    start_s: segment.start_s,
                    end_s: segment.end_s,
                })
                .collect();
            (!actions.is_empty()).then_some(Self(actions))
        };
        Ok(sources.map(of).collect())
    }

    pub fn of_scene(take: Take) -> Self {
        let actions = take.acts().into_iter().map(|act| TrueAction {
            verb: act.verb().to_owned(),
            noun: act.noun().to_owned(),
            start_s: act.start_s,
            end_s: act.end_s,
        });
        Self(actions.collect())
    }

    pub fn actions(&self) -> &[TrueAction] {
        &self.0
    }

    /// Shifts the times to those of a stream that starts at `origin_s`.
    pub fn since(&self, origin_s: f64) -> Self {
        let shift = |action: &TrueAction| TrueAction {
            start_s: action.start_s - origin_s,
            end_s: action.end_s - origin_s,
            ..action.clone()
        };
        Self(self.0.iter().map(shift).collect())
    }

    pub fn under_way(&self, t_s: f64) -> Option<&TrueAction> {
        let started = &self.0[..self.0.partition_point(|action| action.start_s <= t_s)];
        started.last().filter(|action| t_s < action.end_s)
    }

    /// Gives any action that starts within the horizon, and the first after it, which a model must name.
    pub fn to_come(&self, t_s: f64, horizon_s: f64) -> [Option<&TrueAction>; 2] {
        let to_come = &self.0[self.0.partition_point(|action| action.start_s <= t_s)..];
        let soon = to_come.partition_point(|it| starts_too_soon(it.start_s, t_s, horizon_s));
        [to_come[..soon].first(), to_come.get(soon)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_that_starts_within_the_horizon_is_not_the_one_to_name() {
        let at = |start_s| TrueAction { verb: "cut".into(), noun: "".into(), start_s, end_s: 9.0 };
        let truth = Truth([at(2.0), at(5.0)].into());
        let starts_s = |t_s| truth.to_come(t_s, 1.0).map(|it| it.map(|action| action.start_s));
        assert_eq!(starts_s(1.0), [None, Some(2.0)]);
        assert_eq!(starts_s(1.5), [Some(2.0), Some(5.0)]);
        assert_eq!(starts_s(4.5), [Some(5.0), None]);
    }
}
