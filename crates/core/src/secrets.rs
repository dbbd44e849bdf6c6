//! This keeps passwords out of messages, logs and recordings. It finds them in URLs and in named
//! settings, and puts stars in their place.

use std::sync::LazyLock;

use regex_lite::Regex;

/// Hides the passwords of URLs and launch strings, wherever they stand in `text`.
pub fn redact(text: &str) -> String {
    static SECRETS: LazyLock<[Option<Regex>; 2]> = LazyLock::new(|| {
        let in_url = r"(://[^\s/:]*:)\S+(@)";
        let named = r#"(?i)((?:pass(?:word|wd|phrase)?|pwd?|token|secret|signature)\s*=\s*)(?:"[^"]*"|'[^']*'|[^\s&]+)()"#;
        [in_url, named].map(|pattern| Regex::new(pattern).ok())
    });
    let hide = |text: String, secret: &Regex| secret.replace_all(&text, "${1}***${2}").into_owned();
    SECRETS.iter().flatten().fold(text.to_owned(), hide)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden_and_addresses_are_not() {
        for (text, expected) in [
            ("rtsp://ann:p@ss/w:rd@cam:554/a", "rtsp://ann:***@cam:554/a"),
            ("srt://cam:9?passphrase=hush&mode=caller", "srt://cam:9?passphrase=***&mode=caller"),
            ("rtspsrc user-pw=\"a b\" ! queue", "rtspsrc user-pw=*** ! queue"),
            ("http://cam:8080/video", "http://cam:8080/video"),
        ] {
            assert_eq!(redact(text), expected);
        }
    }
}
