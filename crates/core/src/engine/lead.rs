//! The leading action is the one to show or act on. It changes only when another has been clearly
//! likelier for a while, so that it does not flicker.

use crate::Model;

/// A leader is held for no time against a rival that is this many times as likely.
const OVERWHELMING: f32 = 10.0;

/// One stream's leader, as an index into the scores.
#[derive(Clone, Default)]
pub struct Lead {
    log_margin: f32,
    hold_s: f64,
    leader: Option<usize>,
    /// The time since which the leader has been behind by the margin.
    behind_since_s: Option<f64>,
    resets: u64,
}

impl Lead {
    pub fn new(margin: f64, hold_s: f64) -> Self {
        Self { log_margin: margin.ln_1p() as f32, hold_s, ..Self::default() }
    }

    pub fn of(model: &Model) -> Self {
        Self::new(model.metadata.policy.lead_margin, model.metadata.policy.lead_hold_s)
    }

    pub fn reset(&mut self) {
        (self.leader, self.behind_since_s) = (None, None);
    }

    /// Drops the leader if the stream's memory has been emptied since it was chosen.
    pub fn note_resets(&mut self, resets: u64) {
        if std::mem::replace(&mut self.resets, resets) != resets {
            self.reset();
        }
    }

    /// `best` indexes the highest of `scores`, which are logarithms.
    pub fn update(&mut self, t_s: f64, scores: &[f32], best: usize) -> usize {
        let leader = *self.leader.get_or_insert(best);
        let behind = scores[best] - scores[leader];
        let since_s = self.behind_since_s.take().unwrap_or(t_s);
        if behind < self.log_margin {
            leader
        } else if t_s - since_s < self.hold_s && behind < OVERWHELMING.ln() {
            self.behind_since_s = Some(since_s);
            leader
        } else {
            *self.leader.insert(best)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaders<const N: usize>(mut lead: Lead, scores: [f32; N]) -> [usize; N] {
        std::array::from_fn(|at| {
            lead.update(at as f64, &[0.0, scores[at]], usize::from(scores[at] > 0.0))
        })
    }

    #[test]
    fn the_lead_changes_hands_only_by_more_than_the_margin() {
        let scores = [-0.1, 0.1, -0.2, 0.6, -0.3, -0.5];
        assert_eq!(leaders(Lead::new(0.5, 0.0), scores), [0, 0, 0, 1, 1, 0]);
        assert_eq!(leaders(Lead::new(0.0, 0.0), scores), [0, 1, 0, 1, 0, 0]);
    }

    #[test]
    fn no_leader_is_held_across_a_reset() {
        let mut lead = Lead::new(0.5, 2.0);
        lead.update(0.0, &[0.0, -1.0], 0);
        let leaders = [0, 1].map(|resets| {
            lead.note_resets(resets);
            lead.update(1.0, &[0.0, 0.1], 1)
        });
        assert_eq!(leaders, [0, 1]);
    }

    #[test]
    fn a_rival_must_last_unless_it_is_overwhelming() {
        let scores = [-1.0, 1.0, 1.0, 0.1, 1.0, 1.0, 1.0, -4.0];
        assert_eq!(leaders(Lead::new(0.5, 2.0), scores), [0, 0, 0, 0, 0, 0, 1, 0]);
    }
}
