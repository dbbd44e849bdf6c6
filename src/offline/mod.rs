//! Work on whole datasets: recipes, training and descriptions.

pub mod describe;
mod examples;
#[cfg_attr(not(feature = "torch"), path = "learner_absent.rs")]
mod learner;
mod recipe;
mod stopping;
mod train;

pub use recipe::Recipe;
pub use train::{Progress, Trainer, Training};
