//! These tests follow a researcher who brings a method of their own. They check the clips that
//! `forelook export` writes, and how `forelook eval --predictions` scores a file of predictions for
//! them.

use serde_json::json;

use crate::sandbox::{DIM, Sandbox, raw};

const SCORE: &str = "eval --data data --predictions p.csv";
pub const CONDITIONS: [&str; 8] =
    ["clean", "mask", "noise", "combined", "drop", "jitter", "freeze", "blur"];

/// Makes predictions for the export in `clips`. They are always right on clean clips, and otherwise
/// right only in second place.
pub fn predictions(sandbox: &Sandbox) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["id", "condition", "verb", "noun", "p"]).unwrap();
    for row in csv::Reader::from_path(sandbox.path("clips/clips.csv")).unwrap().records() {
        let row = row.unwrap();
        for condition in CONDITIONS {
            let p = if condition == "clean" { "0.5" } else { "0.3" };
            writer.write_record([&row[0], condition, &row[3], &row[4], p]).unwrap();
            writer.write_record([&row[0], condition, &row[3], "fork", "0.15"]).unwrap();
            writer.write_record([&row[0], condition, "wash", "fork", "0.35"]).unwrap();
        }
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn values<T: npyz::Deserialize>(sandbox: &Sandbox, name: &str) -> (Vec<u64>, Vec<T>) {
    let bytes = sandbox.read(&format!("clips/{name}.npy"));
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    (file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn the_exported_clips_are_the_ones_that_eval_shows_a_model() {
    let sandbox = Sandbox::with_task();
    sandbox.run("export --data data --out clips --seed 3").result();
    sandbox.run("eval --data data --model m --seed 3 --device cpu --csv e.csv").result();
    let mut rows = csv::Reader::from_path(sandbox.path("e.csv")).unwrap();
    let said: Vec<_> = rows.records().map(|row| row.unwrap()[7].parse::<f32>().unwrap()).collect();
    for (at, condition) in CONDITIONS.into_iter().enumerate() {
        let (shape, frames) = values::<f32>(&sandbox, condition);
        assert_eq!(shape, [48, 10, DIM as u64]);
        let fifth = raw(&frames[4 * 10 * DIM..][..10 * DIM]);
        let streamed = sandbox.feed("run - --model m --device cpu", &fifth).predictions();
        assert_eq!(streamed[9]["actions"][0]["p"].as_f64().unwrap() as f32, said[4 * 8 + at]);
    }
    sandbox.run("export --data data --out clips").assert_refused(1, &["not empty"]);
}

#[test]
fn padding_is_marked_and_zeroed_and_an_id_does_not_depend_on_other_rows() {
    let sandbox = Sandbox::with_task();
    let labels = sandbox.text("data/labels.csv");
    sandbox.run("export --data data --out before --clean-only").result();
    sandbox
        .write("data/labels.csv", labels + "v3,1.3,2,cut,cup,test\nv3,1.3,2,cut,<script>,test\n");
    sandbox.run("export --data data --out clips").result();
    let (before, after) = (sandbox.text("before/clips.csv"), sandbox.text("clips/clips.csv"));
    assert!(after.ends_with(before.split_once('\n').unwrap().1), "{after}");
    let ids: Vec<_> =
        after.lines().skip(1).take(2).map(|row| row.split(',').next().unwrap()).collect();
    assert!(ids[0].starts_with("v3@1.3#") && ids[0] != ids[1], "{ids:?}");

    assert_eq!(
        values::<bool>(&sandbox, "padded").1[..10],
        [[true; 8].as_slice(), &[false; 2]].concat()
    );
    let noisy = values::<f32>(&sandbox, "noise").1;
    assert_eq!(noisy.iter().position(|value| *value != 0.0), Some(8 * DIM));
}

#[test]
fn outside_predictions_are_scored_by_the_same_rules() {
    let sandbox = Sandbox::with_task();
    sandbox.run("export --data data --out clips").result();
    let clean = predictions(&sandbox);
    sandbox.write("p.csv", &clean);
    let report = sandbox.run(SCORE).result();
    let mask = &report["conditions"]["mask"];
    assert_eq!(
        [&report["conditions"]["clean"]["top1"], &mask["top5"], &mask["verb"]["top1"]],
        [100.0; 3]
    );
    assert_eq!([&report["avgc"], &mask["top1"], &mask["noun"]["top1"]], [0.0; 3]);
    assert_eq!([&mask["trs_auroc"], &report["clips_unknown"]], [&json!(null); 2]);

    let (header, rows) = clean.split_once('\n').unwrap();
    let reversed = [header].into_iter().chain(rows.lines().rev()).collect::<Vec<_>>().join("\r\n");
    sandbox.write("p.csv", reversed.replace("cut", "Cut"));
    assert_eq!(sandbox.run(SCORE).result(), report);

    sandbox.run(&format!("{SCORE} --severity low")).assert_refused(1, &["another severity"]);
    sandbox.run(&format!("{SCORE} --split val")).assert_refused(1, &["no clip of this split"]);
    for (file, cause) in [
        (clean.replace(",blur,", ",mask,"), "repeats"),
        (clean.replace("verb,noun", "noun,verb"), "no row has a verb and a noun"),
        (clean.replace(",blur,", ",fog,"), "`fog` is no condition"),
        (clean.replace("0.35", "-2.5"), "line 4: `p` is `-2.5`"),
        (clean.lines().take(100).collect::<Vec<_>>().join("\n"), "under `clean`"),
    ] {
        sandbox.write("p.csv", file);
        sandbox.run(SCORE).assert_refused(1, &[cause]);
    }
}
