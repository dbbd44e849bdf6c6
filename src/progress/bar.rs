//! Draws progress bars on standard error. Log lines go through here too, so that they appear above
//! the bars.

use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::Level;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes to standard error. Any bar is taken down while a line is written, so that none is left
/// behind.
pub struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Makes a bar that clears itself when dropped. It is hidden under `--quiet`, and where standard
/// error is no terminal.
pub fn bar(template: &str) -> ProgressBar {
    let bar = if tracing::enabled!(Level::INFO) {
        BARS.add(ProgressBar::no_length())
    } else {
        ProgressBar::hidden()
    };
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
