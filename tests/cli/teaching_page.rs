//! Tests of the page of `forelook teach` in a real browser. One goes from no data to a live model,
//! and the other labels a take with the keyboard alone.

use serde_json::json;

use crate::media::ball;
use crate::running::eventually;
use crate::sandbox::Sandbox;
use crate::teaching::{QUICK, TeachServer};
use crate::webdriver::{Browser, CONTROL, DELETE, DOWN, ENTER, ESCAPE, LEFT, RIGHT, SHIFT};

/// Presses the hot key of whatever the page says that the scene shows, as a quick person would.
const MARKER: &str = "new MutationObserver(() => {
    const at = $$('#hotkeys li').findIndex((row) => $('#scene').textContent.endsWith(`${row.children[1].value} ${row.children[2].value}`));
    const key = at < 0 ? { key: ' ' } : { key: `${(at + 1) % 10}`, code: `Digit${(at + 1) % 10}` };
    if (window.isMarking && !$('#badge').hidden) document.body.dispatchEvent(new KeyboardEvent('keydown', { ...key, bubbles: true }));
}).observe($('#scene'), { childList: true })";

fn record(browser: &Browser, take: usize, is_marking: bool) {
    browser.value(&format!("window.isMarking = {is_marking}"));
    browser.press("r");
    for time in ["0:[1-5]", "0:[3-5]", "0:(4[5-9]|5)"] {
        browser.wait_for(&format!("/take_0{take} {time}/.test($('#badge').textContent)"));
    }
    browser.value("window.isMarking = false");
    browser.press("r");
    browser.wait_for("$('#record').textContent === 'Record'");
}

fn rows(sandbox: &Sandbox) -> Vec<String> {
    sandbox.text("data/labels.csv").lines().skip(1).map(str::to_owned).collect()
}

/// Measures the share of the scene's actions that the live model names a second before they start.
fn live_accuracy(server: &TeachServer) -> f64 {
    let mut said = std::collections::BTreeMap::new();
    for count in [5, 10, 15, 20] {
        eventually("the scene has moved on", || {
            let state = server.get("live/streams/0/state");
            let (next, t_s) = (&state["truth"]["next"], state["prediction"]["t"].as_f64());
            if let Some((start_s, _)) =
                next["start_s"].as_f64().zip(t_s).filter(|(start_s, t_s)| start_s - t_s >= 1.0)
            {
                let is_same = |part: &str| state["prediction"]["actions"][0][part] == next[part];
                said.insert((start_s * 1e3) as i64, is_same("verb") && is_same("noun"));
            }
            said.len() > count
        });
    }
    said.pop_last();
    said.values().filter(|is_right| **is_right).count() as f64 / said.len() as f64
}

#[test]
#[ignore = "needs Chromium"]
fn from_no_data_to_a_live_model_that_beats_guessing() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let server =
        TeachServer::start(&mut sandbox.command(&format!("teach scene:5 {QUICK} --speed 3")));
    browser.resize(1280, 720);
    browser.open(&server.url);
    browser.wait_for("$('#preview').width === 960");
    browser.wait_for("$$('#hotkeys input').every((input) => input.value)");
    browser.value(MARKER);
    (1..=4).for_each(|take| record(&browser, take, true));
    record(&browser, 5, false);

    browser.click("nav [href='#label']");
    browser.wait_for(
        "$('#takes [aria-current]')?.textContent.includes('take_05') && $('#frame').width === 960",
    );
    let marked = rows(&sandbox).len();
    browser.click("#suggest");
    browser.wait_for("!!$('.suggestion.selected') || !$('#notice').hidden");
    let found = browser.value("[$$('.suggestion').length, $('#notice').textContent]");
    assert!(found[0].as_u64() >= Some(5), "{found}");
    browser.press("a");
    browser.wait_for("$$('.was-suggested').length === 1");
    browser.click("#accept-all");
    browser.wait_for("$$('.suggestion').length === 0");
    assert!(marked >= 32 && rows(&sandbox)[marked..].iter().all(|row| row.ends_with(",accepted")));

    browser.click("nav [href='#train']");
    browser.wait_for("!$('#view-train').hidden");
    browser.click("#train");
    browser
        .wait_for("!$('#progress').hidden && $('#progress').value > 50 || !$('#verdict').hidden");
    browser.wait_for("!$('#verdict').hidden && !$('#to-live').hidden");
    assert_eq!(
        browser.value("$('#standing').className"),
        "good",
        "{}",
        server.library()["verdict"]
    );
    browser.click("#to-live");
    browser.wait_for("/\\w \\w/.test($('#dashboard').contentDocument?.querySelector('#actions .name')?.textContent)");
    // Each action comes once in ten.
    let accuracy = live_accuracy(&server);
    assert!(accuracy > 0.25, "{accuracy}");

    browser.click("nav [href='#capture']");
    browser.wait_for("!$('#view-capture').hidden");
    browser.press("r");
    browser.wait_for("$('#badge').textContent.includes('take_06')");
    browser.press("r");
    browser.wait_for("$('#record').textContent === 'Record' && $('#notice').hidden");
    assert_eq!(
        (server.get("state")["is_live"].take(), browser.console()),
        (json!(false), json!([]))
    );
    drop((browser, server));

    let short = "--set max_epochs=2 --set min_epochs=1 --threads 1";
    sandbox.run(&format!("train --data data --out own {short}")).result();
    assert!(
        sandbox.run("eval --data data --model own --no-camera-suite").result()["clips"].as_u64()
            >= Some(5)
    );
    sandbox
        .run(&format!("study --data data --out study --seeds 0 --no-camera-suite {short}"))
        .result();
    assert!(sandbox.text("study/report.html").contains("<svg"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_take_is_labelled_by_keyboard_alone_and_the_edits_outlive_the_process() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    sandbox.film("data/videos/a.mkv", &ball(8, (10, 1)));
    sandbox.write(
        "data/labels.csv",
        "video,start_s,end_s,verb,noun,note\nA.mkv,5,6,<b>,ball,keep me\n",
    );
    let start = || TeachServer::start(&mut sandbox.command(&format!("teach scene:1 {QUICK}")));
    let mut server = start();
    browser.resize(1280, 720);
    browser.open(&format!("{}#label", server.url));
    browser.wait_for(
        "$('.segment')?.textContent === '<b>ball' && $('#time').textContent === '0.00 / 8.0 s'",
    );
    let comes_to = |expected: &[&str]| {
        eventually(&format!("the rows are {expected:?}"), || rows(&sandbox) == expected)
    };

    browser.chord(SHIFT, RIGHT);
    browser.press(&format!(
        "{RIGHT}{RIGHT}{LEFT}i{RIGHT}{RIGHT}{RIGHT}o{ENTER}pick up{ENTER}mitt{ENTER}"
    ));
    let (given, typed) = ("A.mkv,5,6,<b>,ball,keep me", "a,1.10,1.40,pick up,mitt,");
    comes_to(&[given, typed]);
    browser.press(&format!("{DOWN}{LEFT}{LEFT}m"));
    let moved = "A.mkv,4.80,5.80,<b>,ball,keep me";
    comes_to(&[moved, typed]);
    browser.press(&DELETE.to_string());
    comes_to(&[typed]);
    browser.chord(CONTROL, 'z');
    comes_to(&[typed, moved]);
    browser.click("#hotkeys li:nth-child(2) input");
    browser.press(&format!("throw{ENTER}it{ENTER}{ESCAPE}{LEFT}{LEFT}i{RIGHT}2"));
    comes_to(&[typed, moved, "a,4.60,4.70,throw,it,"]);
    assert_eq!(browser.console(), json!([]));

    server.run.signal("INT");
    assert_eq!(server.run.exit_code(), Some(0));
    assert!(!server.run.seen.concat().contains("CRITICAL"), "{:?}", server.run.seen);
    browser.wait_for("$('#notice').textContent.includes('not answering')");
    let server = start();
    browser.open(&format!("{}#label", server.url));
    browser.wait_for("$$('.segment').length === 3");
    browser.press(&DOWN.to_string());
    browser.wait_for("$('#time').textContent.startsWith('1.10') && $('#under-way').textContent === 'pick up mitt'");
    browser.resize(360, 740);
    browser.wait_for("innerWidth === 360 && document.documentElement.scrollWidth <= 360");
}
