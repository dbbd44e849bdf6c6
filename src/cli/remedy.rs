//! The core's errors name no command-line flag, since a program that embeds the core has none.
//! They say which setting would mend them, and this module completes the remedy with its flag.

use forelook_core::error::Setting;

use crate::Error;

/// Turns "Choose the CPU" into "Choose the CPU with --device". An error that names no setting is
/// returned as it is.
pub fn with_flag(error: Error) -> Error {
    let Some(setting) = error.setting() else { return error };
    let flag = match setting {
        Setting::Device => "--device",
        Setting::Encoder => "--encoder",
        Setting::Precision => "--precision",
        Setting::Backbone => "--backbone",
        Setting::FrameSize => "--frame-size",
    };
    let remedy = format!("{} with {flag}", error.remedy());
    error.with_remedy(remedy)
}
