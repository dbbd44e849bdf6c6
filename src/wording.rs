//! Numbers as a message says them.

/// With thousands separators.
pub fn count(number: usize) -> indicatif::HumanCount {
    indicatif::HumanCount(number as u64)
}

/// `number` of `noun`, in the plural unless it is one.
pub fn several(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_one_is_singular() {
        let said = [0, 1, 1200].map(|number| super::several(number, "test clip"));
        assert_eq!(said, ["0 test clips", "1 test clip", "1,200 test clips"]);
    }
}
