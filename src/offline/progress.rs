//! What long work says of itself as it goes.

use crate::Result;
use crate::encoder::Target;

/// Epochs count from 1.
pub enum Progress {
    Counted { stage: &'static str, done: usize, total: usize },
    Training { parameters: usize, train_clips: usize, val_clips: usize, target: Target },
    Batch { epoch: usize, done: usize, total: usize },
    Epoch { epoch: usize, loss: f64, val_top1: f64, best_epoch: usize },
}

/// Hears of each [`Progress`], and can end the work with an error.
pub type Observer<'a> = &'a (dyn Fn(Progress) -> Result<()> + Sync);

/// For work that only counts: it takes how much is done, and of how much.
pub fn counter(observer: Observer, stage: &'static str) -> impl Fn(usize, usize) -> Result<()> {
    move |done, total| observer(Progress::Counted { stage, done, total })
}
