//! These tests run small studies. They check the figures against `train` and `eval`, the reports,
//! and that a study resumes only on the data and settings that it began with.

use serde_json::Value;

use crate::own_method::{CONDITIONS, predictions};
use crate::sandbox::{DIM, Finished, Sandbox};

const RECIPE: &str = "--data data --config paper-small --device cpu --threads 1 --set width=16 \
                      --set layers=1 --set feed_forward=16 --set batch_size=8 --set max_epochs=3";

/// No clip of [`Sandbox::with_task`] has this frame: the first ends at 11, and the second starts at 14.
pub const BETWEEN_CLIPS: usize = 12;

/// Negates the first value of one frame of the dataset, so a second call restores it.
pub fn negate_in_frame(sandbox: &Sandbox, video: &str, frame: usize) {
    let path = format!("data/features/{video}.npy");
    let mut bytes = sandbox.read(&path);
    let values_start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
    bytes[values_start + frame * DIM * size_of::<f32>() + 3] ^= 0x80;
    sandbox.write(&path, bytes);
}

fn row<'a>(results: &'a Value, name: &str) -> &'a Value {
    results["rows"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

#[test]
fn shards_that_run_at_once_leave_what_one_process_does() {
    let sandbox = Sandbox::with_task();
    let study = |flags: &str| sandbox.command(&format!("study {RECIPE} --seeds 4 {flags}"));
    let shards = [0, 1].map(|at| study(&format!("--out parts --shard {at}/2")).spawn().unwrap());
    let runs = shards.map(|shard| Finished::of(shard).result()["runs"].as_u64().unwrap());
    assert!(runs[1] > 0 && !sandbox.path("parts/study.json").exists());

    let [joined, whole] =
        ["--out parts", "--out whole"].map(|flags| Finished::of(study(flags).spawn().unwrap()));
    assert_eq!(joined.stderr.matches("done already").count() as u64, runs[0] + runs[1]);
    assert_eq!(joined.result()["rows"], whole.result()["rows"]);
}

#[test]
fn a_row_is_the_mean_of_what_train_and_eval_give() {
    let sandbox = Sandbox::with_task();
    let results = sandbox.run(&format!("study {RECIPE} --out s --seeds 4,5")).result();
    assert_eq!(serde_json::from_str::<Value>(&sandbox.text("s/study.json")).unwrap(), results);
    assert_eq!(
        [
            &results["split"]["test"]["clips"],
            &results["suite"]["version"],
            &results["settings"]["width"]
        ],
        [48, 1, 16]
    );
    assert!(
        results["rows"].as_array().unwrap().len() == 11
            && results["rows"][0].get("paper").is_none()
    );

    let number = |value: &Value| value.as_f64().unwrap();
    for (name, changes) in [
        ("TRS+CA+RVG", "--set lambda=2"),
        ("CA", "--set trs=false --set lambda=0"),
        ("FrameDrop", "--set trs=false --set ca=false --set frame_drop=true --set lambda=0"),
    ] {
        let alone = [4, 5].map(|seed| {
            sandbox.run(&format!("train {RECIPE} --out m --seed {seed} {changes}")).result();
            ["high", "low"].map(|severity| {
                sandbox
                    .run(&format!("eval --data data --model m --device cpu --severity {severity}"))
                    .result()
            })
        });
        let assert_is_mean = |ours: &Value, severity: usize, pointer: &str| {
            let sum: f64 = alone
                .iter()
                .map(|reports| number(reports[severity].pointer(pointer).unwrap()))
                .sum();
            assert!((number(ours) - sum / 2.0).abs() < 1e-9, "{name} {pointer}");
        };
        let row = row(&results, name);
        assert_is_mean(&row["avgc"], 0, "/avgc");
        assert_is_mean(&row["severities"]["low"]["avgc"], 1, "/avgc");
        for pointer in CONDITIONS.map(|condition| format!("/conditions/{condition}/noun/top1")) {
            assert_is_mean(row.pointer(&pointer).unwrap(), 0, &pointer);
        }
    }
    let gain = number(&row(&results, "CA+RVG")["avgc"]) - number(&row(&results, "CA")["avgc"]);
    assert!(
        gain > 0.0 && (number(&results["claims"][3]["difference"]["mean"]) - gain).abs() < 1e-9
    );
    let [plain, dropped] = ["baseline", "framedrop"]
        .map(|method| sandbox.read(&format!("s/runs/{method}-seed4.safetensors")));
    assert!(plain[plain.len() - 64..] != dropped[dropped.len() - 64..]);
}

#[test]
fn a_study_does_only_what_is_missing_and_never_mixes_with_another() {
    let sandbox = Sandbox::with_task();
    let study = |flags: &str| sandbox.run(&format!("study {RECIPE} {flags}"));
    let whole = study("--out whole --seeds 0,1").result();
    study("--out s --seeds 0").result();
    for name in ["ca-seed0.json", "framedrop-seed0.json", "framedrop-seed0.safetensors"] {
        std::fs::remove_file(sandbox.path(&format!("s/runs/{name}"))).unwrap();
    }
    // Without a memory, nothing reads a frame between the clips.
    negate_in_frame(&sandbox, "v0", BETWEEN_CLIPS);
    let rest = study("--out s --seeds 0,1");
    let counts = ["done already", "Training "].map(|text| rest.stderr.matches(text).count());
    assert!(rest.result() == whole && counts == [2, 5], "{}", rest.stderr);
    let page = sandbox.text("s/report.html");
    assert_eq!(page, sandbox.text("whole/report.html"));
    assert!(page.contains("jitter here repeats") && !page.contains("An outside row"));

    study("--out s --set dropout=0.2").assert_refused(1, &["`dropout` 0.1, not 0.2"]);
    study("--out s --set ca=false").assert_refused(2, &["both on and off"]);
    study("--out s --seeds 1,1").assert_refused(2, &["repeats 1"]);
    study("--out data").assert_refused(1, &["no study's"]);
    sandbox.write("s/runs/baseline-seed0.json", "{");
    study("--out s").assert_refused(1, &["baseline-seed0.json: it is damaged"]);
    sandbox.write("data/features/v3.npy", sandbox.read("data/features/v5.npy"));
    study("--out s").assert_refused(1, &["other labels or features"]);
}

#[test]
fn a_study_with_a_memory_notices_a_change_to_any_frame_that_the_memory_reads() {
    let sandbox = Sandbox::with_task();
    let study = || sandbox.run(&format!("study {RECIPE} --set memory=true --out s --seeds 0"));
    let first = study().result();
    // The video v0 is for training, v1 for validation and v3 for testing.
    for video in ["v0", "v1", "v3"] {
        negate_in_frame(&sandbox, video, BETWEEN_CLIPS);
        study().assert_refused(1, &["other labels or features"]);
        negate_in_frame(&sandbox, video, BETWEEN_CLIPS);
    }
    // This frame comes after the last clip of its video.
    negate_in_frame(&sandbox, "v3", 146);
    assert_eq!(study().result(), first);

    // The first release wrote the same plan without the checksum of the memory's frames.
    let mut plan: Value = serde_json::from_str(&sandbox.text("s/plan.json")).unwrap();
    plan.as_object_mut().unwrap().remove("memory_frames_crc32").unwrap();
    sandbox.write("s/plan.json", plan.to_string());
    let again = study();
    assert!(again.result() == first && !again.stderr.contains("Training "), "{}", again.stderr);
}

#[test]
fn the_reports_show_an_outside_row_and_the_papers_figures_and_names_stay_text() {
    let sandbox = Sandbox::with_task();
    sandbox.write("data/dataset.toml", "fps = 4\nbenchmark = 'egtea'\nextractor = '<img/src=x>'");
    sandbox.run("export --data data --out clips").result();
    sandbox.write("p.csv", predictions(&sandbox));
    let study = format!("study {RECIPE} --out s --seeds 0 --predictions <b>|mine=p.csv");
    let results = sandbox.run(&study).result();
    assert_eq!(row(&results, "<b>|mine")["conditions"]["clean"]["top1"], 100.0);
    assert!(
        row(&results, "TRS+CA+RVG")["paper"]["avgc"] == 29.1
            && results["claims"][1]["paper"] == 2.3
    );

    let text = sandbox.run(&format!("{study} --format text")).stdout;
    assert!(
        text.lines().any(|line| line.starts_with("TRS+CA+RVG") && line.ends_with("29.1")),
        "{text}"
    );
    assert!(sandbox.text("s/report.md").contains("| \\<b\\>\\|mine | 100.0 | 0.0 |"));
    assert!(text.contains("paper-small, width=16, layers=1"), "{text}");
    let page = sandbox.text("s/report.html");
    assert!(page.contains("&lt;script&gt;") && page.matches("<svg").count() == 12);
    for unwanted in ["<script", "<img", "<b>", "http", "url(", "NaN", ">-0.0", "+0.0<"] {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
}
