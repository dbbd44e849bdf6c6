//! These sinks write records for people to read. The live view redraws itself in place, and plain
//! lines are used where the output cannot be redrawn.

use std::io::Write;
use std::time::{Duration, Instant};

use console::{Term, measure_text_width, truncate_str};

use super::panel::{Panel, event_line, prediction_line, summary_lines};
use super::{Sink, emit};
use crate::Result;
use crate::pipeline::record::Record;

const REDRAW_INTERVAL: Duration = Duration::from_millis(50);
const CLEAR_TO_LINE_END: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

/// Draws below the prompt and leaves the terminal's modes alone, so there is nothing to restore
/// however the process ends.
pub struct LiveView {
    terminal: Term,
    panel: Panel,
    /// The width of each line on screen.
    drawn: Vec<usize>,
    drawn_at: Option<Instant>,
    is_stale: bool,
}

impl LiveView {
    pub fn on_stdout() -> Self {
        Self {
            terminal: Term::stdout(),
            panel: Panel::default(),
            drawn: Vec::new(),
            drawn_at: None,
            is_stale: false,
        }
    }

    fn draw(&mut self) -> Result<()> {
        let (rows, columns) = self.terminal.size();
        let (rows, columns) = (usize::from(rows).max(2), usize::from(columns).max(2));
        // Lines wrap afresh when the window narrows.
        let rows_drawn: usize =
            self.drawn.drain(..).map(|width| width.div_ceil(columns).max(1)).sum();
        let mut screen =
            if rows_drawn > 0 { format!("\r\x1b[{rows_drawn}A") } else { String::new() };
        for line in self.panel.lines(rows - 1, columns - 1) {
            let line = truncate_str(&line, columns - 1, "…");
            self.drawn.push(measure_text_width(&line));
            screen.extend([&line, CLEAR_TO_LINE_END, "\n"]);
        }
        (self.drawn_at, self.is_stale) = (Some(Instant::now()), false);
        emit(&mut self.terminal, &(screen + CLEAR_BELOW))
    }
}

impl Sink for LiveView {
    fn write(&mut self, record: &Record) -> Result<()> {
        self.panel.update(record);
        self.is_stale = true;
        if let Record::Summary(summary) = record {
            self.draw()?;
            return emit(&mut self.terminal, &format!("\n{}\n", summary_lines(summary)));
        }
        let is_due = self.drawn_at.is_none_or(|then| then.elapsed() >= REDRAW_INTERVAL);
        if is_due { self.draw() } else { Ok(()) }
    }

    fn idle(&mut self) -> Result<()> {
        if self.is_stale { self.draw() } else { Ok(()) }
    }
}

pub struct TextLines<W>(pub W);

impl<W: Write + Send> Sink for TextLines<W> {
    fn write(&mut self, record: &Record) -> Result<()> {
        let text = match record {
            Record::Prediction(prediction) => prediction_line(prediction),
            Record::Event(event) => event_line(event),
            Record::Summary(summary) => summary_lines(summary),
        };
        emit(&mut self.0, &(text + "\n"))
    }
}
