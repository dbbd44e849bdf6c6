//! These tests record a run with `--record` and replay it. A replay must give the same predictions,
//! even after a kill or a full disk, and damage to the file must be named.

use std::io::Write;

use serde_json::{Value, json};

use crate::running::{Running, eventually};
use crate::sandbox::{DIM, Finished, Sandbox, assert_agree, model_file, npy, raw, values};

/// Blanks the parts of each prediction that depend on the clock, and sorts them by stream.
fn timeless(mut predictions: Vec<Value>) -> Vec<Value> {
    for prediction in &mut predictions {
        (prediction["latency_ms"], prediction["wall_time_s"]) = Default::default();
    }
    predictions.sort_by_key(|prediction| prediction["stream"].to_string());
    predictions
}

fn replayed(sandbox: &Sandbox) -> Finished {
    sandbox.run("run r.mcap --model m --speed max")
}

fn with_long_take(frames: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("long.npy", npy(&values(frames * DIM), DIM));
    sandbox
}

#[test]
fn a_replay_is_exact_through_gaps_lost_frames_faults_and_two_streams() {
    let sandbox = Sandbox::new();
    let line = |(index, t_s): (usize, f64)| {
        let features = (index != 3).then(|| values(DIM + index)[..DIM].to_vec());
        json!({"t": t_s, "features": features}).to_string() + "\n"
    };
    let lines: String =
        [5.0, 5.1, 5.24, 5.5, 7.0, 7.3, 0.0, 0.25].into_iter().enumerate().map(line).collect();
    let arguments = "run - take.npy --model m --stdin-format jsonl --speed max --corrupt combined --record r.mcap";
    let (recorded, replay) = (sandbox.feed(arguments, lines.as_bytes()), replayed(&sandbox));
    assert_eq!(timeless(replay.predictions()), timeless(recorded.predictions()));
    assert_eq!(replay.result()["streams"], recorded.result()["streams"]);
    let events = |run: &Finished| {
        let own = run
            .records()
            .into_iter()
            .filter(|record| record["type"] == "event" && record["stream"] == "0");
        own.map(|event| event["event"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(events(&replay), events(&recorded));
    assert_eq!(
        events(&replay),
        ["fault_started", "unusable_frame", "gap", "time_reversed", "stream_ended"]
    );
}

#[test]
fn batched_streams_in_int8_replay_exactly_and_another_precision_is_warned_of() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| sandbox.run(&format!("run {flags} --model m --speed max"));
    let recorded = run("take.npy take.npy take.npy --precision int8 --record r.mcap");
    let by_stream = |mut predictions: Vec<Value>| {
        predictions.sort_by_key(|prediction| prediction["stream"].to_string());
        timeless(predictions)
    };
    let (same, other) = (run("r.mcap --precision int8 --threads 1"), run("r.mcap"));
    assert_eq!(by_stream(same.predictions()), by_stream(recorded.predictions()));
    assert_ne!(by_stream(other.predictions()), by_stream(recorded.predictions()));
    assert!(same.stderr.is_empty() && other.stderr.contains("Use --precision int8"));
}

#[test]
fn a_replay_keeps_the_recorded_timing_at_any_speed() {
    let sandbox = Sandbox::new();
    sandbox.run("run take.npy --model m --speed 20 --record r.mcap").result();
    let elapsed_s = sandbox.run("run r.mcap --model m --speed 0.5").result()["elapsed_s"].as_f64();
    assert!(elapsed_s.unwrap() >= 23.0 / 4.0 / 20.0 / 0.5 - 0.002);
}

#[test]
fn a_replay_skips_the_predictions_that_the_live_run_skipped() {
    let sandbox = with_long_take(1500);
    let live = sandbox.run("run long.npy --model m --speed max --live --record r.mcap");
    let (replay, dropped) = (replayed(&sandbox), &live.result()["dropped"]);
    assert!(
        dropped["superseded"].as_u64().unwrap() > 0,
        "frames without a pause outrun the encoder"
    );
    assert_eq!(replay.result()["dropped"]["as_recorded"], dropped["superseded"]);
    let replayed = timeless(replay.predictions());
    assert!(timeless(live.predictions()).iter().all(|said| replayed.contains(said)));
}

fn wait_until_flushed(sandbox: &Sandbox, predictions: usize) {
    eventually("they replay", || {
        replayed(sandbox).stdout.matches("\"seq\"").count() >= predictions
    });
}

#[test]
fn a_run_killed_outright_replays_all_that_it_flushed() {
    let sandbox = with_long_take(100_000);
    let mut run =
        Running::start(&mut sandbox.command("run long.npy --model m --speed 10 --record r.mcap"));
    run.next_where(|record| record["seq"] == 60);
    wait_until_flushed(&sandbox, 60);
    run.signal("KILL");
    assert_eq!(run.exit_code(), None);

    let (said, replay) = (timeless(run.predictions_seen()), replayed(&sandbox));
    assert!(replay.stderr.contains("was not closed"), "{}", replay.stderr);
    let common = replay.predictions().len().min(said.len());
    assert!(common >= 60, "{common} of {}", said.len());
    assert_eq!(timeless(replay.predictions())[..common], said[..common]);
}

#[test]
fn parts_stay_under_their_size_and_replay_as_one() {
    let sandbox = with_long_take(400);
    let recorded =
        sandbox.run("run long.npy --model m --speed max --record r.mcap --part-size 0.04");
    let parts = sandbox.path("").read_dir().unwrap().flatten();
    let sizes = parts
        .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "mcap"))
        .map(|entry| entry.metadata().unwrap().len());
    let sizes: Vec<_> = sizes.collect();
    assert!(sizes.len() > 4 && sizes.iter().all(|size| *size <= 40_000), "{sizes:?}");
    assert_eq!(timeless(replayed(&sandbox).predictions()), timeless(recorded.predictions()));

    let from_third = sandbox.run("run r.part003.mcap --model m --speed max").predictions();
    assert_agree(&from_third[from_third.len() - 50..], &recorded.predictions()[350..], 0.0);
    std::fs::remove_file(sandbox.path("r.part002.mcap")).unwrap();
    replayed(&sandbox).assert_refused(1, &["r.part002.mcap: this part is missing"]);
}

#[test]
fn a_silent_stream_is_flushed_and_a_full_disk_stops_only_the_recording() {
    let sandbox = Sandbox::new();
    let mut run =
        Running::start(&mut sandbox.limited("ulimit -f 100", "run - --model m --record r.mcap"));
    let mut input = run.child.stdin.take().unwrap();
    input.write_all(&raw(&values(3 * DIM))).unwrap();
    wait_until_flushed(&sandbox, 3);

    input.write_all(&raw(&values(600 * DIM))).unwrap();
    let error = run.next("output_failed")["error"].to_string();
    assert!(
        error.contains("r.mcap: cannot write it") && error.contains("Free some space"),
        "{error}"
    );
    input.write_all(&raw(&values(DIM))).unwrap();
    drop(input);
    assert_eq!((&run.next("summary")["predictions"], run.exit_code()), (&json!(604), Some(1)));
    let replayed = timeless(replayed(&sandbox).predictions());
    assert!(replayed.len() >= 3 && timeless(run.predictions_seen()).starts_with(&replayed));
}

#[test]
fn another_model_replays_it_if_it_takes_the_same_features() {
    let sandbox = Sandbox::new();
    sandbox.run("run take.npy --model m --speed max --record new/r.mcap").result();
    sandbox.write("slower", model_file(DIM, json!({"step_s": 0.5, "lambda": 0})));
    let [replayed, direct] = ["new/r.mcap", "take.npy --fps 4"].map(|source| {
        sandbox.run(&format!("run {source} --model slower --speed max")).predictions()
    });
    assert_eq!(timeless(replayed), timeless(direct));
    sandbox.run("run new/r.mcap --model v").assert_refused(1, &["`toy`", "`thumbnail`"]);
}

#[test]
fn a_recording_is_never_overwritten_and_damage_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run("run take.npy --model m --speed max --record r.mcap").result();
    let whole = sandbox.read("r.mcap");
    sandbox.run("run take.npy --model m --record r.mcap").assert_refused(1, &["never overwritten"]);
    assert_eq!(sandbox.read("r.mcap"), whole);

    let changed = |at: usize, byte| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let version = whole.windows(10).position(|text| text == b"\"format\":1").unwrap() + 9;
    for (bytes, part) in [
        (changed(whole.len() / 2, !whole[whole.len() / 2]), "it is damaged"),
        (changed(version, b'7'), "format 7"),
        (whole[..20].to_vec(), "not a Forelook recording"),
        (b"some other file".to_vec(), "not a Forelook recording"),
    ] {
        sandbox.write("r.mcap", bytes);
        replayed(&sandbox).assert_refused(1, &["r.mcap: ", part]);
    }
}
