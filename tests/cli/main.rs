//! The `forelook` binary, used as its users use it.
#![cfg(test)]

mod bad_input;
mod benchmarking;
#[cfg(feature = "torch")]
mod real_data;
mod sandbox;
#[cfg(unix)]
mod stopping;
mod streaming;
#[cfg(feature = "torch")]
mod training;
