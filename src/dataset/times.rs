//! Parses times as people write them: `83.5`, `83,5`, `1,083.5`, `1:23.5` or `00:01:23.5`. A time
//! that could be read in two ways is refused, unless the rest of its file settles the doubt.

use crate::{Error, Result};

/// Holds the decimal mark that a file's cells show, which settles how to read `1,234` and `1.234`.
#[derive(Clone, Copy)]
pub struct TimeFormat {
    decimal_mark: Option<char>,
}

impl TimeFormat {
    pub fn infer<'a>(cells: impl Iterator<Item = &'a str> + Clone, delimiter: u8) -> Self {
        let proves = |mark| cells.clone().any(|cell| evident_mark(bare(cell)) == Some(mark));
        let has = |mark| cells.clone().any(|cell| cell.contains(mark));
        let decimal_mark = match (proves('.'), proves(',')) {
            (true, false) => Some('.'),
            (false, true) => Some(','),
            (false, false) if !has(',') => Some('.'),
            // Spreadsheets use semicolons exactly where the comma is the decimal mark.
            (false, false) if !has('.') && delimiter == b';' => Some(','),
            _ => None,
        };
        Self { decimal_mark }
    }

    /// Writes two decimals or four, which can never be taken for thousands.
    pub fn write(self, seconds: f64) -> String {
        let long = format!("{seconds:.4}");
        long.strip_suffix("00")
            .unwrap_or(&long)
            .replace('.', &self.decimal_mark.unwrap_or('.').to_string())
    }

    pub fn seconds(self, cell: &str) -> Result<f64> {
        let time = bare(cell);
        let Some(mark) = evident_mark(time).or(self.decimal_mark).or(is_whole(time).then_some('.'))
        else {
            return Err(Error::new(
                format!("`{cell}` could have a decimal mark or a thousands separator"),
                "Use one decimal mark throughout, and no thousands separators",
            ));
        };
        let seconds = match *time.split(':').collect::<Vec<_>>() {
            [seconds] => number(seconds, mark),
            [minutes, seconds] => clock("0", minutes, seconds, mark),
            [hours, minutes, seconds] => clock(hours, minutes, seconds, mark),
            _ => None,
        };
        seconds.filter(|seconds| seconds.is_finite() && *seconds >= 0.0).ok_or_else(|| {
            let remedy = "Give seconds from the video's start, as 83.5 or 1:23.5";
            Error::new(format!("`{cell}` is not a time"), remedy)
        })
    }
}

/// Removes a unit, and the apostrophe that marks a cell as text.
fn bare(cell: &str) -> &str {
    cell.strip_suffix('s').unwrap_or(cell).trim_start_matches('\'').trim_end()
}

fn is_whole(time: &str) -> bool {
    !time.contains(['.', ','])
}

/// Gives the decimal mark, if this time alone leaves no doubt of it.
fn evident_mark(time: &str) -> Option<char> {
    let last = time.chars().rfind(|c| matches!(c, '.' | ','))?;
    if !is_grouped(time, last) {
        return Some(last);
    }
    (time.matches(last).count() > 1).then_some(other_mark(last))
}

fn other_mark(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

/// Says whether `digits` is a whole number in groups of three.
fn is_grouped(digits: &str, separator: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    digits.split_once(separator).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.split(separator).all(|group| group.len() == 3 && is_digits(group))
    })
}

fn number(text: &str, mark: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(mark).map_or((text, None), |(a, b)| (a, Some(b)));
    let separators = [other_mark(mark), ' ', '\'', '\u{2019}'];
    let whole = match separators.into_iter().find(|&separator| is_grouped(whole, separator)) {
        Some(separator) => whole.replace(separator, ""),
        None => whole.to_owned(),
    };
    fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}")).parse().ok()
}

fn clock(hours: &str, minutes: &str, seconds: &str, mark: char) -> Option<f64> {
    let whole_minutes =
        60 * u64::from(hours.parse::<u32>().ok()?) + u64::from(minutes.parse::<u32>().ok()?);
    let (whole, fraction) = seconds.split_once(mark).unwrap_or((seconds, "0"));
    let whole = whole.parse::<u64>().ok().filter(|whole| *whole < 60)?;
    // The time is parsed as one decimal, so that it is the very number that plain seconds would
    // give.
    format!("{}.{fraction}", 60 * whole_minutes + whole).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str], delimiter: u8) -> Result<Vec<f64>> {
        let format = TimeFormat::infer(cells.iter().copied(), delimiter);
        cells.iter().map(|cell| format.seconds(cell)).collect()
    }

    #[test]
    fn each_spelling_gives_the_same_seconds() {
        for (cells, delimiter) in [
            (["4.014", "1083.5", "2000"], b','),
            (["4,014", "1083,5", "2000"], b';'),
            (["4,014", "1083,5", "2000"], b'\t'),
            (["4.014", "1,083.5", "2,000"], b','),
            (["4,014", "1.083,5", "2.000"], b';'),
            (["4,014", "1 083,5", "2 000"], b';'),
            (["0:04.014", "18:03.5", "00:33:20"], b','),
            (["0:04,014", "0:18:03,5", "33:20"], b';'),
            (["4.014 s", "1.0835E+03", "2000s"], b','),
        ] {
            assert_eq!(read(&cells, delimiter).unwrap(), [4.014, 1083.5, 2000.0], "{cells:?}");
        }
        assert_eq!(read(&["4,014", "54,331"], b';').unwrap(), [4.014, 54.331]);
    }

    #[test]
    fn what_is_ambiguous_or_no_time_is_refused() {
        for cells in [&["1,234", "987"][..], &["1.234", "2,5", "2.5"]] {
            assert!(read(cells, b',').unwrap_err().to_string().contains("thousands separator"));
        }
        for cell in ["soon", "-1", "NaN", "inf", "1:75", "1:2:3:4", "1.2.3", "1:-2", "s"] {
            assert!(read(&[cell], b',').unwrap_err().to_string().contains("not a time"), "{cell}");
        }
    }
}
