//! Damaging clips of features on purpose.

mod augment;
mod operators;

pub use augment::Augmentation;
