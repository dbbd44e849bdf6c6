//! These tests stop a training part of the way, and run it again.
//! The same training must resume from its checkpoint, and any other must leave that file alone.

use crate::running::Running;
use crate::sandbox::Sandbox;
use crate::study::{BETWEEN_CLIPS, negate_in_frame};

const TRAIN: &str = "train --data data --config paper-small --device cpu --threads 1 --set width=16 \
                     --set feed_forward=16 --set batch_size=4 --set min_epochs=100";

fn checkpoints(sandbox: &Sandbox) -> Vec<String> {
    let names = sandbox.path("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| format!("out/{}", name.display()));
    names.filter(|name| name.ends_with(".checkpoint")).collect()
}

fn stop_at(sandbox: &Sandbox, flags: &str, line: &str, signal: &str) -> Running {
    let mut run = Running::start(&mut sandbox.command(&format!("{TRAIN} --out out/m {flags}")));
    run.logged(line);
    run.signal(signal);
    assert_ne!(run.exit_code(), Some(0));
    run
}

/// Runs until an epoch ends, and returns whether it took up the one checkpoint that is there.
fn resumes(sandbox: &Sandbox, flags: &str) -> bool {
    let run = stop_at(sandbox, &format!("{flags} --checkpoint-every 3600"), ": loss", "KILL");
    let log = run.seen.join("\n");
    let has_resumed = log.contains("Resuming at epoch");
    assert!(has_resumed != log.contains("is not used"), "{log}");
    has_resumed
}

#[test]
fn a_training_that_is_interrupted_and_killed_resumes_to_the_same_model() {
    let sandbox = Sandbox::with_task();
    let whole = sandbox.run(&format!("{TRAIN} --out whole"));
    stop_at(&sandbox, "--seed 0", "epoch 1:", "INT");
    let killed = stop_at(&sandbox, "--checkpoint-every 0", "loss", "KILL");
    assert!(killed.seen.iter().any(|line| line.starts_with("Resuming at epoch")));
    assert!(checkpoints(&sandbox).len() == 1 && !sandbox.path("out/m").exists());

    let rest = sandbox.run(&format!("{TRAIN} --out out/m"));
    assert!(sandbox.read("out/m") == sandbox.read("whole") && checkpoints(&sandbox).is_empty());
    let (_, epochs) = rest.stderr.split_once(".checkpoint\n").unwrap();
    assert!(whole.stderr.ends_with(epochs) && !epochs.contains("epoch 1:"), "{}", rest.stderr);
}

#[test]
fn another_runs_checkpoint_is_left_alone_and_a_damaged_one_is_refused() {
    let sandbox = Sandbox::with_task();
    stop_at(&sandbox, "--seed 0", "epoch 1:", "TERM");
    let path = checkpoints(&sandbox).remove(0);
    let (mut bytes, labels) = (sandbox.read(&path), sandbox.text("data/labels.csv"));

    sandbox.write("data/labels.csv", labels.replacen("cut,cup", "râper,cup", 1));
    let other_labels = stop_at(&sandbox, "--seed 0", "epoch 1:", "KILL");
    sandbox.write("data/labels.csv", labels);
    let others =
        ["--seed 1", "--set dropout=0"].map(|flags| stop_at(&sandbox, flags, "epoch 1:", "KILL"));
    for run in others.iter().chain([&other_labels]) {
        let log = run.seen.join("\n");
        assert!(log.contains("is not used") && !log.contains("Resuming"), "{log}");
    }
    assert!(sandbox.read(&path) == bytes);

    *bytes.last_mut().unwrap() ^= 1;
    sandbox.write(&path, bytes);
    sandbox
        .run(&format!("{TRAIN} --out out/m"))
        .assert_refused(1, &[&path, "damaged", "Remove it"]);
}

#[test]
fn a_frame_outside_the_clips_matters_only_to_a_recipe_with_a_memory() {
    for has_memory in [true, false] {
        let (sandbox, flags) = (Sandbox::with_task(), format!("--set memory={has_memory}"));
        stop_at(&sandbox, &flags, "epoch 1:", "INT");
        // The video v0 is for training, v1 for validation and v3 for testing.
        for video in ["v0", "v1"] {
            negate_in_frame(&sandbox, video, BETWEEN_CLIPS);
            assert_eq!(resumes(&sandbox, &flags), !has_memory, "{video} {flags}");
            negate_in_frame(&sandbox, video, BETWEEN_CLIPS);
        }
        negate_in_frame(&sandbox, "v3", BETWEEN_CLIPS);
        assert!(resumes(&sandbox, &format!("{flags} --set lambda=1 --set memory_ridge=1")));
    }
}
