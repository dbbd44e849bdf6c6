//! The dashboard's page, in a real browser.

use serde_json::json;

use crate::running::Running;
use crate::sandbox::Sandbox;
use crate::webdriver::Browser;

/// Read from a copy, since Chromium warns of repeated reads of the page's own canvas.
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

    browser
        .wait_for("$$('#window img').filter((it) => !it.hidden && it.naturalWidth).length === 10");
    browser
        .wait_for(&format!("{BRIGHTNESS} > 50 && $('#truth-next').textContent.includes(' in ')"));
    assert_eq!(
        browser.value("$$('#window li').every((it) => /high|middling|low/.test(it.className))"),
        true
    );
    assert_eq!(
        browser
            .value("$$('#actions .chance').filter((it) => /^\\d+%$/.test(it.textContent)).length"),
        5
    );
    assert_eq!(
        browser.value("$('#actions').textContent.includes('<script>') && !$('#actions script')"),
        true
    );
    assert_eq!(browser.value("/\\d ms/.test($('#p99').textContent)"), true);

    let kinds = browser.value("$$('[data-fault]').map((it) => it.dataset.fault)");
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

    let are_all_ours = "performance.getEntriesByType('resource').every((it) => it.name.startsWith(location.origin))";
    assert_eq!((browser.value(are_all_ours), browser.console()), (json!(true), json!([])));
    drop(run);
    browser.wait_for("$('#status').textContent === 'Disconnected'");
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
    assert_eq!(browser.value("$$('#camera-faults button').every((it) => it.disabled)"), true);
}

#[cfg(feature = "torch")]
#[test]
#[ignore = "needs Chromium"]
fn a_button_empties_the_memory() {
    let (sandbox, browser) = (crate::memory::trained(), Browser::start());
    let mut run =
        Running::start(&mut sandbox.command("run data/features/v5.npy --model s --listen 0"));
    browser.open(&run.logged("Dashboard: "));
    browser.wait_for("!$('#forget').hidden && $('#actions .name').textContent !== ''");
    browser.click("#forget");
    run.next("memory_reset");
}
