//! These tests end a command early, by a signal, a closed pipe or a full disk. Each checks the exit
//! status, and that what was written before is intact.

use std::io::{BufRead, BufReader, Write};

use crate::running::Running;
use crate::sandbox::{DIM, Finished, Sandbox, npy, raw, values};

#[test]
fn a_signal_drains_and_prints_the_summary() {
    let sandbox = Sandbox::new();
    for signal in ["INT", "TERM"] {
        // One stream is asleep until its next frame, and the other is blocked on a read.
        let mut run =
            Running::start(&mut sandbox.command("run take.npy - --model m --speed 0.00001"));
        run.child.stdin.as_ref().unwrap().write_all(&raw(&values(DIM))).unwrap();
        run.next("prediction");
        run.next("prediction");

        run.signal(signal);
        let summary = run.next("summary");
        assert!(summary["status"] == "interrupted" && summary["predictions"] == 2, "{summary}");
        assert_eq!(run.exit_code(), Some(0));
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

#[test]
fn an_output_gets_its_folder_and_a_full_disk_leaves_the_old_file_intact() {
    let (sandbox, eval) = (Sandbox::with_task(), "eval --data data --model m --json new/a.json");
    sandbox.run(eval).result();
    let before = sandbox.read("new/a.json");
    Finished::of(sandbox.limited("ulimit -f 1", &format!("{eval} --seed 1")).spawn().unwrap())
        .assert_refused(1, &["new/a.json: cannot write it", "Free some space"]);
    assert!(sandbox.read("new/a.json") == before);
    assert_eq!(sandbox.path("new").read_dir().unwrap().count(), 1);
}
