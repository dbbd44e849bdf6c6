//! Tests of the dashboard's page in a real browser. They check what it shows of a run, and that its
//! controls change the run.

use serde_json::json;

use crate::running::Running;
use crate::sandbox::Sandbox;
use crate::webdriver::Browser;

/// The picture's brightness is read from a copy, since Chromium warns of repeated reads of the page's own canvas.
const BRIGHTNESS: &str = "((pen) => (pen.drawImage($('#video'), -100, -100), \
    pen.getImageData(0, 0, 1, 1).data[0]))(new OffscreenCanvas(1, 1).getContext('2d'))";

#[test]
#[ignore = "needs Chromium"]
fn the_page_shows_the_run_and_its_buttons_inject_faults() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let mut command = sandbox.command("run scene:1 --model v --listen 0");
    let mut run = Running::start(command.env("FORELOOK_TOKEN", "a-token-for-the-test"));
    browser.resize(1280, 720);
    browser.open(&run.logged("Dashboard: ").replace("YOUR-TOKEN", "a-token-for-the-test"));
    assert_eq!(browser.value("location.search"), "");

    browser.wait_for(
        "$$('#window img').filter((img) => !img.hidden && img.naturalWidth).length === 10",
    );
    browser
        .wait_for(&format!("{BRIGHTNESS} > 50 && $('#truth-next').textContent.includes(' in ')"));
    assert_eq!(
        browser.value("$$('#window li').every((cell) => /high|middling|low/.test(cell.className))"),
        true
    );
    assert_eq!(
        browser.value(
            "$$('#actions .chance').filter((cell) => /^\\d+%$/.test(cell.textContent)).length"
        ),
        5
    );
    assert_eq!(
        browser.value("$('#actions').textContent.includes('<script>') && !$('#actions script')"),
        true
    );
    assert_eq!(browser.value("/\\d m?s/.test($('#p99').textContent)"), true);

    let kinds = browser.value("$$('[data-fault]').map((button) => button.dataset.fault)");
    assert_eq!(kinds.as_array().unwrap().len(), 12);
    for kind in kinds.as_array().unwrap().iter().map(|kind| kind.as_str().unwrap()) {
        browser.click(&format!("[data-fault={kind}]"));
        assert_eq!(run.next("fault_started")["fault"], format!("{kind}:high"));
        browser.wait_for(&format!("$('[aria-pressed=true]')?.dataset.fault === '{kind}'"));
        if kind == "blackout" {
            browser.wait_for(&format!(
                "{BRIGHTNESS} < 5 && $('#injected').textContent.includes('Blackout')"
            ));
        }
    }
    browser.click("#severity option");
    assert_eq!(run.next("fault_started")["fault"], "blur:low");
    browser.click("#clear");
    run.next("fault_ended");

    let fits = |side| format!("document.documentElement.scroll{side} <= inner{side}");
    browser.wait_for(&format!("{} && {}", fits("Width"), fits("Height")));
    browser.resize(360, 740);
    browser.wait_for(&format!("innerWidth === 360 && {}", fits("Width")));
    browser.click("[data-fault=occlusion]");
    assert_eq!(run.next("fault_started")["fault"], "occlusion:low");

    let are_all_ours = "performance.getEntriesByType('resource').every((entry) => entry.name.startsWith(location.origin))";
    assert_eq!((browser.value(are_all_ours), browser.console()), (json!(true), json!([])));
    drop(run);
    browser.wait_for("$('#status').textContent === 'Disconnected'");
}

#[test]
#[ignore = "needs Chromium"]
fn a_covered_lens_is_said_in_plain_words_and_dims_the_prediction() {
    const OPACITY: &str = "getComputedStyle($('#actions')).opacity";
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let mut run = Running::start(&mut sandbox.command("run scene:1 --model v --listen 0"));
    browser.open(&run.logged("Dashboard: "));
    let is_ready =
        format!("$('#status').textContent === 'Ready' && $('#doubt').hidden && {OPACITY} === '1'");
    browser.wait_for(&is_ready);
    browser.click("[data-fault=occlusion]");
    browser.wait_for(&format!(
        "$('#doubt').innerText === 'The lens is covered' && !$('#doubt').hidden && {OPACITY} < 0.5 \
         && $('#status').textContent === 'Unsure' && $('#window li:last-child').className === 'low'"
    ));
    browser.click("#clear");
    browser.wait_for(&is_ready);
}

#[test]
#[ignore = "needs Chromium"]
fn each_stream_has_its_own_view_and_features_have_no_camera_faults() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let mut run =
        Running::start(&mut sandbox.command("run take.npy - --model m --listen 0 --speed 50"));
    browser.open(&run.logged("Dashboard: "));
    browser.wait_for(
        "$('#status').textContent === 'Ended' && $('#curtain').textContent.includes('no video')",
    );
    browser.click("#stream option:last-child");
    browser.wait_for("$('#status').textContent === 'Waiting' && !$('[data-fault=mask]').disabled");
    assert_eq!(
        browser.value("$$('#camera-faults button').every((button) => button.disabled)"),
        true
    );
}

#[cfg(feature = "torch")]
#[test]
#[ignore = "needs Chromium"]
fn a_button_empties_the_memory() {
    use std::io::Write;

    use serde_json::Value;

    use crate::sandbox::{DIM, raw};

    const RUN: &str = "run - --model s --device cpu";
    const WINDOW: usize = 10;
    const STEPS_AFTER: usize = 20;
    /// Keeps the status of the page's POST, so that the test knows when the server has had it.
    const WATCH_POSTS: &str = "void (window.fetch = ((send) => async (route, options) => {
        const response = await send(route, options);
        if (options?.method === 'POST') window.postStatus = response.status;
        return response;
    })(window.fetch.bind(window)))";

    let (sandbox, browser) = (crate::memory::trained(), Browser::start());
    let video = sandbox.read("data/features/v5.npy");
    let frames = npyz::NpyFile::new(&video[..]).unwrap().into_vec::<f32>().unwrap();
    let (before, after) = (&frames[..28 * DIM], &frames[40 * DIM..][..STEPS_AFTER * DIM]);
    // These frames clear the window, so that only the memory can carry anything past them.
    let blank = vec![f32::NAN; WINDOW * DIM];

    let mut run = Running::start(&mut sandbox.command(&format!("{RUN} --listen 0")));
    let feed = |run: &mut Running, frames: &[f32], awaited: &str| {
        run.child.stdin.as_ref().unwrap().write_all(&raw(frames)).unwrap();
        run.next(awaited)
    };
    browser.open(&run.logged("Dashboard: "));
    for frame in before.chunks(DIM).chain(blank.chunks(DIM).skip(1)) {
        feed(&mut run, frame, "prediction");
    }
    feed(&mut run, &blank[..DIM], "empty_window");
    browser.wait_for("!$('#forget').hidden && $('#status').textContent === 'No signal'");
    browser.value(WATCH_POSTS);
    browser.click("#forget");
    browser.wait_for("window.postStatus === 204");
    let after_click: Vec<Value> = after
        .chunks(DIM)
        .map(|frame| feed(&mut run, frame, "prediction")["actions"].take())
        .collect();
    assert!(run.seen.concat().contains("memory_reset"));

    let without_click = |past: &[f32]| -> Vec<Value> {
        let predictions =
            sandbox.feed(RUN, &raw(&[past, &blank[..], after].concat())).predictions();
        let last = &predictions[predictions.len() - STEPS_AFTER..];
        last.iter().map(|prediction| prediction["actions"].clone()).collect()
    };
    let nothing = vec![f32::NAN; before.len()];
    assert_eq!(after_click, without_click(&nothing));
    assert_ne!(after_click, without_click(before));
}

#[cfg(feature = "torch")]
#[test]
#[ignore = "needs Chromium"]
fn the_page_shows_what_is_done_now_next_and_when_with_nothing_overlapping() {
    let ((sandbox, _), browser) = (crate::following::trained(), Browser::start());
    let mut run =
        Running::start(&mut sandbox.command("run data/features/v12.npy --model s --listen 0"));
    browser.resize(1280, 720);
    browser.open(&run.logged("Dashboard: "));
    let text = |id: &str| format!("$('#{id}').textContent");
    browser.wait_for(&format!(
        "{} === 'fill' && {}.startsWith('stir (')",
        text("done"),
        text("now")
    ));
    browser.wait_for(&format!(
        "$('#actions .name').textContent === 'heat' && {}.includes('pour')",
        text("then")
    ));
    assert_eq!(
        browser.value(&format!(r"/^in about \d+ s \(\d+ to \d+\)$/.test({})", text("wait"))),
        true
    );
    let fits = "$$('#forecast, #actions, #actions li').every((it) => it.scrollHeight <= it.clientHeight + 1)";
    assert_eq!(browser.value(fits), true);
}
