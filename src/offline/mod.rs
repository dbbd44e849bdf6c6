//! Work on whole datasets: extraction, recipes, training, evaluation and descriptions.

pub mod describe;
mod draft;
pub mod evaluate;
mod examples;
pub mod extract;
#[cfg_attr(not(feature = "torch"), path = "learner_absent.rs")]
mod learner;
mod recipe;
mod stopping;
pub mod synthetic;
mod train;

pub use recipe::Recipe;
pub use train::{Progress, Trainer, Training};
