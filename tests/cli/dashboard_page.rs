//! Tests that the dashboard never misleads, in a real browser: when streams end, when the run or the
//! network stops, and on small screens.

use std::io::Write;

use serde_json::json;

use crate::relay::{CUT, OPEN, Relay};
use crate::running::Running;
use crate::sandbox::{DIM, Sandbox, model_file, npy, raw, values};
use crate::webdriver::{Browser, ENTER, SCREENS};

fn serve(sandbox: &Sandbox, arguments: &str) -> (Running, String, u16) {
    let mut run = Running::start(&mut sandbox.command(arguments));
    let url = run.logged("Dashboard: ");
    let port = url.trim_end_matches('/').rsplit(':').next().unwrap().parse().unwrap();
    (run, url, port)
}

fn feed(run: &mut Running, features: &[f32]) -> serde_json::Value {
    run.child.stdin.as_ref().unwrap().write_all(&raw(features)).unwrap();
    run.next("prediction")
}

#[test]
#[ignore = "needs Chromium"]
fn every_streams_state_is_in_view_and_all_else_is_of_the_chosen_one() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let (mut run, url, port) = serve(&sandbox, "run scene:1 - --model v --listen 0");
    browser.open(&url);
    browser.wait_for("$('#streams').textContent === '0: Ready1: Waiting' && $('#video').width > 0");
    browser.wait_for_text("#p50", "s");
    browser.click("#streams button:last-child");
    let is_blank = "$('#status').textContent === 'Waiting' && $('#video').width === 0 \
        && $('#p50').textContent === '–' && !$('#actions').textContent && !$('#stages').textContent";
    assert_eq!(browser.value(is_blank), true);
    browser.reload();
    browser.wait_for(&format!("{is_blank} && $('#stream').selectedIndex === 1"));

    browser.click("#streams button");
    let row = values(4 * 3 * 3);
    run.child.stdin.take().unwrap().write_all(&raw(&row)).unwrap();
    browser.wait_for("$('#streams').textContent === '0: Ready1: Ended'");
    browser.click("#streams button:last-child");
    browser.wait_for_text("#status", "Ended");

    drop(run);
    let (mut run, ..) = serve(&sandbox, &format!("run - --model m --listen {port}"));
    browser
        .wait_for(&format!("{is_blank} && location.hash === '#stream=0' && $('#overview').hidden"));
    browser.click("[data-fault=mask]");
    crate::running::eventually("the fault reaches the stream that is named", || {
        feed(&mut run, &values(DIM));
        run.seen.concat().contains("injecting mask")
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_stopped_run_or_a_silent_cut_shows_as_disconnected() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let (run, _, port) = serve(&sandbox, "run scene:1 --model v --listen 0");
    let relay = Relay::to(port);
    browser.open(&format!("http://127.0.0.1:{}/", relay.port));
    let is_ready = "$('#status').textContent === 'Ready' && !$('#clear').disabled";
    let is_away = "$('#status').textContent === 'Disconnected' && $$('main button').every((it) => it.disabled) \
        && getComputedStyle($('#actions')).opacity < 0.5";
    browser.wait_for(is_ready);
    run.signal("STOP");
    browser.wait_for(is_away);
    run.signal("CONT");
    browser.wait_for(is_ready);
    relay.limit(CUT);
    browser.wait_for(is_away);
    relay.limit(OPEN);
    browser.wait_for(is_ready);
}

#[test]
#[ignore = "needs Chromium"]
fn a_held_leader_is_said_to_be_held_until_a_reset_which_the_button_confirms() {
    let (sandbox, browser) = (Sandbox::with_task(), Browser::start());
    sandbox.run("train --data data --config fit --set lead_margin=100 --out held").result();
    let bytes = sandbox.read("data/features/v3.npy");
    let frames = npyz::NpyFile::new(&bytes[..]).unwrap().into_vec::<f32>().unwrap();
    let (mut run, url, _) = serve(&sandbox, "run - --model held --listen 0");
    browser.open(&url);
    let mut rows = frames.chunks(DIM);
    let is_held = |said: serde_json::Value| said["leading"] != said["actions"][0];
    assert!(rows.any(|row| is_held(feed(&mut run, row))));
    browser.wait_for_text("#held", "Held");
    browser.value("void (window.fetch = ((send) => (route, options) => send(route, options).finally(() => (window.hasPosted ||= options?.method === 'POST')))(fetch.bind(window)))");
    browser.click("#forget");
    browser.wait_for("window.hasPosted === true && $('#forget').textContent === 'Resetting…'");
    browser.value("new MutationObserver(() => (window.isConfirmed ||= $('#forget').textContent === 'Memory reset ✓')).observe($('#forget'), { childList: true })");
    assert!(!is_held(feed(&mut run, rows.next().unwrap())));
    browser.wait_for("window.isConfirmed === true && !$('#held').textContent");
    browser.wait_for_text("#forget", "Reset memory");
}

#[test]
#[ignore = "needs Chromium"]
fn long_names_and_long_latencies_are_readable_on_every_screen() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let nouns = ["the finely chopped red onions", "Donaudampfschifffahrtskapitänsmütze", "cup"];
    sandbox.write("m", model_file(DIM, json!({"verbs": ["sprinkle over", "cut"], "nouns": nouns})));
    sandbox.write("long.npy", npy(&values(4000 * DIM), DIM));
    let (_run, url, _) = serve(&sandbox, "run long.npy take.npy --model m --listen 0");
    browser.open(&url);
    // Each answer's latencies are made over ten seconds, which a test should not wait for.
    browser.value(r#"void (Response.prototype.json = async function () {
        return JSON.parse(await this.text(), (key, value) => (/^(latency_ms|p50|p99)$/.test(key) && value > 0 ? value + 123456 : value));
    })"#);
    browser.wait_for_text("#p99", "123 s");
    for (width, height) in SCREENS.into_iter().chain([(900, 520), (600, 400)]) {
        browser.resize(width, height);
        browser.assert_readable(".card, .name, #actions, #actions li, #figures div");
        let is_in_view = "$('#actions li').getBoundingClientRect().bottom < innerHeight";
        assert_eq!(browser.value(is_in_view), true, "{width}x{height}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_missing_wrong_or_old_token_is_named_and_can_be_typed() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let start = |port: &str, token| {
        let mut command = sandbox.command(&format!("run - --model m --listen {port}"));
        let mut run = Running::start(command.env("FORELOOK_TOKEN", token));
        (run.logged("Dashboard: ").replace("?token=YOUR-TOKEN", ""), run)
    };
    let (url, run) = start("0", "the-first-token");
    browser.open(&url);
    browser.wait_for_text("h1", "needs its token");
    let enter = |token: &str| {
        browser.click("input");
        browser.press(&format!("{token}{ENTER}"));
    };
    enter("another-token");
    browser.wait_for_text("h1", "That token is wrong");
    enter(" the-first-token ");
    browser.wait_for_text("#status", "Waiting");
    drop(run);
    let _again = start(url.trim_end_matches('/').rsplit(':').next().unwrap(), "the-second-token");
    browser.wait_for_text("h1", "out of date");
}
