//! A seeded run of random edits, discards, restores, undos and redos on the page of `forelook teach`.
//! After each, the page and `labels.csv` must agree with a plain model of what should be there.

use std::collections::{BTreeMap, BTreeSet};

use forelook_core::random::generator;
use rand::RngExt;
use serde_json::{Value, json};

use crate::editing_page::Page;
use crate::webdriver::{DELETE, DOWN, ENTER, ESCAPE, HOME, RIGHT, SHIFT};

const STEPS: usize = 60;
const VERBS: [&str; 4] = ["throw", "catch", "drop", "kick"];
const TAKES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Default, PartialEq)]
struct Folder {
    /// Each label lasts a second, and is found by its take and its start.
    labels: BTreeMap<(&'static str, usize), &'static str>,
    discarded: BTreeSet<&'static str>,
}

impl Folder {
    fn kept(&self) -> impl Iterator<Item = (&'static str, usize, &'static str)> {
        let all = self.labels.iter().map(|(&(take, start_s), &verb)| (take, start_s, verb));
        all.filter(|(take, ..)| !self.discarded.contains(take))
    }

    fn rows(&self) -> Vec<String> {
        self.kept().map(|(take, at, verb)| format!("{take},{at},{},{verb},ball", at + 1)).collect()
    }

    /// Gives each take's number of labels, the discarded takes, and the segments of the `open` one.
    fn page(&self, open: &Value) -> Value {
        let takes = TAKES.iter().filter(|take| !self.discarded.contains(*take));
        let counts =
            takes.map(|take| json!([take, self.kept().filter(|it| it.0 == *take).count()]));
        let own = self.kept().filter(|(take, ..)| open == take);
        let segments = own.map(|(_, at, verb)| format!("{verb} ball, {at}.00 to {}.00 s", at + 1));
        json!([open, counts.collect::<Vec<_>>(), self.discarded, segments.collect::<Vec<_>>()])
    }
}

const SHOWN: &str = r"[
    $('#takes [aria-current] .open')?.title ?? null,
    $$('#takes .open').map((it) => [it.title, Number(/(\d+) label/.exec(it.textContent)?.[1] ?? 0)]),
    $$('#discarded .take-name').map((it) => it.textContent),
    $$('.segment').map((it) => it.title),
]";

/// Marks, renames or deletes the label of `take` at `start_s`, with the keyboard.
fn edit(
    page: &Page,
    folder: &mut Folder,
    (take, start_s): (&'static str, usize),
    verb: &'static str,
) {
    let browser = &page.browser;
    page.open_take(take);
    browser.press(&format!("{ESCAPE}{HOME}"));
    (0..start_s).for_each(|_| browser.chord(SHIFT, RIGHT));
    let name = format!("{ENTER}{verb}{ENTER}ball{ENTER}");
    match folder.labels.insert((take, start_s), verb) {
        None => {
            browser.press("i");
            browser.chord(SHIFT, RIGHT);
            browser.press(&format!("o{name}"));
        }
        Some(before) if before == verb => {
            folder.labels.remove(&(take, start_s));
            browser.press(&format!("{DOWN}{DELETE}"));
        }
        Some(_) => browser.press(&format!("{DOWN}{name}")),
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_the_file_and_a_model_agree_after_every_random_step() {
    let seed = std::env::var("FORELOOK_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (page, mut random) = (Page::with_labels("", "browser:"), generator(seed, "undoing"));
    let browser = &page.browser;
    let (mut folder, mut done, mut undone) = (Folder::default(), Vec::new(), Vec::new());
    let (mut kinds, mut steps) = (BTreeSet::new(), 0);
    while steps < STEPS {
        let (take, start_s) = (TAKES[random.random_range(0..3)], random.random_range(1..3));
        let [verb, other] = [(); 2].map(|()| VERBS[random.random_range(0..VERBS.len())]);
        let (before, is_discarded) = (folder.clone(), folder.discarded.contains(take));
        let kind = match random.random_range(0..10) {
            0..4 if !is_discarded => {
                edit(&page, &mut folder, (take, start_s), verb);
                "edit"
            }
            4 if verb != other && folder.kept().any(|label| label.2 == verb) => {
                page.rename(&format!("{verb} ball"), [other, "ball"]);
                folder.labels.values_mut().filter(|own| **own == verb).for_each(|own| *own = other);
                "rename"
            }
            0..2 | 5 => {
                let kind = if is_discarded { "Restore" } else { "Discard" };
                browser.value(&format!("$(`[aria-label='{kind} {take}']`).click()"));
                folder.discarded = &folder.discarded ^ &BTreeSet::from([take]);
                kind
            }
            6 | 7 if !done.is_empty() => {
                browser.click("#undo");
                undone.push(std::mem::replace(&mut folder, done.pop().unwrap()));
                "undo"
            }
            8 | 9 if !undone.is_empty() => {
                browser.click("#redo");
                done.push(std::mem::replace(&mut folder, undone.pop().unwrap()));
                "redo"
            }
            _ => continue,
        };
        if !["undo", "redo"].contains(&kind) {
            done.push(before);
            undone.clear();
        }
        steps += 1;
        kinds.insert(kind);
        let buttons = json!([done.is_empty(), undone.is_empty()]);
        browser.eventually(&format!("step {steps}, {kind}, leads to {:?}", folder.rows()), || {
            let shown = browser.value(SHOWN);
            shown == folder.page(&shown[0])
                && page.rows() == folder.rows()
                && browser.value("[$('#undo').disabled, $('#redo').disabled]") == buttons
        });
    }
    assert_eq!(kinds.len(), 6, "{kinds:?}");
    browser.assert_no_script_error();
}
