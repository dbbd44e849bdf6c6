//! Damages features and pictures on purpose. Training uses the damage to make a model robust,
//! evaluation uses it to measure that, and a live run can inject it as a fault.

mod augment;
mod camera;
mod causal;
mod fault;
mod operators;
mod spell;
pub mod suite;

pub use augment::{Augmentation, FrameDrop};
pub use camera::FaultyCamera;
pub use causal::CausalCorruptor;
pub use fault::{Fault, Kind, Scheduled, Severity};
pub use spell::{PictureFault, Spell};
pub use suite::Condition;
