//! This is the core of Forelook. It takes pictures or features, and predicts the wearer's next
//! action.
//!
//! It has no clock, since time is an argument, and it needs no system library and no network. It
//! starts no thread unless [`Options::threads`] asks for one.
//!
//! ```no_run
//! use forelook_core::{Engine, Model, Options, Pixels};
//!
//! # fn camera() -> Vec<(f64, Vec<u8>)> { Vec::new() }
//! let model = Model::load("model.safetensors")?;
//! let mut engine = Engine::for_pictures(&model, None, Options::default())?;
//! for (t_s, bytes) in camera() {
//!     if let Some(prediction) = engine.push_picture(t_s, &Pixels::bgr(&bytes, 1280, 720, 3840)?)? {
//!         let next = &prediction.leading;
//!         println!("{t_s:.2} s: {} {} ({:.0}%)", next.verb, next.noun, 100.0 * next.p);
//!     }
//! }
//! # Ok::<(), forelook_core::Error>(())
//! ```
//!
//! The items on this page are the API. The hidden modules and members serve the `forelook` crate,
//! and may change in any release.

#[doc(hidden)]
pub mod backbones;
#[doc(hidden)]
pub mod camera;
#[doc(hidden)]
pub mod compute;
#[doc(hidden)]
pub mod encoder;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod features;
#[doc(hidden)]
pub mod file;
#[doc(hidden)]
pub mod follower;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod picture;
#[doc(hidden)]
pub mod random;
#[doc(hidden)]
pub mod secrets;
#[doc(hidden)]
pub mod steps;
#[cfg(any(test, feature = "testing"))]
#[doc(hidden)]
pub mod testing;

#[doc(inline)]
pub use camera::Camera;
#[doc(inline)]
pub use compute::{Device, Precision};
#[doc(inline)]
pub use engine::{Action, Engine, Options, Prediction, Reason, State, Wait};
#[doc(inline)]
pub use error::{Error, ErrorKind, Result};
#[doc(inline)]
pub use model::{Model, WINDOW};
#[doc(inline)]
pub use picture::{Pixels, YuvColour};
