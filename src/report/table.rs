//! Lays out a table of results. The table is built once, and can then be written for a terminal, as
//! Markdown or as HTML.

use console::{Alignment, Term, measure_text_width, pad_str};

use crate::text::printable;

/// The first row is the header. The first column holds names, and the others hold figures.
pub struct Table(pub Vec<Vec<String>>);

impl Table {
    pub fn new<T: ToString>(header: impl IntoIterator<Item = T>) -> Self {
        Self(vec![header.into_iter().map(|name| name.to_string()).collect()])
    }

    pub fn push(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        self.0.push([printable(name)].into_iter().chain(cells).collect());
    }

    /// Columns that a terminal has no room for go in another block below.
    pub fn to_text(&self) -> String {
        let terminal = Term::stdout();
        let max_width = terminal.size_checked().filter(|_| terminal.is_term());
        self.in_blocks(max_width.map_or(usize::MAX, |(_, columns)| columns.into()))
    }

    fn in_blocks(&self, max_width: usize) -> String {
        let widest =
            |column: usize| self.0.iter().map(|row| measure_text_width(&row[column])).max();
        let widths: Vec<_> = (0..self.0[0].len()).filter_map(widest).collect();
        let (mut blocks, mut used) = (Vec::<Vec<String>>::new(), usize::MAX);
        for (column, width) in widths.iter().enumerate().skip(1) {
            if used.saturating_add(2 + width) > max_width || blocks.is_empty() {
                let name =
                    |row: &Vec<String>| pad_str(&row[0], widths[0], Alignment::Left, None).into();
                blocks.push(self.0.iter().map(name).collect());
                used = widths[0];
            }
            for (line, row) in blocks.last_mut().into_iter().flatten().zip(&self.0) {
                *line += &pad_str(&row[column], 2 + width, Alignment::Right, None);
            }
            used += 2 + width;
        }
        blocks.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
    }

    pub fn to_markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!(
                "| {} |\n",
                row.iter().map(|cell| markdown(cell)).collect::<Vec<_>>().join(" | ")
            )
        };
        let rule = format!("|---|{}\n", "--:|".repeat(self.0[0].len() - 1));
        line(&self.0[0]) + &rule + &self.0[1..].iter().map(line).collect::<String>()
    }

    pub fn to_html(&self) -> String {
        let line = |(index, row): (usize, &Vec<String>)| {
            let cell = |(column, text): (usize, &String)| {
                let tag = if index == 0 || column == 0 { "th" } else { "td" };
                format!("<{tag}>{}</{tag}>", html(text))
            };
            format!("<tr>{}</tr>\n", row.iter().enumerate().map(cell).collect::<String>())
        };
        let rows: String = self.0.iter().enumerate().map(line).collect();
        format!("<div class=\"wide\"><table>\n{rows}</table></div>\n")
    }
}

/// Writes a value to one decimal, or a dash where there is none.
pub fn figure(value: impl Into<Option<f64>>) -> String {
    value.into().map_or("-".to_owned(), |value| format!("{value:.1}").replace("-0.0", "0.0"))
}

/// Writes a difference with its sign, unless it rounds to nothing.
pub fn signed(value: f64, decimals: usize) -> String {
    let size = format!("{:.decimals$}", value.abs());
    if size.trim_matches(['0', '.']).is_empty() { size } else { format!("{value:+.decimals$}") }
}

pub fn span(interval: Option<[f64; 2]>) -> String {
    interval.map_or("-".to_owned(), |[low, high]| format!("{} to {}", figure(low), figure(high)))
}

/// Escapes `text` for use in an HTML element or attribute.
pub fn html(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

pub fn markdown(text: &str) -> String {
    let escape = |c| "\\`*_[]<>|&$~".contains(c).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_that_rounds_to_nothing_has_no_sign() {
        assert_eq!(
            [-0.04, 0.04, -0.06, 10.0].map(|it| signed(it, 1)),
            ["0.0", "0.0", "-0.1", "+10.0"]
        );
    }

    #[test]
    fn a_table_too_wide_for_its_terminal_goes_on_below_with_its_names() {
        let mut table = Table::new(["", "a", "b", "c"]);
        table.push("é", [1.0, -0.01, 30.0].map(figure));
        assert_eq!(table.in_blocks(17), "     a    b     c\né  1.0  0.0  30.0\n");
        assert_eq!(table.in_blocks(16), "     a    b\né  1.0  0.0\n\n      c\né  30.0\n");
    }
}
