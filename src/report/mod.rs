//! Provides the parts that reports are made of: tables, charts, and an HTML page that holds them.
//! It knows nothing of what is being reported.

pub mod svg;
pub mod table;

use self::table::html;

const STYLE: &str = include_str!("style.css");

/// Builds one HTML file that has no script and loads nothing. Only `sections` is taken as markup.
pub fn page<'a>(
    title: &str,
    facts: impl IntoIterator<Item = (&'a str, String)>,
    sections: &str,
) -> String {
    let fact = |(name, fact): (&str, String)| format!("<dt>{name}</dt><dd>{}</dd>\n", html(&fact));
    let (title, facts) = (html(title), facts.into_iter().map(fact).collect::<String>());
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>\n<dl>\n{facts}</dl>\n\
         {sections}</html>\n"
    )
}

/// Builds one section of a page. Only `body` is taken as markup.
pub fn section(title: &str, note: &str, body: &str) -> String {
    format!("<section>\n<h2>{}</h2>\n<p>{}</p>\n{body}</section>\n", html(title), html(note))
}
