//! Progress bars on standard error.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::Level;

/// Hidden under `--quiet`, and where standard error is no terminal. It clears itself when dropped.
pub fn bar(template: &str) -> ProgressBar {
    let bar = if tracing::enabled!(Level::INFO) {
        ProgressBar::no_length()
    } else {
        ProgressBar::hidden()
    };
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
