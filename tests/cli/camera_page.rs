//! Tests of the camera's page in Chromium, whose fake camera plays a drawn video. They need neither
//! GStreamer nor libtorch, but for the one that records a take.

use serde_json::{Value, json};

use crate::browser_source::balanced_summary;
use crate::relay::{CUT, OPEN, Relay};
use crate::running::{Running, eventually};
use crate::sandbox::Sandbox;
use crate::webdriver::Browser;

const TOKEN: &str = "a-token-for-the-test";
const SIZE: (u32, u32) = (480, 270);
const FPS: u32 = 16;
const LENGTH_S: u32 = 12;
const IS_PREDICTING: &str = "$('#notice').hidden && $('#next').textContent !== ''";
const GRANTS_CAMERA: &str = "--use-fake-ui-for-media-stream";

/// A textured picture that pans, and is lit in another way every three seconds.
fn grey(frame: u32, x: u32, y: u32) -> u8 {
    let is_lit = [x < SIZE.0 / 2, y < SIZE.1 / 2, x >= SIZE.0 / 2, y >= SIZE.1 / 2];
    let x = x + 5 * frame;
    let patch = ((3 * x + y) / 101 * 7 + (3 * y + 9000 - x) / 89 * 13).pow(2) % 11;
    (30 + 8 * patch + 100 * u32::from(is_lit[(frame / (3 * FPS)) as usize])) as u8
}

/// Writes the video for the fake camera, and gives a browser that has it.
fn browser_with_camera(sandbox: &Sandbox, permission: &str) -> Browser {
    let (width, height) = SIZE;
    let mut video =
        format!("YUV4MPEG2 W{width} H{height} F{FPS}:1 Ip A1:1 C420jpeg\n").into_bytes();
    for frame in 0..LENGTH_S * FPS {
        let luma = |at| (16 + u32::from(grey(frame, at % width, at / width)) * 219 / 255) as u8;
        video.extend(b"FRAME\n");
        video.extend((0..width * height).map(luma));
        video.extend(vec![128; (width * height / 2) as usize]);
    }
    sandbox.write("camera.y4m", video);
    let file =
        format!("--use-file-for-fake-video-capture={}", sandbox.path("camera.y4m").display());
    Browser::with_flags(&[permission, "--use-fake-device-for-media-stream", &file])
}

/// Gives the command's process, and the address of its camera's page.
fn serve(sandbox: &Sandbox, arguments: &str) -> (Running, String) {
    let mut command = sandbox.command(&format!("{arguments} --https"));
    let mut run = Running::start(command.env("FORELOOK_TOKEN", TOKEN));
    let url = run.logged("Camera: ").replace("YOUR-TOKEN", TOKEN);
    (run, url)
}

fn port_of(url: &str) -> u16 {
    url::Url::parse(url).unwrap().port().unwrap()
}

fn next_whole_window(run: &mut Running) -> Value {
    run.next_where(|record| record["padded"] == json!(vec![false; 10]))
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_predicts_as_the_video_itself_does() {
    let sandbox = Sandbox::new();
    let browser = browser_with_camera(&sandbox, GRANTS_CAMERA);
    std::fs::create_dir(sandbox.path("stills")).unwrap();
    for step in 0..2 * 4 * LENGTH_S {
        let frame = step * FPS / 4 % (LENGTH_S * FPS);
        let picture = image::GrayImage::from_fn(SIZE.0, SIZE.1, |x, y| [grey(frame, x, y)].into());
        picture.save(sandbox.path(&format!("stills/{step}.bmp"))).unwrap();
    }
    let best = |prediction: &Value| prediction["actions"][0]["p"].as_f64().unwrap();
    let own = sandbox.run("run stills --fps 4 --model v --speed max").predictions();
    let own: Vec<_> = own[4 * LENGTH_S as usize..].iter().map(best).collect();
    let spread = own.iter().fold(0.0, |most: f64, p| most.max(*p))
        - own.iter().fold(1.0, |least: f64, p| least.min(*p));

    let (mut run, url) = serve(&sandbox, "run browser: --model v --listen 0");
    browser.open(&url);
    let seen: Vec<_> = own.iter().map(|_| next_whole_window(&mut run)).collect();
    // The fake camera starts a moment before the first frame is sent, and plays in a loop.
    let agreeing = |late_steps: usize| {
        let agrees = |prediction: &&Value| {
            let step = (4.0 * prediction["t"].as_f64().unwrap()).round() as usize + late_steps;
            (best(prediction) - own[step % own.len()]).abs() < spread / 8.0
        };
        seen.iter().filter(agrees).count()
    };
    let counts: Vec<_> = (0..own.len()).map(agreeing).collect();
    let (most, least) = (counts.iter().max().unwrap(), counts.iter().min().unwrap());
    assert!(
        4 * most > 3 * seen.len() && 2 * least < seen.len(),
        "{counts:?} {own:?} {:?}",
        seen.iter().map(best).collect::<Vec<_>>()
    );
    assert_eq!((browser.value("location.search"), browser.console()), (json!(""), json!([])));
}

#[test]
#[ignore = "needs Chromium"]
fn a_cut_a_slow_link_and_a_closed_page_are_reported_and_recovered_from() {
    let sandbox = Sandbox::new();
    let browser = browser_with_camera(&sandbox, GRANTS_CAMERA);
    let (mut run, url) = serve(&sandbox, "run browser: --model v --listen 0");
    let relay = Relay::to(port_of(&url));
    let url = url.replace(&format!(":{}", port_of(&url)), &format!(":{}", relay.port));
    browser.open(&url);
    next_whole_window(&mut run);

    relay.limit(CUT);
    run.next_where(|event| event["reason"] == "nothing came for 2 s");
    browser.wait_for("$('#status').textContent === 'Reconnecting' && $('#forecast').hidden");
    relay.limit(OPEN);
    run.next("source_resumed");
    next_whole_window(&mut run);

    relay.limit(20_000);
    browser.wait_for("$('#status').textContent.startsWith('Slow link')");
    run.next("gap");
    let slowed: Vec<_> = (0..12).map(|_| run.next("prediction")).collect();
    assert!(slowed.last().unwrap()["latency_ms"].as_f64().unwrap() > 100.0);
    relay.limit(OPEN);
    next_whole_window(&mut run);

    browser.open("about:blank");
    run.next_where(|event| event["reason"].as_str().is_some_and(|it| it.contains("closed")));
    browser.open(&url);
    run.next("source_resumed");
    next_whole_window(&mut run);
    // No frame that is over a second old is taken in, however long it was held up.
    let summary = balanced_summary(&mut run);
    assert!(summary["stages_ms"]["capture"].as_f64().unwrap() < 1000.0, "{summary}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_wearer_sees_and_hears_a_fault_and_the_page_outlasts_turns_tabs_and_runs() {
    let sandbox = Sandbox::new();
    let browser = browser_with_camera(&sandbox, GRANTS_CAMERA);
    let (mut run, url) = serve(&sandbox, "run browser: --model v --listen 0");
    browser.open(&url);
    browser.wait_for(IS_PREDICTING);
    assert_eq!(browser.value("$$('main script').length"), 0);
    for (width, height) in [(360, 640), (640, 360)] {
        browser.resize(width, height);
        browser.wait_for(&format!(
            "innerWidth === {width} && document.documentElement.scrollWidth <= innerWidth"
        ));
        browser.click("#choice option[value=user]");
        browser.click("#choice option[value=environment]");
        browser.wait_for(IS_PREDICTING);
    }
    browser.value("speechSynthesis.speak = ({text}) => window.spoken = text");
    browser.click("#speak");
    let inject = |fault| {
        let body = json!({"fault": fault}).to_string();
        browser.value(&format!(
            "fetch('../streams/0/fault', {{method: 'POST', headers: {{'content-type': 'application/json'}}, body: '{body}'}}).then(() => 0)"
        ))
    };
    inject(json!("blackout"));
    browser.wait_for("$('#doubt.fault')?.textContent === window.spoken && $('#forecast').hidden");
    inject(Value::Null);
    // A turned phone gives frames of another shape.
    browser
        .value("$('video').srcObject.getTracks()[0].applyConstraints({width: 150, height: 270})");
    browser.wait_for("$('video').videoWidth < $('video').videoHeight");
    let turned_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    run.next_where(|it| {
        it["type"] == "prediction" && it["wall_time_s"].as_f64() > Some(turned_at + 2.0)
    });

    let first = browser.open_tab(&url);
    browser.wait_for("$('#notice-text').textContent === 'Another page has the stream.'");
    browser.click("#notice-button");
    browser.wait_for(IS_PREDICTING);
    // A hidden tab goes on sending.
    browser.open_tab("about:blank");
    let hidden_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    run.next_where(|record| record["wall_time_s"].as_f64() > Some(hidden_at + 3.0));
    next_whole_window(&mut run);
    browser.show_tab(&first);
    browser.wait_for("$('#notice-text').textContent === 'Another page has the stream.'");

    drop(run);
    let (mut run, _) =
        serve(&sandbox, &format!("run browser: --model v --listen {}", port_of(&url)));
    next_whole_window(&mut run);
}

#[test]
#[ignore = "needs Chromium"]
fn a_refused_permission_is_said() {
    let sandbox = Sandbox::new();
    let browser = browser_with_camera(&sandbox, "--deny-permission-prompts");
    let mut run = Running::start(&mut sandbox.command("run browser: --model v --listen 0"));
    browser.open(&run.logged("Camera: "));
    eventually("it says so", || {
        browser
            .value("$('#notice').innerText")
            .as_str()
            .unwrap()
            .starts_with("Permission to use the camera was refused")
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_tab_that_draws_a_frame_or_two_a_second_still_counts_as_hidden() {
    let sandbox = Sandbox::new();
    let browser = browser_with_camera(&sandbox, "--deny-permission-prompts");
    let mut run = Running::start(&mut sandbox.command("run browser: --model v --listen 0"));
    browser.open(&run.logged("Camera: "));
    let is_hidden = |drawn_ms: [u32; 5], now_ms: u32| {
        browser.value(&format!(
            "import('./camera.js').then((it) => it.isHidden({drawn_ms:?}, {now_ms}))"
        ))
    };
    assert_eq!(is_hidden([0, 33, 66, 100, 133], 150), false);
    assert_eq!(is_hidden([0, 33, 66, 100, 133], 400), true);
    assert_eq!(is_hidden([0, 1000, 2000, 3000, 3033], 3050), true);
}

#[cfg(all(feature = "torch", feature = "video"))]
#[test]
#[ignore = "needs Chromium"]
fn teach_records_a_take_from_the_page() {
    let sandbox = Sandbox::new();
    let browser = browser_with_camera(&sandbox, GRANTS_CAMERA);
    let (_run, url) = serve(&sandbox, "teach browser: --data data --backbone thumbnail --listen 0");
    browser.open(&url.replace("camera/", ""));
    browser.wait_for("!$('#camera-link').hidden");
    browser.open(browser.value("$('#camera-link a').href").as_str().unwrap());
    browser.wait_for("$('#notice-text').textContent.includes('Teach page')");
    let camera = browser.open_tab(&url.replace("camera/", ""));
    browser.wait_for("$('#outage').hidden && $('#record').textContent === 'Record'");
    browser.click("#record");
    browser.wait_for("/0:0[3-9]/.test($('#badge').textContent)");
    let teach = browser.show_tab(&camera);
    browser.wait_for("!$('#recording').hidden");
    browser.show_tab(&teach);
    browser.click("#record");
    browser.wait_for("$('#record').textContent === 'Record'");
    let take = std::fs::read_dir(sandbox.path("data/videos"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .file_name();
    let played = sandbox.run(&format!("run data/videos/{} --model v --speed max", take.display()));
    assert!(played.predictions().len() >= 8);
}
