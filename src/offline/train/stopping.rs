//! When to stop training, and which epoch to keep.

use crate::offline::Recipe;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct EarlyStopping {
    pub epochs: usize,
    pub best_epoch: usize,
    pub best_score: f64,
    /// When the best score was first reached. Patience runs from here.
    improved_epoch: usize,
}

impl EarlyStopping {
    /// Returns whether this is the epoch to keep so far.
    ///
    /// A tie keeps the later one. A small validation set ties often, and its score says nothing of
    /// TRS, which is still learning after the actions are learnt.
    pub fn record(&mut self, score: f64) -> bool {
        self.epochs += 1;
        if self.epochs == 1 || score > self.best_score {
            (self.improved_epoch, self.best_score) = (self.epochs, score);
        }
        if score == self.best_score {
            self.best_epoch = self.epochs;
        }
        self.best_epoch == self.epochs
    }

    /// Whether a training could have come to this.
    pub fn is_sound(&self) -> bool {
        self.best_epoch.max(self.improved_epoch) <= self.epochs && self.epochs <= Recipe::MAX_EPOCHS
    }

    pub fn is_done(&self, recipe: &Recipe) -> bool {
        let has_stalled = self.epochs >= self.improved_epoch + recipe.patience;
        self.epochs >= recipe.max_epochs || (has_stalled && self.epochs >= recipe.min_epochs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn training_stops_a_patience_after_its_last_gain_and_keeps_the_latest_best() {
        let run = |change: &str| {
            let recipe = Recipe::load("paper", &[change.to_owned()]).unwrap();
            let mut scores = [0.0, 5.0, 4.0, 9.0, 8.0, 9.0].into_iter();
            let mut stopping = EarlyStopping::default();
            while !stopping.is_done(&recipe) {
                stopping.record(scores.next().unwrap_or(7.0));
            }
            (stopping.epochs, stopping.best_epoch)
        };
        assert_eq!(run("patience=5"), (9, 6));
        assert_eq!(run("patience=1"), (3, 2));
        assert_eq!(run("min_epochs=16"), (16, 6));
        assert_eq!(run("max_epochs=3"), (3, 2));
    }
}
