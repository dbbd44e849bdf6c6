//! The folds divide the videos, so that each can be scored by a model that did not learn from it.
//! The training videos take turns at the first folds, and the validation videos are the last.

/// Each fold holds sums of its own and costs a solution, and more would change little.
const MOST_TRAINING_FOLDS: usize = 5;

#[derive(Clone, Copy)]
pub struct Folds {
    training: usize,
    learns_from_validation: bool,
}

impl Folds {
    pub fn new(training_videos: usize, learns_from_validation: bool) -> Self {
        Self { training: training_videos.min(MOST_TRAINING_FOLDS), learns_from_validation }
    }

    pub fn count(self) -> usize {
        self.training + 1
    }

    pub fn validation(self) -> usize {
        self.training
    }

    /// `video` is a place among the videos of its own split.
    pub fn of(self, video: usize, is_validation: bool) -> usize {
        if is_validation { self.validation() } else { video % self.training }
    }

    /// The folds that a model learns from, when one is `left_out` or when none is.
    pub fn learnt_from(self, left_out: Option<usize>) -> impl Iterator<Item = usize> + Clone {
        let usable = 0..self.training + usize::from(self.learns_from_validation);
        usable.filter(move |fold| Some(*fold) != left_out)
    }
}
