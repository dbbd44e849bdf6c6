use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command};

use serde_json::Value;

use crate::sandbox::{DIM, Finished, Sandbox, npy, raw, values};

fn send(signal: &str, child: &Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[cfg(feature = "torch")]
#[test]
fn a_demo_stopped_in_training_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut child = sandbox.command("demo").env("TMPDIR", sandbox.path("tmp")).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    log.find(|line| line.as_ref().unwrap().starts_with("Training")).unwrap().unwrap();
    send("INT", &child);
    assert_eq!(Finished::of(child).code, Some(0));
    assert_eq!(sandbox.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_signal_drains_and_prints_the_summary() {
    let sandbox = Sandbox::new();
    for signal in ["INT", "TERM"] {
        // One stream is asleep until its next frame, and the other is blocked on a read.
        let mut child =
            sandbox.command("run take.npy - --model m --speed 0.00001").spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(&raw(&values(DIM))).unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut records = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        records.by_ref().filter(|record| record["type"] == "prediction").nth(1).unwrap();

        send(signal, &child);
        let summary = records.last().unwrap();
        assert!(summary["status"] == "interrupted" && summary["predictions"] == 2, "{summary}");
        assert_eq!(Finished::of(child).code, Some(0));
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let sandbox = Sandbox::new();
    sandbox.write("long.npy", npy(&values(5000 * DIM), DIM));
    let mut child = sandbox.command("run long.npy --model m --speed max").spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().nth(2).unwrap().unwrap();
    let run = Finished::of(child);
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure_with_its_cause() {
    let (sandbox, full) =
        (Sandbox::new(), std::fs::File::options().write(true).open("/dev/full").unwrap());
    let child = sandbox.command("run take.npy --model m").stdout(full).spawn().unwrap();
    Finished::of(child).assert_refused(1, &["standard output", "No space left", "Free some space"]);
}
