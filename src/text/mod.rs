//! Reads text as editors and spreadsheets save it, in any common encoding. It also makes text safe
//! to print on a terminal. Its submodules read and edit tables, and read TOML settings.

pub mod settings;
pub mod sheet;
pub mod table;

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use forelook_core::file::whole;

use crate::{Error, Result};

pub const MAX_BYTES: u64 = 256 << 20;

/// Reads UTF-8, UTF-16 or Windows-1252 text, with every line ending turned into `\n`.
pub fn read(path: &Path) -> Result<String> {
    read_within(path, MAX_BYTES)
}

pub fn read_within(path: &Path, max_bytes: u64) -> Result<String> {
    let text = whole::read(path, max_bytes).and_then(|bytes| decode(&bytes));
    text.map_err(|error| error.in_file(path))
}

pub fn decode(bytes: &[u8]) -> Result<String> {
    // A byte order mark overrides the guess.
    let (text, encoding, damaged) = guess_encoding(bytes).decode(bytes);
    if text.contains('\0') {
        return Err(Error::new("it is not text", "Save it as plain text or CSV, in UTF-8"));
    }
    if damaged {
        let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        let cause = format!("it is not valid {}, unlike the rest of the file", encoding.name());
        return Err(Error::new(cause, "Retype that line and save as UTF-8").on_line(line as u64));
    }
    // A final Ctrl-Z is the end-of-file mark of old Windows tools.
    Ok(text
        .trim_end_matches('\u{1a}')
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [0, 1..=255, ..] => UTF_16BE,
        [1..=255, 0, ..] => UTF_16LE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        // Valid multi-byte sequences mean UTF-8 with damage, which must not be read as mojibake.
        _ if bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) => UTF_8,
        _ => WINDOWS_1252,
    }
}

/// Replaces control characters, so that a label or file name cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect()
}

/// Finds the candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_encoding_gives_the_same_text() {
        let text = "verb\r\nrâper\r";
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(order).collect()
        };
        let marked = format!("\u{feff}{text}");
        for bytes in [
            text.as_bytes().to_vec(),
            marked.as_bytes().to_vec(),
            WINDOWS_1252.encode(text).0.to_vec(),
            utf16(text, u16::to_le_bytes),
            utf16(text, u16::to_be_bytes),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes).unwrap(), "verb\nrâper\n");
        }
    }

    #[test]
    fn mixed_encodings_and_workbooks_are_refused() {
        let mixed = ["râper\n".as_bytes(), b"r\xe2per\n"].concat();
        assert!(decode(&mixed).unwrap_err().to_string().starts_with("line 2: "));
        assert!(decode(b"PK\x03\x04\x14\0\0\0").unwrap_err().to_string().contains("not text"));
    }
}
