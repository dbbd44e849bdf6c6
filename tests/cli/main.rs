//! The `forelook` binary, used as its users use it.
#![cfg(test)]

mod bad_input;
mod benchmarking;
#[cfg(feature = "video")]
mod browser;
mod dashboard;
#[cfg(all(feature = "torch", feature = "video"))]
mod demo;
mod evaluation;
#[cfg(feature = "video")]
mod extraction;
#[cfg(feature = "video")]
mod media;
#[cfg(feature = "video")]
mod network;
#[cfg(feature = "torch")]
mod real_data;
#[cfg(unix)]
mod recording;
mod running;
mod sandbox;
mod stills;
#[cfg(unix)]
mod stopping;
mod streaming;
#[cfg(feature = "torch")]
mod training;
#[cfg(feature = "video")]
mod video;
#[cfg(feature = "video")]
mod webdriver;
