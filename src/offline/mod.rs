//! Work on whole datasets: extraction, recipes, training, evaluation, studies and descriptions.

pub mod describe;
mod draft;
pub mod evaluate;
pub mod extract;
mod progress;
mod recipe;
pub mod study;
pub mod suggest;
pub mod synthetic;
pub mod train;
mod workers;

pub use progress::{Observer, Progress, counter};
pub use recipe::Recipe;
pub use train::{Examples, Saving, Trainer, Training};
