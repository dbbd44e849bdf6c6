//! These tests stream features through `forelook run`, from a file and from standard input. They
//! check the records that it prints, and that every encoder, kernel and the library agree.

use std::io::{BufRead, BufReader, Write};

use forelook::{Device, Engine, Model};
use serde_json::{Value, json};

use crate::sandbox::{DIM, Finished, Sandbox, assert_agree, npy, raw, times_s, values};

#[test]
fn a_file_gives_a_start_a_prediction_for_every_frame_and_a_summary() {
    let run = Sandbox::new().run("run take.npy --model m --speed max --device cpu --precision f32");
    let start = &run.records()[0];
    assert_eq!(
        (&start["type"], &start["event"], &start["protocol"]),
        (&json!("event"), &json!("start"), &json!(1))
    );
    assert_eq!(
        (&start["model"]["name"], &start["compute"]["encoder"]),
        (&json!("m"), &json!("cpu"))
    );

    let predictions = run.predictions();
    assert_eq!(predictions.len(), 24);
    for (step, prediction) in predictions.iter().enumerate() {
        let padded: Vec<bool> = (0..10).map(|position| position + step < 9).collect();
        let expected = json!({"stream": "0", "seq": step, "t": step as f64 / 4.0, "horizon_s": 1.0, "padded": padded});
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&prediction[key], value, "{key}");
        }
        assert_eq!(prediction["reliability"][0] == 0.0, step < 9);
        assert_eq!(prediction["actions"].as_array().unwrap().len(), 5);
        assert!(prediction["latency_ms"].is_f64() && prediction["wall_time_s"].is_f64());
    }
    assert_eq!(predictions[23]["state"], "ready");
    let summary = run.result();
    assert_eq!((&summary["type"], &summary["status"]), (&json!("summary"), &json!("finished")));
    assert_eq!((&summary["frames"], &summary["predictions"]), (&json!(24), &json!(24)));
}

#[test]
fn the_library_says_what_the_command_says() {
    let sandbox = Sandbox::new();
    let mut engine = Engine::new(&Model::load(sandbox.path("m")).unwrap(), Device::Cpu).unwrap();
    let printed = sandbox.run("run take.npy --model m --speed max --device cpu").predictions();
    for (frame, printed) in values(24 * DIM).chunks(DIM).zip(&printed) {
        let prediction = engine.push(printed["t"].as_f64().unwrap(), frame).unwrap().unwrap();
        for (action, printed) in
            prediction.actions.iter().zip(printed["actions"].as_array().unwrap())
        {
            assert!(printed["verb"] == *action.verb && printed["noun"] == *action.noun);
            assert_eq!(printed["p"].as_f64().unwrap() as f32, action.p);
        }
    }
}

#[test]
fn standard_input_in_either_format_equals_the_file() {
    let (sandbox, rows) = (Sandbox::new(), values(24 * DIM));
    let line = |(step, row)| json!({"t": step as f64 / 4.0, "features": row}).to_string() + "\n";
    let lines: String = rows.chunks(DIM).enumerate().map(line).collect();
    let from_file = sandbox.run("run take.npy --model m --speed max").predictions();
    for (flags, input) in
        [("run - --model m", raw(&rows)), ("run - --model m --stdin-format jsonl", lines.into())]
    {
        let piped = sandbox.feed(flags, &input).predictions();
        assert_agree(&piped, &from_file, 0.0);
        assert_eq!(times_s(&piped), times_s(&from_file));
    }
}

#[test]
fn every_encoder_and_kernel_gives_the_same_stream() {
    let sandbox = Sandbox::new();
    let run = |flags| sandbox.run(&format!("run take.npy --model m --speed max {flags}"));
    let usual = run("--encoder cpu").predictions();
    let portable = run("--encoder cpu --kernel portable");
    assert_eq!(portable.records()[0]["compute"]["kernel"], "portable");
    assert_agree(&portable.predictions(), &usual, 1e-5);

    let torch = run("--encoder torch --threads 1");
    if cfg!(feature = "torch") {
        assert_eq!(torch.records()[0]["compute"]["encoder"], "torch");
        assert_agree(&torch.predictions(), &usual, 1e-5);
    } else {
        torch.assert_refused(1, &["needs libtorch", "make install"]);
    }
}

#[test]
fn a_file_in_a_dataset_folder_takes_its_times_from_there() {
    let sandbox = Sandbox::new();
    sandbox.write("data/features/a.npy", npy(&values(13 * DIM), DIM));
    sandbox.write("data/dataset.toml", "fps = 12\nfirst_frame_s = 2\nextractor = 'toy'");
    let run = sandbox.run("run data/features/a.npy --model m --speed max");
    assert_eq!(times_s(&run.predictions()), [2.0, 2.25, 2.5, 2.75, 3.0]);
    assert_eq!(run.result()["dropped"]["between_steps"], 8);
    assert!(run.stderr.contains("12 fps and the model takes 4"), "{}", run.stderr);

    let mut from_inside = sandbox.command("run a.npy --model ../../m --speed max");
    let child = from_inside.current_dir(sandbox.path("data/features")).spawn().unwrap();
    assert_eq!(Finished::of(child).predictions().len(), 5);
}

#[test]
fn a_paced_file_is_never_early() {
    let run = Sandbox::new().run("run take.npy --model m --speed 20");
    assert!(run.result()["elapsed_s"].as_f64().unwrap() >= 23.0 / 4.0 / 20.0 - 0.001);
}

#[test]
fn each_prediction_is_flushed_before_the_next_frame_is_sent() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("run - --model m").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().skip(1);
    for step in 0..3 {
        child.stdin.as_ref().unwrap().write_all(&raw(&values(DIM))).unwrap();
        let record: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        assert_eq!(record["seq"], step);
    }
    assert_eq!(Finished::of(child).code, Some(0));
}

#[test]
fn text_off_a_terminal_is_plain_lines() {
    let run = Sandbox::new().run("run take.npy --model m --speed max --format text");
    assert_eq!(run.stdout.matches("% ").count(), 24);
    assert!(run.stdout.contains("24 predictions from 24 frames") && !run.stdout.contains('\x1b'));
}
