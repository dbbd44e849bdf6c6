//! Damaging features and pictures on purpose.

mod augment;
mod camera;
mod causal;
mod fault;
mod operators;
pub mod suite;

pub use augment::{Augmentation, FrameDrop};
pub use camera::FaultyCamera;
pub use causal::CausalCorruptor;
pub use fault::{Fault, Kind, Scheduled, Severity};
pub use suite::Condition;
