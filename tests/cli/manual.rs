//! These tests hold the manual to the product: its links lead somewhere, and the flags and tests that
//! it names exist. They also try the shell completions.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::sandbox::Sandbox;

fn root() -> &'static Path {
    env!("CARGO_MANIFEST_DIR").as_ref()
}

fn files_under(path: PathBuf, extension: &str) -> Vec<(PathBuf, String)> {
    match path.read_dir() {
        Ok(entries) => {
            entries.flat_map(|entry| files_under(entry.unwrap().path(), extension)).collect()
        }
        Err(_) if path.extension().is_some_and(|own| own == extension) => {
            vec![(path.clone(), fs::read_to_string(path).unwrap())]
        }
        Err(_) => Vec::new(),
    }
}

fn pages() -> Vec<(PathBuf, String)> {
    ["README.md", "docs"].iter().flat_map(|name| files_under(root().join(name), "md")).collect()
}

fn matches<'a, const GROUPS: usize>(pattern: &str, text: &'a str) -> Vec<[&'a str; GROUPS]> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.extract().1).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |[heading]: [&str; 1]| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (page, text) in pages() {
        for [file, section] in matches(r"\]\(([^):#]*)#?([^):]*)\)", &text) {
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let linked = fs::read_to_string(&target).unwrap_or_default();
            let mut anchors = matches(r"(?m)^#+ (.*)", &linked).into_iter().map(anchor);
            let is_there =
                target.exists() && (section.is_empty() || anchors.any(|anchor| anchor == section));
            assert!(is_there, "{}: {file}#{section}", page.display());
        }
    }
}

#[test]
fn every_flag_in_a_command_exists() {
    let (sandbox, all_pages) =
        (Sandbox::new(), pages().into_iter().map(|(_, text)| text).collect::<String>());
    let all_pages = all_pages.replace("\\\n", " ");
    for command in sandbox.commands() {
        let (flags, uses) = (
            sandbox.flags_of(&command),
            matches(&format!(r"forelook {command}\b([^`#|\n]*)"), &all_pages),
        );
        assert!(!uses.is_empty(), "no page shows `forelook {command}`");
        for [flag] in uses.into_iter().flat_map(|[line]| matches(r" (--[a-z0-9-]+)", line)) {
            assert!(flags.iter().any(|known| known == flag), "`{command}` has no {flag}");
        }
    }
}

#[test]
fn every_field_case_names_tests_that_exist() {
    let page = fs::read_to_string(root().join("docs/field-cases.md")).unwrap();
    let sources =
        ["crates", "src", "tests"].iter().flat_map(|name| files_under(root().join(name), "rs"));
    let code: String = sources.map(|(_, text)| text).collect();
    let rows = matches(r"(?m)^\| \d+ \|.*\|([^|]*)\|$", &page);
    assert!(!rows.is_empty());
    for [cell] in rows {
        let tests = matches(r"`(\w+)`", cell);
        assert!(!tests.is_empty(), "{cell}");
        tests.iter().for_each(|[test]| assert!(code.contains(&format!("fn {test}")), "{test}"));
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    let complete = "COMP_WORDS=(forelook run --rec); COMP_CWORD=2; _forelook forelook --rec run";
    let script = sandbox.run("completions bash").stdout + complete + "; echo ${COMPREPLY[@]}";
    sandbox.write("script", script);
    let output = std::process::Command::new("bash").arg(sandbox.path("script")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--reconnect-for --record\n");
}
