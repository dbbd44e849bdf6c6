//! Early stopping follows the validation score from epoch to epoch.
//! It decides when training ends, and which epoch's weights are kept.

use crate::recipe::StoppingSettings;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct EarlyStopping {
    pub epochs: usize,
    pub best_epoch: usize,
    pub best_score: f64,
    /// The epoch that first reached the best score. Patience is counted from it.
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

    /// Returns whether a real training could have reached this state.
    pub fn is_sound(&self) -> bool {
        self.best_epoch.max(self.improved_epoch) <= self.epochs
            && self.epochs <= StoppingSettings::MAX_EPOCHS
    }

    pub fn is_done(&self, settings: &StoppingSettings) -> bool {
        let has_stalled = self.epochs >= self.improved_epoch + settings.patience;
        self.epochs >= settings.max_epochs || (has_stalled && self.epochs >= settings.min_epochs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recipe::Recipe;

    #[test]
    fn training_stops_a_patience_after_its_last_gain_and_keeps_the_latest_best() {
        let run = |change: &str| {
            let recipe = Recipe::load("paper", &[change.to_owned()]).unwrap();
            let mut scores = [0.0, 5.0, 4.0, 9.0, 8.0, 9.0].into_iter();
            let mut stopping = EarlyStopping::default();
            while !stopping.is_done(&recipe.stopping) {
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
