//! Commands write their results to standard output through this module. A person at a terminal gets
//! text, and a program gets JSON, unless `--format` says otherwise.

use std::io::{IsTerminal, stdout};

use serde::Serialize;

use crate::pipeline::sink::{JsonLines, LiveView, Sink, TextLines, emit};
use crate::text::printable;
use crate::{Error, Result};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Text on a terminal, JSON otherwise
    #[default]
    Auto,
    /// For people; `run` redraws in place on a terminal
    Text,
    /// One JSON object a line
    Json,
}

/// A row of text output is a label and its value.
pub type Row = (&'static str, String);

impl Format {
    pub fn sink(self) -> Box<dyn Sink> {
        let can_redraw =
            stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        match (self.is_text(), can_redraw) {
            (false, _) => Box::new(JsonLines(stdout())),
            (true, false) => Box::new(TextLines(stdout())),
            (true, true) => Box::new(LiveView::on_stdout()),
        }
    }

    /// Prints `result` as JSON, or `rows` as text.
    pub fn print(self, result: &impl Serialize, rows: &[Row]) -> Result<()> {
        self.print_text(result, || aligned(rows))
    }

    pub fn print_text(self, result: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let text = if self.is_text() {
            text()
        } else {
            serde_json::to_string(result).map_err(Error::bug)? + "\n"
        };
        emit(&mut stdout(), &text)
    }

    fn is_text(self) -> bool {
        self == Self::Text || (self == Self::Auto && stdout().is_terminal())
    }
}

pub fn aligned(rows: &[Row]) -> String {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    rows.iter().map(|(label, value)| format!("{label:width$}  {}\n", printable(value))).collect()
}
