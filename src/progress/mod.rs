//! Long work, such as training or scoring, reports its progress to an observer. The observer may
//! draw a bar, or stop the work by returning an error.

mod bar;

pub use bar::{AboveBars, bar};
use forelook_core::compute::Target;

use crate::Result;

/// Says how far some work has come. Epochs count from 1.
pub enum Progress {
    Counted { stage: &'static str, done: usize, total: usize },
    Training { parameters: usize, train_clips: usize, val_clips: usize, target: Target },
    Batch { epoch: usize, done: usize, total: usize },
    Epoch { epoch: usize, loss: f64, val_top1: f64, best_epoch: usize },
}

/// An observer is called with each [`Progress`], and can end the work with an error.
pub type Observer<'a> = &'a (dyn Fn(Progress) -> Result<()> + Sync);

/// Adapts `observer` to work that only counts. The function takes how much is done, and the total.
pub fn counter(observer: Observer, stage: &'static str) -> impl Fn(usize, usize) -> Result<()> {
    move |done, total| observer(Progress::Counted { stage, done, total })
}
