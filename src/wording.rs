//! Writes numbers as messages show them. Counts get thousands separators, and their nouns get
//! plurals.

/// Writes `number` with thousands separators.
pub fn count(number: usize) -> indicatif::HumanCount {
    indicatif::HumanCount(number as u64)
}

/// Writes `number` and `noun`, which is in the plural unless there is one.
pub fn several(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_one_is_singular() {
        let texts = [0, 1, 1200].map(|number| super::several(number, "test clip"));
        assert_eq!(texts, ["0 test clips", "1 test clip", "1,200 test clips"]);
    }
}
