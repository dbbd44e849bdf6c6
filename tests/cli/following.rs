//! These tests train the default recipe on two synthetic tasks whose frames show only what is under
//! way. So what comes next can be known only by following the task.

use serde_json::{Value, json};

use crate::sandbox::{DIM, Sandbox, npy, raw, values};

const TRAIN: &str = "train --data data --device cpu --threads 1 --set width=16 --set max_epochs=1";
const RUN: &str = "run - --model s --device cpu";
const VERBS: [&str; DIM] = ["fill", "stir", "heat", "pour", "wash", "peel", "chop", "fry"];
/// Both tasks stir, and the first does so twice.
const TASKS: [&[usize]; 2] = [&[0, 1, 2, 1, 3, 4], &[5, 1, 6, 7]];
const GAP_STEPS: usize = 6;

/// Gives the frames of a take, and each action with its first and last step.
fn take(actions: &[usize], seed: usize) -> (Vec<f32>, Vec<(usize, usize, usize)>) {
    let (mut spans, mut end) = (Vec::new(), 4);
    for (turn, &action) in actions.iter().enumerate() {
        let start = end + GAP_STEPS;
        end = start + 16 + 2 * action + (seed * 5 + turn * 3) % 7;
        spans.push((action, start, end));
    }
    let mut frames = values((end + GAP_STEPS) * DIM + seed)[seed..].to_vec();
    for &(action, start, end) in &spans {
        (start..end).for_each(|step| frames[step * DIM + action] += 4.0);
    }
    (frames, spans)
}

/// Makes a sandbox with the dataset `data`, whose actions have no nouns, and the model `s`.
pub fn trained() -> (Sandbox, Value) {
    let (sandbox, mut labels) =
        (Sandbox::new(), "video,start_s,end_s,verb,noun,split\n".to_owned());
    for video in 0..16 {
        let (frames, spans) = take(TASKS[video % 2], video);
        let split = ["train", "train", "train", "train", "train", "val", "test", "test"][video / 2];
        sandbox.write(&format!("data/features/v{video:02}.npy"), npy(&frames, DIM));
        for (action, start, end) in spans {
            let [start_s, end_s] = [start, end].map(|step| step as f64 / 4.0);
            labels += &format!("v{video:02},{start_s},{end_s},{},,{split}\n", VERBS[action]);
        }
    }
    sandbox.write("data/labels.csv", labels);
    sandbox.write("data/dataset.toml", "fps = 4");
    let training = sandbox.run(&format!("{TRAIN} --out s")).result();
    (sandbox, training)
}

fn verbs(actions: &Value) -> Vec<&str> {
    actions.as_array().unwrap().iter().map(|action| action["verb"].as_str().unwrap()).collect()
}

#[test]
fn a_recording_of_a_video_that_the_memory_learnt_from_is_said_to_flatter_it() {
    let (sandbox, _) = trained();
    let trained_on = ["v00", "v10", "v12"].map(|video| {
        let run =
            format!("run data/features/{video}.npy --model s --speed max --record {video}.mcap");
        sandbox.run(&run).result();
        let eval =
            format!("eval --data {video}.mcap --labels data/labels.csv --model s --clean-only");
        sandbox.run(&eval).result()["trained_on"].take()
    });
    assert_eq!(trained_on, [true, true, false]);
}

#[test]
fn it_says_now_next_and_then_even_when_another_task_begins_with_no_reset() {
    let (sandbox, _) = trained();
    let [(first, in_first), (second, in_second)] = [take(TASKS[0], 20), take(TASKS[1], 21)];
    let said = sandbox.feed(RUN, &raw(&[&first[..], &second].concat())).predictions();
    let late_in = |(_, _, end): (usize, usize, usize), offset: usize| &said[offset + end - 3];
    for (prediction, done, now, next, then) in [
        (late_in(in_first[1], 0), &["fill"][..], "stir", "heat", &["stir", "pour", "wash"][..]),
        (late_in(in_first[3], 0), &["fill", "stir", "heat"], "stir", "pour", &["wash"]),
        (late_in(in_second[1], first.len() / DIM), &["peel"], "stir", "chop", &["fry"]),
    ] {
        assert_eq!(
            [&prediction["now"]["verb"], &prediction["leading"]["verb"]],
            [now, next],
            "{prediction}"
        );
        assert_eq!(
            [verbs(&prediction["done"]), verbs(&prediction["then"])],
            [done, then],
            "{prediction}"
        );
    }
    assert!(said[in_first[2].1 - 1]["now"].is_null(), "{}", said[in_first[2].1 - 1]);
    let wait_s = |step: usize| said[step]["starts_in_s"]["p50"].as_f64().unwrap();
    assert!(wait_s(in_first[2].1 + 4) > 1.5 * wait_s(in_first[2].2));

    // Later frames change nothing that was said before them.
    let timeless = |prediction: &Value| {
        let mut own = prediction.clone();
        (own["latency_ms"], own["wall_time_s"]) = (Value::Null, Value::Null);
        own
    };
    let (kept, changed) = first.split_at(80 * DIM);
    let changed: Vec<_> = kept.iter().copied().chain(changed.iter().map(|value| -value)).collect();
    let other = sandbox.feed(RUN, &raw(&changed)).predictions();
    let same = said.iter().zip(&other).take_while(|(a, b)| timeless(a) == timeless(b)).count();
    assert_eq!(same, 80);
}

#[test]
fn each_action_is_announced_once_and_a_replay_announces_the_same() {
    let (sandbox, _) = trained();
    let frames = raw(&take(TASKS[0], 20).0);
    let announced = |run: crate::sandbox::Finished| -> Vec<Value> {
        run.result();
        let events = run.records().into_iter().filter(|record| record["event"] == "announce");
        events
            .map(|event| json!({"t": event["t"], "verb": event["verb"], "p": event["p"]}))
            .collect()
    };
    let live = announced(sandbox.feed(&format!("{RUN} --announce 0.8 --record r.mcap"), &frames));
    assert_eq!(verbs(&json!(live)), ["stir", "heat", "stir", "pour", "wash"]);
    assert_eq!(announced(sandbox.run("run r.mcap --model s --speed max --device cpu")), live);
    assert!(announced(sandbox.feed(RUN, &frames)).is_empty());

    let too_much = sandbox.feed(&format!("--quiet {RUN} --announce 0.999"), &frames);
    assert!(
        too_much.stderr.contains("Nothing will be announced: no threshold"),
        "{}",
        too_much.stderr
    );
    assert!(announced(too_much).is_empty());
    let old = sandbox.run("run take.npy --model m --speed max --announce 0.8");
    assert!(old.stderr.contains("has no follower"), "{}", old.stderr);
    let first = &old.predictions()[0];
    assert!(
        ["now", "starts_in_s", "then", "done"]
            .iter()
            .all(|key| first.get(key) == Some(&Value::Null))
    );
    sandbox.run("run take.npy --model m --announce 80").assert_refused(2, &["such as 0.8"]);
}

#[test]
fn its_reports_have_the_fields_figures_beside_a_fixed_guess_and_no_column_of_nouns() {
    let (sandbox, training) = trained();
    assert!(training["validation"]["top1"].as_f64().unwrap() >= 80.0, "{training}");
    let eval = "eval --data data --model s --device cpu --streaming --clean-only --latency-ms 0";
    let report = sandbox.run(&format!("{eval} --csv e.csv")).result();
    assert_eq!(
        [&report["horizon_s"], &report["step_s"], &report["fixed_guess"]["top1"]],
        [1.0, 0.25, 30.0]
    );
    let figure = |key: &str| report["streaming"].pointer(key).and_then(Value::as_f64).unwrap();
    for key in
        ["/now/accuracy", "/now/edit", "/now/f1_50", "/then/accuracy/0", "/announcements/precision"]
    {
        assert!(figure(key) > 75.0, "{key} is {}", figure(key));
    }
    assert!((65.0..95.0).contains(&figure("/wait/coverage")), "{report}");
    assert!(figure("/wait/error_s") < 0.8 * figure("/wait/constant_error_s"), "{report}");

    let text = sandbox.run(&format!("--format text {eval}")).stdout;
    assert!(text.contains("horizon 1 s, step 0.25 s") && text.contains("F1"), "{text}");
    assert!(!text.contains(" noun ") && !text.contains("noun\n"), "{text}");
    assert!(!sandbox.text("e.csv").contains("noun"));
}

#[test]
fn training_ends_on_the_whole_models_figure_and_keeps_an_action_that_only_validation_has() {
    let (sandbox, _) = trained();
    let ridge = format!("{TRAIN} --out r --config ridge --set memory_refit=false");
    let validation = sandbox.run(&ridge).result()["validation"].clone();
    let scored = sandbox.run("eval --data data --model r --split val --clean-only").result();
    assert_eq!(validation["top1"], scored["conditions"]["clean"]["top1"]);
    let text = sandbox.run(&format!("--format text {ridge}")).stdout;
    assert!(text.trim_end().ends_with("by the whole model"), "{text}");

    sandbox.write(
        "data/labels.csv",
        sandbox.text("data/labels.csv").replace("fry,,val", "grill,,val"),
    );
    sandbox.run(&format!("{TRAIN} --out wider")).result();
    assert_eq!(sandbox.run("inspect wider").result()["verbs"][DIM], "grill");
}
