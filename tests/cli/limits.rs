//! These tests give the commands input that is past each stated limit. The refusal must be clear,
//! and must come within a cap on memory and CPU time.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::dashboard::request;
use crate::running::{Running, eventually};
use crate::sandbox::{Finished, Sandbox, model_file, npy};

/// These caps are far under what any input below asks for, and far over what a refusal needs.
const CAPS: &str = "ulimit -d 600000; ulimit -t 30";

#[track_caller]
fn assert_refused_within_caps(sandbox: &Sandbox, arguments: &str, parts: &[&str]) {
    let run = Finished::of(sandbox.limited(CAPS, arguments).spawn().unwrap());
    run.assert_refused(1, parts);
    assert!(run.stderr.len() < 3000, "{}", run.stderr);
}

/// Writes a long file that begins with `start`, and takes no more room on disk than that.
fn write_sparse(sandbox: &Sandbox, name: &str, start: &[u8], length_gb: u64) {
    sandbox.write(name, start);
    File::options().write(true).open(sandbox.path(name)).unwrap().set_len(length_gb << 30).unwrap();
}

fn npy_header(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
}

#[test]
fn features_too_wide() {
    let sandbox = Sandbox::new();
    sandbox.write("wide", model_file(65_537, json!({})));
    assert_refused_within_caps(&sandbox, "run take.npy --model wide", &["65537", "65536"]);

    write_sparse(&sandbox, "data/features/a.npy", &npy_header("4, 500000000"), 8);
    sandbox.write("data/dataset.toml", "fps = 4");
    sandbox.write("data/labels.csv", "video,start_s,end_s,verb,noun\na,0.5,0.6,cut,cup");
    assert_refused_within_caps(&sandbox, "inspect data", &["features: ", "500000000", "65536"]);
    assert_refused_within_caps(&sandbox, "run data/features/a.npy --model m", &["500000000"]);
}

#[test]
fn too_many_classes_or_too_large_a_model() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..50_000).map(|number| number.to_string()).collect();
    sandbox.write("many", model_file(8, json!({"verbs": names, "nouns": names})));
    assert_refused_within_caps(&sandbox, "inspect many", &["50000 verbs", "16777216"]);

    sandbox.write("deep.toml", "layers = 1000000");
    assert_refused_within_caps(&sandbox, "bench --config deep.toml", &["layers", "1 to 64"]);
    sandbox.write("vast.toml", "width = 16384");
    assert_refused_within_caps(&sandbox, "bench --config vast.toml", &["500000000"]);
}

#[test]
fn a_header_that_claims_gigabytes() {
    let sandbox = Sandbox::new();
    let claim = (3u64 << 30).to_le_bytes();
    write_sparse(&sandbox, "model", &[&claim[..], b"{"].concat(), 4);
    assert_refused_within_caps(&sandbox, "inspect model", &["header claims 3221225472"]);
    write_sparse(&sandbox, "a.npy", &[b"\x93NUMPY\x02\0", &claim[..4]].concat(), 4);
    assert_refused_within_caps(&sandbox, "run a.npy --model m", &["a.npy", "header is damaged"]);
    write_sparse(&sandbox, "r.mcap", &[&b"\x89MCAP0\r\n\x01"[..], &claim].concat(), 4);
    assert_refused_within_caps(&sandbox, "run r.mcap --model m", &["r.mcap", "damaged"]);
}

#[test]
fn a_file_too_large_for_its_kind() {
    let sandbox = Sandbox::with_task();
    write_sparse(&sandbox, "model", &sandbox.read("m"), 9);
    assert_refused_within_caps(&sandbox, "inspect model", &["model: ", "limit of 8192 MB"]);
    write_sparse(&sandbox, "p.toml", b"source = '0'", 1);
    assert_refused_within_caps(&sandbox, "run p.toml --model m", &["p.toml: ", "limit of 1 MB"]);

    let labels = sandbox.text("data/labels.csv");
    sandbox.write("data/labels.csv", format!("{labels}{}", ",".repeat(20_000_000)));
    assert_refused_within_caps(&sandbox, "inspect data", &["line 110", "128 KB"]);
    write_sparse(&sandbox, "data/labels.csv", labels.as_bytes(), 2);
    assert_refused_within_caps(&sandbox, "inspect data", &["labels.csv: ", "limit of 256 MB"]);
}

#[test]
fn nesting_without_end() {
    let (sandbox, nest) = (Sandbox::new(), "[".repeat(100_000));
    sandbox.write("p.toml", format!("source = {nest}"));
    assert_refused_within_caps(&sandbox, "run p.toml --model m", &["p.toml: "]);
    sandbox.write("a.npy", npy_header(&nest[..5000]));
    assert_refused_within_caps(&sandbox, "run a.npy --model m", &["header is damaged"]);

    sandbox.write("lines", format!("{{\"t\": 0, \"features\": {}\n", &nest[..400]));
    for input in [sandbox.path("lines"), "/dev/zero".into()] {
        let mut command = sandbox.limited(CAPS, "run - --model m --stdin-format jsonl");
        let child = command.stdin(File::open(input).unwrap()).spawn().unwrap();
        Finished::of(child).assert_refused(1, &["standard input", "line 1"]);
    }
}

#[test]
fn a_frame_too_large() {
    let sandbox = Sandbox::new();
    let side = 20_000u32.to_le_bytes();
    let info = [&40u32.to_le_bytes()[..], &side, &side, &[1, 0, 24, 0], &[0; 24]].concat();
    write_sparse(
        &sandbox,
        "frames/1.bmp",
        &[&b"BM\0\0\0\0\0\0\0\0\x36\0\0\0"[..], &info].concat(),
        2,
    );
    assert_refused_within_caps(&sandbox, "run frames --fps 4 --model v", &["20000x20000", "8192"]);
}

#[test]
fn too_many_streams() {
    let sandbox = Sandbox::new();
    sandbox.write("a.npy", npy(&[0.5; 8], 8));
    let run = sandbox.limited(CAPS, &format!("run {}--model m", "a.npy ".repeat(1025))).spawn();
    Finished::of(run.unwrap()).assert_refused(2, &["1025 sources", "at most 1024"]);
}

#[test]
fn too_many_clients_or_too_large_a_request() {
    let sandbox = Sandbox::new();
    let mut run = Running::start(&mut sandbox.limited(CAPS, "run - --model m --listen 0"));
    let url = run.logged("Dashboard: ");
    let status_line = |head: &str| {
        let mut socket = TcpStream::connect(url["http://".len()..].trim_end_matches('/')).unwrap();
        // The server may answer and close before all of it is sent.
        let _ = write!(socket, "GET /app.js HTTP/1.1\r\nHost: localhost\r\n{head}\r\n");
        let mut status = [0; "HTTP/1.1 200".len()];
        socket.read_exact(&mut status).unwrap();
        (String::from_utf8_lossy(&status).into_owned(), socket)
    };

    let body = format!("{{\"fault\": \"{}\"}}", "x".repeat(2000));
    assert_eq!(request(&format!("{url}streams/0/fault"), &[], Some(&body)).0, 413);
    assert_eq!(status_line(&format!("Note: {}\r\n", "x".repeat(100_000))).0, "HTTP/1.1 431");

    let mut served = Vec::new();
    eventually("the limit is reached", || {
        let answers = std::iter::repeat_with(|| status_line("")).take(600);
        served.extend(answers.take_while(|(status, _)| status == "HTTP/1.1 200"));
        served.len() >= 512
    });
    let (status, answer) = request(&format!("{url}app.js"), &[], None);
    assert!(status == 503 && answer.contains("512 connections"), "{status} {answer}");
    served.clear();
    eventually("there is room again", || status_line("").0 == "HTTP/1.1 200");
}
