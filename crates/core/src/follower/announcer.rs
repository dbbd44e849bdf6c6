//! The announcer decides when the next action is worth saying aloud. It says each action once, and
//! only after it has been confident of it for a while.

/// The confidence must last for this many paces.
const STEADY_PACES: f64 = 0.15;

/// The action that the follower would announce at one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    pub action: usize,
    pub confidence: f32,
    /// The action under way.
    pub now: Option<usize>,
}

#[derive(Clone)]
pub struct Announcer {
    threshold: f32,
    steady_s: f64,
    /// The action that is over the threshold, and since when.
    confident: Option<(usize, f64)>,
    /// The action that was announced last, and whether it has since been under way.
    said: Option<(usize, bool)>,
}

impl Announcer {
    pub fn new(threshold: f32, pace_s: f64) -> Self {
        Self { threshold, steady_s: STEADY_PACES * pace_s, confident: None, said: None }
    }

    pub fn reset(&mut self) {
        (self.confident, self.said) = (None, None);
    }

    /// Says whether the candidate of the step at `t_s` is to be announced.
    pub fn says(&mut self, t_s: f64, Candidate { action, confidence, now }: Candidate) -> bool {
        if let Some((said, has_begun)) = &mut self.said {
            *has_begun |= now == Some(*said);
        }
        let since_s = self.confident.filter(|it| it.0 == action).map_or(t_s, |it| it.1);
        self.confident = (confidence >= self.threshold).then_some((action, since_s));
        let is_new = self
            .said
            .is_none_or(|(said, has_begun)| said != action || (has_begun && now != Some(action)));
        let is_said = is_new && self.confident.is_some() && t_s - since_s >= self.steady_s;
        if is_said {
            self.said = Some((action, false));
        }
        is_said
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_is_said_once_when_steady_and_again_only_after_it_has_been_done() {
        let steps = [
            (1, 0.9, None),
            (2, 0.9, None),
            (2, 0.9, None),
            (2, 0.1, None),
            (2, 0.9, None),
            (2, 0.9, None),
            (2, 0.9, Some(2)),
            (2, 0.9, None),
            (3, 0.4, None),
            (3, 0.4, None),
        ];
        let mut announcer = Announcer::new(0.5, 5.0);
        let said = (0..).zip(steps).filter(|&(step, (action, confidence, now))| {
            announcer.says(f64::from(step), Candidate { action, confidence, now })
        });
        assert_eq!(said.map(|(step, _)| step).collect::<Vec<i32>>(), [2, 7]);
    }
}
