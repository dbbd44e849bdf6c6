//! Tests of the dashboard's routes, called as a program would call them. The small HTTP client here
//! is also used by other tests.

use std::io::Write;

use serde_json::Value;

use crate::running::{Running, eventually};
use crate::sandbox::{DIM, Sandbox, raw, values};

pub fn agent() -> ureq::Agent {
    let config =
        ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    config.build().new_agent()
}

/// Gives the response's status and body. With a `body`, the request is a POST of JSON.
pub fn request(url: &str, headers: &[(&str, &str)], body: Option<&str>) -> (u16, String) {
    let start =
        ureq::http::Request::builder().uri(url).method(if body.is_some() { "POST" } else { "GET" });
    let start = start.header("content-type", "application/json");
    let request =
        headers.iter().fold(start, |request, (name, value)| request.header(*name, *value));
    let mut response = agent().run(request.body(body.unwrap_or_default()).unwrap()).unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

fn feed(run: &mut Running) -> Value {
    run.child.stdin.as_ref().unwrap().write_all(&raw(&values(DIM))).unwrap();
    run.next("prediction")
}

#[test]
fn health_metrics_and_controls_follow_the_run() {
    let sandbox = Sandbox::new();
    let mut run = Running::start(&mut sandbox.command("run - --model m --listen 0 --quiet"));
    let url = run.logged("Dashboard: ");
    assert!(url.starts_with("http://127.0.0.1:"));
    let get = |route: &str| request(&format!("{url}{route}"), &[], None);
    let inject = |headers, body| request(&format!("{url}streams/0/fault"), headers, Some(body)).0;

    assert_eq!(get("health").0, 503);
    feed(&mut run);
    eventually("it is healthy", || get("health").0 == 200);
    eventually("the prediction is counted", || {
        get("metrics").1.contains("forelook_predictions_total{stream=\"0\"} 1\n")
    });
    assert!(
        get("metrics")
            .1
            .contains("forelook_dropped_frames_total{stream=\"0\",cause=\"slow_backbone\"} 0")
    );
    assert!(get("metrics").1.contains("forelook_latency_seconds_count 1"));

    assert_eq!(inject(&[("origin", "http://localhost:1")], r#"{"fault":"mask"}"#), 403);
    assert_eq!(
        [r#"{"fault":"blackout"}"#, r#"{"fault":"fog"}"#, "{"].map(|body| inject(&[], body)),
        [422, 422, 400]
    );
    assert_eq!(
        [get("streams/1/state").0, get("streams/1/picture").0, get("../Cargo.toml").0],
        [404; 3]
    );
    feed(&mut run);
    assert!(!run.seen.concat().contains("fault_started"));
    assert_eq!(inject(&[], r#"{"fault":"noise:low"}"#), 204);
    feed(&mut run);
    assert!(run.seen.concat().contains("injecting noise:low"));

    let port = url.trim_end_matches('/').rsplit(':').next().unwrap();
    sandbox
        .run(&format!("run take.npy --model m --listen {port} --record r.mcap"))
        .assert_refused(1, &["cannot listen"]);
    assert!(!sandbox.path("r.mcap").exists());
    drop(run.child.stdin.take());
    assert_eq!(run.exit_code(), Some(0));
}

#[cfg(feature = "video")]
#[test]
fn metrics_count_a_camera_fault_and_say_why_the_prediction_is_unsure() {
    let sandbox = Sandbox::new();
    let command = "run scene:1 --model v --listen 0 --corrupt blackout@1-";
    let mut run = Running::start(&mut sandbox.command(command));
    let url = run.logged("Dashboard: ") + "metrics";
    run.next("camera_fault_started");
    for line in [
        r#"forelook_camera_faults_total{stream="0",camera="dark"} 1"#,
        r#"forelook_camera_faults_total{stream="0",camera="glare"} 0"#,
        r#"forelook_camera_up{stream="0"} 0"#,
        r#"forelook_unsure{stream="0",reason="camera"} 1"#,
    ] {
        eventually(line, || request(&url, &[], None).1.contains(line));
    }
}

#[test]
fn a_token_guards_every_route_and_is_never_printed() {
    const TOKEN: &str = "correct-horse-battery";
    let sandbox = Sandbox::new();
    let mut run =
        Running::start(sandbox.command("run - --model m --listen 0").env("FORELOOK_TOKEN", TOKEN));
    let url = run.logged("Dashboard: ").replace("?token=YOUR-TOKEN", "");
    for route in ["", "app.js", "metrics", "streams/0/state", "nothing"] {
        let status = |headers| request(&format!("{url}{route}"), headers, None).0;
        let bearer = format!("Bearer {TOKEN}");
        assert_eq!(
            [status(&[]), status(&[("authorization", &bearer)])],
            [401, if route == "nothing" { 404 } else { 200 }]
        );
    }
    assert_eq!(request(&format!("{url}streams/0/fault"), &[], Some(r#"{"fault":"mask"}"#)).0, 401);
    assert!(!run.seen.concat().contains(TOKEN));
}
