//! These tests run the `forelook` binary as its users do, each in a folder of its own. A module is
//! left out of any build that lacks the features it needs.
#![cfg(test)]

mod bad_input;
mod benchmarking;
#[cfg(feature = "video")]
mod browser;
#[cfg(unix)]
mod browser_source;
mod camera;
#[cfg(unix)]
mod camera_page;
mod compatibility;
mod dashboard;
#[cfg(all(unix, feature = "video"))]
mod dashboard_page;
#[cfg(all(feature = "torch", feature = "video"))]
mod demo;
#[cfg(all(unix, feature = "torch", feature = "video"))]
mod editing_page;
mod evaluation;
#[cfg(feature = "video")]
mod extraction;
mod fitting;
#[cfg(feature = "torch")]
mod following;
mod importing;
mod library;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
#[cfg(feature = "video")]
mod media;
#[cfg(feature = "torch")]
mod memory;
#[cfg(feature = "video")]
mod network;
mod own_method;
#[cfg(feature = "video")]
mod player;
#[cfg(feature = "torch")]
mod real_data;
mod real_files;
#[cfg(unix)]
mod recording;
#[cfg(unix)]
mod relay;
#[cfg(all(unix, feature = "torch"))]
mod resuming;
mod review;
#[cfg(all(unix, feature = "video"))]
mod review_page;
#[cfg(all(unix, feature = "video"))]
mod rtmp;
mod running;
mod sandbox;
#[cfg(feature = "video")]
mod secrets;
#[cfg(target_os = "linux")]
mod setting_up;
mod stills;
#[cfg(unix)]
mod stopping;
mod streaming;
#[cfg(feature = "torch")]
mod study;
#[cfg(all(unix, feature = "torch", feature = "video"))]
mod teaching;
#[cfg(all(unix, feature = "torch", feature = "video"))]
mod teaching_page;
#[cfg(feature = "torch")]
mod training;
#[cfg(all(unix, feature = "torch", feature = "video"))]
mod undoing_page;
#[cfg(feature = "video")]
mod unusual_video;
#[cfg(feature = "video")]
mod video;
#[cfg(feature = "video")]
mod viewers;
mod webdriver;
