//! The leading action is the one to show or act on. It changes only when another is clearly
//! likelier, so that it does not flicker.

/// One stream's leading pair, as an index into the scores.
#[derive(Default)]
pub struct Lead(Option<usize>);

impl Lead {
    /// `best` indexes the highest of `scores`, which are logarithms, and so is `margin`.
    pub fn update(&mut self, scores: &[f32], best: usize, margin: f32) -> usize {
        let kept = self.0.filter(|&leader| scores[best] - scores[leader] < margin);
        *self.0.insert(kept.unwrap_or(best))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lead_changes_hands_only_by_more_than_the_margin() {
        let leaders = |margin| {
            let mut lead = Lead::default();
            [-0.1, 0.1, -0.2, 0.6, -0.4, -0.5]
                .map(|score| lead.update(&[0.0, score], usize::from(score > 0.0), margin))
        };
        assert_eq!(leaders(0.5), [0, 0, 0, 1, 1, 0]);
        assert_eq!(leaders(0.0), [0, 1, 0, 1, 0, 0]);
    }
}
