//! These tests train the default recipe, whose memory reaches past the window, on a task that only
//! a memory can solve. They check that evaluation, streaming and replay all see the same past.

use std::io::Write;

use serde_json::Value;

use crate::dashboard::request;
use crate::running::Running;
use crate::sandbox::{DIM, Sandbox, assert_agree, npy, raw, values};

const TRAIN: &str = "train --data data --device cpu --threads 1 --set width=16 --set max_epochs=2";
const EVAL: &str = "eval --data data --model s --device cpu";
const ACTIONS: [&str; 3] = ["cut,leek", "cut,fig", "pour,milk"];
const FRAMES: usize = 400;

/// Each action is shown by frames that have left the window before its cutoff.
fn frames_of(video: usize) -> (Vec<f32>, Vec<usize>) {
    let actions: Vec<usize> =
        (0..10).map(|turn| (turn * turn / 2 + turn / 3 + video * (turn + 1)) % 3).collect();
    let mut frames = values((FRAMES + video) * DIM)[..FRAMES * DIM].to_vec();
    for (at, frame) in frames.chunks_mut(DIM).enumerate().filter(|(at, _)| at % 40 < 28) {
        frame[actions[at / 40]] += 3.0;
    }
    (frames, actions)
}

/// Makes a sandbox with the dataset `data` and the model `s`, which is trained on it.
pub fn trained() -> Sandbox {
    let (sandbox, mut labels) =
        (Sandbox::new(), "video,start_s,end_s,verb,noun,split\n".to_owned());
    for (video, split) in
        ["train", "train", "train", "train", "val", "test", "test"].iter().enumerate()
    {
        let (frames, actions) = frames_of(video);
        sandbox.write(&format!("data/features/v{video}.npy"), npy(&frames, DIM));
        for (turn, action) in actions.into_iter().enumerate() {
            let start_s = 10.0 * turn as f64 + 10.8;
            labels += &format!("v{video},{start_s},{start_s},{},{split}\n", ACTIONS[action]);
        }
    }
    sandbox.write("data/labels.csv", labels);
    sandbox.write("data/dataset.toml", "fps = 4");
    sandbox.run(&format!("{TRAIN} --out s")).result();
    sandbox
}

/// Returns the best action's probability for each clip and condition.
fn chances(sandbox: &Sandbox, flags: &str) -> Vec<f64> {
    sandbox.run(&format!("{EVAL} --csv e.csv{flags}")).result();
    let text = sandbox.text("e.csv");
    text.lines().skip(1).map(|row| row.split(',').nth(7).unwrap().parse().unwrap()).collect()
}

#[test]
fn it_learns_what_the_window_cannot_show_and_sees_repeats() {
    let sandbox = trained();
    sandbox.run(&format!("{TRAIN} --out p --config paper-small")).result();
    let [stream, paper] =
        ["s", "p"].map(|model| sandbox.run(&format!("eval --data data --model {model}")).result());
    let figure = |report: &Value, condition: &str, key: &str| {
        report["conditions"][condition][key].as_f64().unwrap()
    };
    assert!(
        figure(&stream, "clean", "top1") >= 90.0 && figure(&paper, "clean", "top1") <= 65.0,
        "{stream}\n{paper}"
    );
    assert!(
        figure(&stream, "freeze", "trs_auroc") > 0.99
            && figure(&stream, "drop", "trs_auroc") > 0.99
    );

    let val = sandbox.run(&format!("{EVAL} --split val"));
    assert!(val.stderr.contains("training scores") && val.result()["trained_on"] == true);
    assert_eq!(stream["trained_on"], false);
    sandbox.run(&format!("{TRAIN} --out again")).result();
    assert!(sandbox.read("again") == sandbox.read("s"));
}

#[test]
fn clips_get_what_the_stream_says_with_their_whole_past_corrupted_and_nothing_of_their_future() {
    let sandbox = trained();
    let clean = chances(&sandbox, " --clean-only");
    assert_eq!(chances(&sandbox, " --clean-only --streaming --latency-ms 0"), clean);
    let live =
        sandbox.run("run data/features/v5.npy --model s --speed max --device cpu").predictions();
    assert_eq!(live[4 * 40 + 39]["actions"][0]["p"], clean[4]);

    // The fifth action's cutoff is frame 199. It has eight conditions, as have the four before it.
    let (before, (mut frames, _)) = (chances(&sandbox, ""), frames_of(5));
    frames[200 * DIM..].iter_mut().for_each(|value| *value = 1.0 - *value);
    sandbox.write("data/features/v5.npy", npy(&frames, DIM));
    let after = chances(&sandbox, "");
    assert!(before[..40] == after[..40] && (40..48).all(|at| before[at] != after[at]));

    // With the window itself blank, Mask can differ from clean only through the past.
    frames[190 * DIM..200 * DIM].fill(0.0);
    sandbox.write("data/features/v5.npy", npy(&frames, DIM));
    let blank = chances(&sandbox, "");
    assert!(blank[32] != blank[33]);
}

#[test]
fn a_stream_that_joins_late_is_scored_on_what_is_left() {
    let sandbox = trained();
    let [whole, late] = ["0", "0.5"].map(|share| {
        sandbox.run(&format!("{EVAL} --clean-only --streaming --join-at {share}")).result()
    });
    assert_eq!([&whole["clips"], &late["clips"]], [20, 10]);
    assert_eq!(
        [&whole["streaming"]["whole"]["steps"], &late["streaming"]["whole"]["steps"]],
        [800, 400]
    );
    assert!(late["streaming"]["whole"]["top1"].as_f64().unwrap() > 60.0, "{late}");
}

#[test]
fn the_memory_is_emptied_on_request_and_a_replay_does_the_same() {
    let (sandbox, (frames, _)) = (trained(), frames_of(5));
    let mut run = Running::start(
        &mut sandbox.command("run - --model s --device cpu --listen 0 --record r.mcap"),
    );
    let url = run.logged("Dashboard: ");
    for (step, frame) in frames.chunks(DIM).take(60).enumerate() {
        if step == 30 {
            assert_eq!(request(&format!("{url}streams/0/forget"), &[], Some("")).0, 204);
        }
        run.child.stdin.as_ref().unwrap().write_all(&raw(frame)).unwrap();
        run.next("prediction");
    }
    drop(run.child.stdin.take());
    assert!(
        run.exit_code() == Some(0)
            && run.seen.iter().filter(|line| line.contains("memory_reset")).count() == 1
    );

    let live = run.predictions_seen();
    let replay = sandbox.run("run r.mcap --model s --speed max --device cpu");
    let reset = replay.records().into_iter().find(|record| record["event"] == "memory_reset");
    assert_eq!(reset.unwrap()["t"], 7.5);
    let replayed = replay.predictions();
    assert_agree(&live, &replayed, 0.0);
    assert!(
        live.iter()
            .zip(&replayed)
            .all(|(a, b)| a["leading"] == b["leading"] && a["leading"].is_object())
    );
    let unbroken =
        sandbox.feed("run - --model s --device cpu", &raw(&frames[..60 * DIM])).predictions();
    assert!(
        live[29]["actions"] == unbroken[29]["actions"]
            && live[59]["actions"] != unbroken[59]["actions"]
    );
}

#[test]
fn a_study_of_it_has_the_papers_rows_and_ridge_beside_it() {
    let sandbox = trained();
    let study = TRAIN.replace("train", "study") + " --out study --seeds 0";
    let results = sandbox.run(&study).result();
    let names: Vec<_> =
        results["rows"].as_array().unwrap().iter().map(|row| &row["name"]).collect();
    assert!(names.len() == 13 && names[11..] == ["ridge", "stream"], "{names:?}");
    assert!(sandbox.read("study/runs/stream-seed0.safetensors") == sandbox.read("s"));
    assert!(
        sandbox.run("inspect study/runs/trs-ca-seed0.safetensors").result()["memory"].is_null()
    );
}
