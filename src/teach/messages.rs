//! Errors are written for the command line, and their remedies may name flags or keys of a recipe.
//! The page can change none of those, so it is given the cause alone.

use crate::Error;

/// The terminal gets the whole of any error that is cut short here.
pub fn for_page(error: &Error) -> String {
    let (whole, remedy) = (error.to_string(), error.remedy());
    let names_setting = error.setting().is_some()
        || remedy.split_whitespace().any(|word| word.starts_with("--") || word.starts_with('`'));
    match whole.rfind(remedy).filter(|_| names_setting) {
        Some(at) => format!("{}This page cannot mend that; the terminal says more.", &whole[..at]),
        None => whole,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remedy_is_kept_only_if_the_page_can_follow_it() {
        let shown = |remedy| for_page(&Error::new("it is too wide", remedy).at("take_01"));
        assert_eq!(shown("Discard it"), "take_01: it is too wide. Discard it.");
        for remedy in ["Give --fps N", "Lower `horizon_s`"] {
            let expected =
                "take_01: it is too wide. This page cannot mend that; the terminal says more.";
            assert_eq!(shown(remedy), expected);
        }
    }
}
