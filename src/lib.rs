//! Real-time action anticipation for wearable cameras.
//!
//! Load a [`Model`], build an [`Engine`], and push it each frame's picture or features with their
//! time. It says what the wearer will do next, and how far each recent frame can be trusted.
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
//!
//! This crate is the whole application. A program that needs no GPU and no downloads can use
//! [`forelook_core`], which has the same API and a fraction of the dependencies.

mod array;
mod bench;
#[doc(hidden)]
pub mod binding;
mod camera_page;
#[doc(hidden)]
pub mod cli;
mod corruption;
mod dashboard;
mod dataset;
mod describe;
mod engine;
mod evaluate;
mod extract;
mod files;
#[cfg(all(unix, any(test, feature = "fuzzing")))]
#[doc(hidden)]
pub mod fuzzing;
mod hub;
mod picture;
mod pipeline;
mod progress;
mod recipe;
mod report;
mod review;
mod run;
mod scene;
mod shard;
mod stop;
mod study;
mod synthetic;
mod teach;
mod text;
mod torch;
mod train;
mod video;
mod warning;
mod web;
mod wording;
mod workers;

#[cfg(feature = "benchmarks")]
#[doc(hidden)]
pub use bench::cases::{Case, cases};
pub use engine::Engine;
#[doc(inline)]
pub use forelook_core::{
    Action, Camera, Device, Error, ErrorKind, Model, Options, Pixels, Precision, Prediction,
    Reason, Result, State, WINDOW, Wait, YuvColour,
};

/// The log target of lines that are no warning, but that `--quiet` must not hide.
const NOTICE: &str = "notice";
