//! Tests of `browser:` with no browser. They call the routes as the camera's page does, and check
//! the limits, the events, the counts and HTTPS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{self, ClientConfig, ClientConnection, RootCertStore};

use crate::dashboard::{agent, request};
use crate::running::{Running, eventually};
use crate::sandbox::Sandbox;

struct Page {
    url: String,
    name: &'static str,
    taken_in: u64,
}

impl Page {
    fn new(url: &str, name: &'static str) -> Self {
        Self { url: url.to_owned(), name, taken_in: 0 }
    }

    fn post(&self, route: &str, query: &str, body: &[u8]) -> (u16, String) {
        let url = format!("{}{route}?page={}{query}", self.url, self.name);
        let mut response = agent().post(url).header("expect", "100-continue").send(body).unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    fn clock_ms(&self) -> f64 {
        let (status, answer) = self.post("claim", "", &[]);
        assert_eq!(status, 200, "{answer}");
        serde_json::from_str::<Value>(&answer).unwrap()["clock_ms"].as_f64().unwrap()
    }

    fn try_send(&self, age_ms: f64, jpeg: &[u8]) -> (u16, String) {
        self.post("frame", &format!("&taken_ms={}", self.clock_ms() - age_ms), jpeg)
    }

    fn send(&mut self, age_ms: f64) -> Value {
        std::thread::sleep(Duration::from_millis(60));
        let (status, answer) = self.try_send(age_ms, &jpeg(64, 36));
        assert_eq!(status, 200, "{answer}");
        let answer: Value = serde_json::from_str(&answer).unwrap();
        self.taken_in += u64::from(answer["is_taken"] == true);
        answer
    }
}

fn jpeg(width: u32, height: u32) -> Vec<u8> {
    // A picture that never changed would be called frozen.
    let shift = u32::from(rand::random::<u8>());
    let shade = |x, y| [((x * y + shift) % 200) as u8; 3].into();
    let picture = image::RgbImage::from_fn(width, height, shade);
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut bytes, image::ImageFormat::Jpeg).unwrap();
    bytes.into_inner()
}

/// Ends the run, checks that every frame was a step or was dropped, and gives the summary.
pub fn balanced_summary(run: &mut Running) -> Value {
    run.signal("INT");
    let summary = run.next("summary");
    let dropped =
        summary["dropped"].as_object().unwrap().values().map(|count| count.as_u64().unwrap());
    let used = summary["predictions"].as_u64().unwrap();
    assert_eq!(summary["frames"], used + dropped.sum::<u64>(), "{summary}");
    assert_eq!(run.exit_code(), Some(0));
    summary
}

#[test]
fn frames_give_predictions_whose_latency_counts_from_their_capture() {
    let sandbox = Sandbox::new();
    let mut run =
        Running::start(&mut sandbox.command("run browser: --model v --listen 0 --record r.mcap"));
    let mut page = Page::new(&run.logged("Camera: "), "a");
    assert_eq!(run.next("source_lost")["message"], "no video: no page has sent its camera yet");
    eventually("the wearer is told what is next", || page.send(300.0)["view"]["next"].is_string());
    assert!(run.next("prediction")["latency_ms"].as_f64().unwrap() >= 300.0);

    page.post("leave", "", &[]);
    run.next_where(|event| event["reason"].as_str().is_some_and(|it| it.contains("closed")));
    std::thread::sleep(Duration::from_millis(2100));
    assert_eq!(page.send(1500.0)["is_taken"], false);
    run.next_where(|event| event["reason"].as_str().is_some_and(|it| it.contains("a second late")));
    eventually("it is taken in again", || page.send(0.0)["is_taken"] == true);
    assert!(run.next("source_resumed")["after_s"].as_f64().unwrap() > 2.0);
    assert!(run.next("prediction")["t"].as_f64().unwrap() > 2.0);
    assert_eq!(run.next("source_lost")["reason"], "nothing came for 2 s");

    assert_eq!(balanced_summary(&mut run)["frames"], page.taken_in);
    let replay = sandbox.run("run r.mcap --model v --speed max");
    crate::sandbox::assert_agree(&replay.predictions(), &run.predictions_seen(), 0.0);
}

#[test]
fn teach_keeps_a_take_from_the_page_and_trains_on_it_in_every_build() {
    let sandbox = Sandbox::new();
    let teach = "teach browser: --data data --backbone thumbnail --listen 0";
    let flags = if cfg!(feature = "torch") { " --config fit" } else { "" };
    let mut run = Running::start(&mut sandbox.command(&format!("{teach}{flags}")));
    let mut page = Page::new(&run.logged("Camera: "), "a");
    let url = page.url.replace("camera/", "");
    let post = |route: &str, body: Value| {
        request(&format!("{url}{route}"), &[], Some(&body.to_string())).0 == 200
    };
    let recording = || {
        serde_json::from_str::<Value>(&request(&format!("{url}state"), &[], None).1).unwrap()
            ["recording"]
            .take()
    };
    for _ in 0..2 {
        eventually("a take starts", || page.send(0.0).is_object() && post("record", json!(true)));
        for (until_s, action) in [(1.5, "cut"), (2.5, "take"), (3.5, "cut")] {
            eventually("the take grows", || {
                page.send(0.0).is_object() && recording()["length_s"].as_f64() > Some(until_s)
            });
            let t_s = recording()["origin_s"].as_f64().unwrap() + until_s - 0.2;
            assert!(post("mark", json!({"t_s": t_s, "action": [action, "cup"]})));
        }
        assert!(post("record", json!(false)));
        eventually("the take is kept", || recording().is_null());
    }
    let take = if cfg!(feature = "video") { "take_01.webm" } else { "take_01" };
    eventually("a training starts", || post("train", json!(true)));
    eventually("there is a model", || sandbox.path("data/model.safetensors").exists());
    let played = format!("run data/videos/{take} --model data/model.safetensors --speed max");
    assert!(sandbox.run(&played).predictions().len() >= 14);
}

#[test]
fn each_camera_has_one_page_and_a_frame_past_a_limit_is_refused() {
    let sandbox = Sandbox::new();
    let mut run =
        Running::start(&mut sandbox.command("run browser: browser: --model v --listen 0"));
    let urls = [run.logged("Camera: "), run.logged("Camera: ")];
    let (mut first, second) = (Page::new(&urls[0], "a"), Page::new(&urls[0], "b"));
    eventually("a second page is kept out", || {
        first.post("claim", "&takes_over=true", &[]);
        second.post("claim", "", &[]) == (409, "Another page has the stream.".to_owned())
    });
    assert_eq!(second.post("claim", "&takes_over=true", &[]).0, 200);
    assert_eq!(first.post("frame", "&taken_ms=0", &jpeg(64, 36)).0, 409);
    eventually("a silent page loses the stream", || first.post("claim", "", &[]).0 == 200);

    let good = jpeg(64, 36);
    for (age_ms, body, status, part) in [
        (0.0, jpeg(1921, 16), 422, "1921x16, and each side must be from 16 to 1920"),
        (0.0, jpeg(64, 1), 422, "64x1"),
        (0.0, b"GIF89a".to_vec(), 422, "not a JPEG"),
        (0.0, vec![0; (1 << 20) + 1], 413, "at most 1048576 bytes"),
        (-1e6, good.clone(), 422, "time"),
        (f64::NAN, good.clone(), 422, "time"),
        (f64::INFINITY, good, 422, "time"),
    ] {
        let answer = first.try_send(age_ms, &body);
        assert!(answer.0 == status && answer.1.contains(part), "{answer:?}");
    }
    eventually("the rate is limited", || {
        first.post("frame", "&taken_ms=0", &[])
            == (429, "The limit is 30 frames a second.".to_owned())
    });
    std::thread::sleep(Duration::from_secs(1));
    for (stream, page) in [("0", &mut first), ("1", &mut Page::new(&urls[1], "b"))] {
        eventually("it goes on", || page.send(0.0)["view"]["next"].is_string());
        run.next_where(|record| record["type"] == "prediction" && record["stream"] == stream);
    }
}

#[test]
fn a_page_that_never_comes_fails_the_run_only_if_asked() {
    let finished = Sandbox::new().run("run browser: --model v --listen 0 --reconnect-for 0.3");
    finished.assert_refused(1, &["browser camera", "no page has sent its camera yet"]);
}

/// Trusts only the certificate in `pem`, and gives the whole response.
fn get_securely(url: &str, pem: &[u8]) -> String {
    let url = url::Url::parse(url).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(pem).unwrap()).unwrap();
    let config =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
    let client = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    let socket = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    let (mut stream, mut response) = (rustls::StreamOwned::new(client, socket), String::new());
    let path = &url[url::Position::BeforePath..];
    write!(stream, "GET {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn https_serves_both_pages_with_the_certificate_that_was_made_or_given() {
    let (sandbox, token) = (Sandbox::new(), "a-token-for-the-test");
    let start = |flags: &str| {
        let mut command = sandbox.command(&format!("run browser: --model v --listen 0 {flags}"));
        let mut run = Running::start(command.env("FORELOOK_TOKEN", token));
        ([run.logged("Dashboard: "), run.logged("Camera: ")], run)
    };
    let ([dashboard, camera], run) = start("--https");
    assert!(run.seen.concat().contains("The browser will warn"));
    let pem = sandbox.read("cache/forelook/certificates/127.0.0.1.pem");
    assert!(camera.starts_with("https://127.0.0.1:") && !run.seen.concat().contains(token));
    for (url, path) in [(&dashboard, "/"), (&camera, "/camera/")] {
        assert!(get_securely(url, &pem).starts_with("HTTP/1.1 401"));
        let response = get_securely(&url.replace("YOUR-TOKEN", token), &pem);
        assert!(
            response.contains(&format!("location: {path}\r\n")) && response.contains("Secure"),
            "{response}"
        );
    }
    let plain = agent().get(camera.replace("https", "http")).call().unwrap();
    assert_eq!(plain.headers()["location"], camera);
    assert_eq!(
        request(&dashboard.replace("https", "http").replace('?', "health?"), &[], None).0,
        307
    );

    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    sandbox.write("own.crt", own.cert.pem());
    sandbox.write("own.key", own.signing_key.serialize_pem());
    let ([_, camera], _run) = start("--certificate own.crt --key own.key");
    assert!(get_securely(&camera, own.cert.pem().as_bytes()).starts_with("HTTP/1.1 401"));
    let keyless = sandbox.run("run browser: --model v --listen 0 --certificate own.crt");
    keyless.assert_refused(1, &["own.crt", "no private key", "--key"]);
}

#[test]
fn a_slip_in_the_name_is_told_the_right_one() {
    let sandbox = Sandbox::new();
    for slip in ["browser", "Browser:", "browser:back", "phone"] {
        sandbox.run(&format!("run {slip} --model v")).assert_refused(1, &["write `browser:`"]);
    }
}
