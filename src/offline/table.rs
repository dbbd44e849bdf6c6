//! A table of results, stated once for the terminal, Markdown and HTML.

use console::measure_text_width;

use crate::files::text::printable;

/// The first row is the header. The first column is of names, and the others are of figures.
pub struct Table(pub Vec<Vec<String>>);

impl Table {
    pub fn new<T: ToString>(header: impl IntoIterator<Item = T>) -> Self {
        Self(vec![header.into_iter().map(|name| name.to_string()).collect()])
    }

    pub fn push(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        self.0.push([printable(name)].into_iter().chain(cells).collect());
    }

    pub fn to_text(&self) -> String {
        let width = |column: usize| self.0.iter().map(|row| measure_text_width(&row[column])).max();
        let pad = |(column, cell): (usize, &String)| {
            let gap = " ".repeat(width(column).unwrap_or(0) - measure_text_width(cell));
            if column == 0 { format!("{cell}{gap}") } else { format!("  {gap}{cell}") }
        };
        self.0
            .iter()
            .map(|row| row.iter().enumerate().map(pad).collect::<String>() + "\n")
            .collect()
    }

    pub fn to_markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("| {} |\n", Vec::from_iter(row.iter().map(|cell| markdown(cell))).join(" | "))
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

/// To one decimal, or a dash where there is none.
pub fn figure(value: impl Into<Option<f64>>) -> String {
    value.into().map_or("-".to_owned(), |value| format!("{value:.1}"))
}

pub fn span(interval: Option<[f64; 2]>) -> String {
    interval.map_or("-".to_owned(), |[low, high]| format!("{low:.1} to {high:.1}"))
}

/// `text` as text, in an element or an attribute.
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
