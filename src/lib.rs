//! Real-time action anticipation for wearable cameras.
//!
//! Load a [`Model`], build an [`Engine`], and push it each frame's features with their time. It
//! says what the wearer will do next, and how far each recent frame can be trusted.
//!
//! ```no_run
//! use forelook::{Device, Engine, Model};
//!
//! # fn camera() -> Vec<(f64, Vec<f32>)> { Vec::new() }
//! let model = Model::load("model.safetensors")?;
//! let mut engine = Engine::new(&model, Device::Auto)?;
//! for (t_s, features) in camera() {
//!     if let Some(prediction) = engine.push(t_s, &features)? {
//!         let best = &prediction.actions[0];
//!         println!("{t_s:.2} s: {} {} ({:.0}%)", best.verb, best.noun, 100.0 * best.p);
//!     }
//! }
//! # Ok::<(), forelook::Error>(())
//! ```

mod bench;
#[doc(hidden)]
pub mod cli;
mod corruption;
mod dashboard;
mod dataset;
mod encoder;
mod engine;
mod error;
mod files;
#[cfg(all(unix, any(test, feature = "fuzzing")))]
#[doc(hidden)]
pub mod fuzzing;
mod model;
mod offline;
mod pipeline;
mod random;
mod report;
mod run;
mod secrets;
mod teach;
#[cfg(test)]
mod testing;
mod video;
mod wording;

#[cfg(feature = "benchmarks")]
#[doc(hidden)]
pub use bench::cases::{Case, cases};
pub use encoder::{Device, Precision};
pub use engine::{Action, Engine, Options, Prediction, State};
pub use error::{Error, Result};
pub use model::{Model, WINDOW};

/// The log target of lines that are no warning, but that `--quiet` must not hide.
const NOTICE: &str = "notice";
