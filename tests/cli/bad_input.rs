//! These tests give the commands input that is wrong, damaged or doubtful. Each refusal must name
//! the file, the cause and the remedy.

use serde_json::json;

use crate::sandbox::{DIM, Finished, Sandbox, npy, raw, values};

#[test]
fn features_of_another_width() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.npy", npy(&values(60), 12));
    let run = sandbox.run("run wide.npy --model m");
    run.assert_refused(
        1,
        &["wide.npy: ", "12 values a frame, but the model has 8", "same extractor"],
    );
    assert_eq!(run.stdout, "");

    sandbox.write("turned.npy", npy(&values(30 * DIM), 30));
    sandbox
        .run("run turned.npy --model m")
        .assert_refused(1, &["turned.npy: ", "transposed", "array.T"]);
    let piped = sandbox.feed("run - --model m", &raw(&values(12)));
    piped
        .assert_refused(1, &["standard input: ", "16 bytes into a row of 32", "rows of 8 float32"]);
}

#[test]
fn features_of_another_rate_or_extractor() {
    let sandbox = Sandbox::new();
    sandbox.write("data/features/a.npy", sandbox.read("take.npy"));
    for (manifest, both_values) in [
        ("fps = 2", "it has 2 fps, but the model needs 4"),
        ("fps = 4\nextractor = 'resnet'", "from `resnet`, but the model's were from `toy`"),
    ] {
        sandbox.write("data/dataset.toml", manifest);
        sandbox
            .run("run data/features/a.npy --model m")
            .assert_refused(1, &["a.npy: ", both_values]);
    }
}

#[test]
fn a_file_cut_short_predicts_what_is_there_and_fails() {
    let sandbox = Sandbox::new();
    let whole = sandbox.read("take.npy");
    sandbox.write("cut.npy", &whole[..whole.len() - 4 * DIM - 1]);
    let run = sandbox.run("run cut.npy take.npy --model m --speed max");
    run.assert_refused(
        1,
        &["cut.npy: it is cut short after 22 of 24 frames", "Copy or extract it again"],
    );
    let summary = run.records().pop().unwrap();
    assert!(summary["status"] == "failed" && summary["predictions"] == 22 + 24, "{summary}");
}

#[test]
fn an_empty_source() {
    Sandbox::new().run("run - --model m").assert_refused(1, &["standard input: it has no frames"]);
}

#[test]
fn a_damaged_model() {
    let sandbox = Sandbox::new();
    let whole = sandbox.read("m");
    sandbox.write("cut", &whole[..whole.len() - 10]);
    for command in ["run take.npy --model cut", "inspect cut", "bench --model cut"] {
        sandbox
            .run(command)
            .assert_refused(1, &["cut: it is cut short in tensor `verb.weight`", "Copy the model"]);
    }
    sandbox
        .run("run take.npy --model absent")
        .assert_refused(1, &["absent: ", "No such file", "Check the path"]);
    sandbox
        .run("run m --model take.npy")
        .assert_refused(1, &["take.npy: it is not a safetensors file"]);
}

#[test]
fn features_given_to_inspect() {
    let run = Sandbox::new().run("inspect take.npy");
    run.assert_refused(1, &["take.npy: it holds features", "Give its dataset folder"]);
}

#[test]
fn a_bad_label_row() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "data/labels.csv",
        "video,start_s,end_s,verb,noun\na,1,2,cut,cup\na,later,4,cut,cup\n",
    );
    let parts = ["labels.csv: line 3: ", "`later` is not a time", "Give seconds"];
    sandbox.run("inspect data").assert_refused(1, &parts);
    sandbox.run("train --data data --out m2").assert_refused(1, &parts);
}

#[test]
fn an_unknown_config_key() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.toml", "widht = 64\n");
    let in_file = sandbox.run("train --data . --out m2 --config mine.toml");
    in_file.assert_refused(1, &["mine.toml: unknown key `widht`", "Use `width`"]);
    let on_the_line = sandbox.run("train --data . --out m2 --set widht=64");
    on_the_line.assert_refused(2, &["--set: unknown key `widht`", "Use `width`"]);
}

#[test]
fn a_gpu_that_is_not_there_is_no_silent_fallback() {
    let run = Sandbox::new().run("run take.npy --model m --device cuda:99");
    assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""));
}

#[test]
fn bad_usage_exits_with_2() {
    let sandbox = Sandbox::new();
    for (flags, cause) in [
        ("--speed 0", "above 0"),
        ("--speed nan", "above 0"),
        ("--threads 0", "--threads"),
        ("--kernel mmx", "no kernel `mmx`"),
        ("--encoder cpu --device cuda", "cannot run on a GPU"),
        ("- -", "only one stream"),
    ] {
        sandbox.run(&format!("run take.npy {flags} --model m")).assert_refused(2, &[cause]);
    }
}

#[test]
fn a_remedy_from_the_core_ends_with_its_flag() {
    let sandbox = Sandbox::new();
    for (flags, remedy) in [
        ("--encoder cpu --device cuda", "choose another encoder with --encoder."),
        ("--precision int8 --encoder torch", "choose f16 with --precision."),
    ] {
        sandbox.run(&format!("run take.npy {flags} --model m")).assert_refused(2, &[remedy]);
    }
}

#[test]
fn an_output_never_replaces_an_input() {
    let sandbox = Sandbox::new();
    let before = sandbox.read("m");
    sandbox
        .run("bench --model m --json ./m")
        .assert_refused(1, &["m: it is an input of this command"]);
    assert!(sandbox.read("m") == before);
}

#[test]
fn a_stream_that_is_mostly_nonsense_ends_with_a_warning() {
    let sandbox = Sandbox::new();
    let timed = |step_s: f64| -> Vec<u8> {
        let line =
            |row| json!({"t": f64::from(row) * step_s, "features": values(DIM)}).to_string() + "\n";
        (0..20).map(line).collect::<String>().into()
    };
    let doubles =
        values(20 * DIM).into_iter().flat_map(|value| (f64::from(value) / 3.0).to_le_bytes());
    for (format, input, warning) in [
        ("f32", doubles.collect(), "that raw rows are float32"),
        ("jsonl", timed(250.0), "that times are in seconds"),
        ("jsonl", timed(0.0), "all 20 frames fell in one step"),
    ] {
        let run = sandbox.feed(&format!("run - --model m --stdin-format {format}"), &input);
        assert!(run.code == Some(0) && run.stderr.contains(warning), "{warning}: {}", run.stderr);
    }
    assert_eq!(sandbox.feed("run - --model m --stdin-format jsonl", &timed(0.25)).stderr, "");
}

#[test]
fn a_doubtful_dataset_gets_warnings() {
    let sandbox = Sandbox::new();
    sandbox
        .write("data/labels.csv", "video,start_s,end_s,verb,noun\na,2,3,cut,cup\na,2,3,cut,cup\n");
    sandbox.write("data/features/a.npy", sandbox.read("take.npy"));
    sandbox.write("data/dataset.toml", "fps = 1");
    let run = sandbox.run("inspect data");
    for warning in ["really have 1 fps", "line 3 repeats line 2", "no val clips"] {
        assert!(run.code == Some(0) && run.stderr.contains(warning), "{}", run.stderr);
    }
}

#[test]
fn a_mistyped_address_keeps_its_password_to_itself() {
    let sandbox = Sandbox::new();
    for arguments in [
        "run admin:hunter2@127.0.0.1:1/live --model v",
        "rtsp://admin:hunter2@127.0.0.1:1/live",
        "run take.npy --model m --speed rtsp://admin:hunter2@127.0.0.1:1",
        "run take.npy --model rtsp://admin:hunter2@127.0.0.1:1",
    ] {
        let Finished { code, stderr, .. } = sandbox.run(arguments);
        assert!(code != Some(0) && stderr.contains("rtsp://"), "{stderr}");
        assert!(!stderr.contains("hunter2") && !stderr.contains("admin"), "{stderr}");
    }
}

#[test]
fn a_long_cell_is_quoted_by_its_ends() {
    let sandbox = Sandbox::with_task();
    let row = format!("v0,first{}last,9,cut,cup,train", "é".repeat(30_000));
    sandbox.write("data/labels.csv", sandbox.text("data/labels.csv") + &row);
    let run = sandbox.run("inspect data");
    run.assert_refused(1, &["line 110", "firsté", "é … é", "élast"]);
    assert!(run.stderr.len() < 2000);
}
