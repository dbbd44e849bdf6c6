//! These tests run `forelook import` on small label files in the public datasets' formats. They
//! then evaluate, train and write a challenge submission from the imported folder.

use serde_json::{Value, json};

use crate::sandbox::{DIM, Sandbox, model_file, npy, values};

/// Imports RULSTM's files for an EK100 of two verbs and three nouns, with arrays for features. The
/// model `m` has the same classes.
fn with_ek100() -> Sandbox {
    let sandbox = Sandbox::new();
    let classes =
        json!({"verbs": ["take", "put"], "nouns": ["tap", "noun #1", "cup"], "extractor": null});
    sandbox.write("m", model_file(DIM, classes));
    for (name, text) in [
        ("actions", "id,verb,noun,action\n0,0,0,take tap\n1,1,2,put cup\n"),
        ("training", "P01_01_0,P01_01,300,330,0,0,0\nP01_02_0,P01_02,300,330,0,0,0\n"),
        ("validation", "P18_01_0,P18_01,1,56,0,0,0\nP18_01_1,P18_01,300,350,1,2,1\n"),
        ("test_timestamps", "P01_101_0,P01_101,5,9\nP01_101_1,P01_101,285,316\n"),
        ("validation_unseen_participants_ids", "P18_01_1\n"),
    ] {
        sandbox.write(&format!("labels/{name}.csv"), text);
    }
    for video in ["P01_01", "P01_02", "P18_01", "P01_101"] {
        sandbox.write(&format!("tsn/{video}.npy"), npy(&values(400 * DIM), DIM));
    }
    let import = sandbox.run("import --labels labels --features tsn --fps 30 --out data");
    assert!(
        import.result()["features"]["clips"] == 3
            && import.stderr.contains("no `tail:verb` subset")
    );
    assert!(import.stderr.contains("2 test rows where the published files have 9668"));
    sandbox
}

#[test]
fn ek100_counts_a_row_with_no_frame_as_a_miss() {
    let report = with_ek100().run("eval --data data --model m").result();
    assert_eq!(
        [&report["clips"], &report["clips_without_frames"], &report["segments_left_out"]],
        [2, 1, 0]
    );
    let verb = |figures: &Value| figures["verb"]["mean_top5_recall"].clone();
    let clean = &report["conditions"]["clean"];
    assert_eq!([verb(clean), verb(&clean["subsets"]["unseen"])], [50.0, 100.0]);
}

#[test]
fn a_submission_has_every_segment_and_class_and_the_scores_that_eval_ranks() {
    let sandbox = with_ek100();
    let submit = |flags: &str| -> Value {
        let run = sandbox
            .run(&format!("submission --data data --model m --out s.json --sls 2,3,4{flags}"));
        assert_eq!(run.result()["segments_without_frames"], 1);
        serde_json::from_str(&sandbox.text("s.json")).unwrap()
    };
    let keys =
        |object: &Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    let mut challenge = submit("");
    let results = challenge["results"].take();
    let head = json!({"version": "0.2", "challenge": "action_anticipation", "sls_pt": 2, "sls_tl": 3, "sls_td": 4, "results": null});
    assert_eq!((challenge, keys(&results)), (head, "P01_101_0 P01_101_1".to_owned()));
    for entry in results.as_object().unwrap().values() {
        assert_eq!(
            ["verb", "noun", "action"].map(|part| keys(&entry[part])),
            ["0 1", "0 1 2", "0,0 0,1 0,2 1,0 1,1 1,2"]
        );
    }

    let entry = submit(" --validation")["results"]["P18_01_1"].take();
    let p = |part: &str, key: &str| entry[part][key].as_f64().unwrap().exp();
    assert!((p("noun", "2") - p("action", "0,2") - p("action", "1,2")).abs() < 1e-6);
    let best =
        entry["action"].as_object().unwrap().keys().map(|key| p("action", key)).fold(0.0, f64::max);
    sandbox.run("eval --data data --model m --clean-only --csv e.csv").result();
    let said: f64 =
        sandbox.text("e.csv").lines().nth(1).unwrap().split(',').nth(7).unwrap().parse().unwrap();
    assert!((said - best).abs() < 1e-6, "{said} {best}");

    sandbox.write("m", model_file(DIM, json!({})));
    sandbox
        .run("submission --data data --model m --out s.json --sls 0,0,0")
        .assert_refused(1, &["classes"]);
}

#[cfg(feature = "torch")]
#[test]
fn a_model_trained_on_an_import_has_all_of_its_classes_in_order() {
    let sandbox = with_ek100();
    sandbox.run("train --data data --out m --config paper-small --set max_epochs=1").result();
    assert_eq!(sandbox.run("inspect m").result()["nouns"], json!(["tap", "noun #1", "cup"]));
}

#[test]
fn a_plain_labels_file_imports_as_the_same_dataset() {
    let sandbox = Sandbox::with_task();
    sandbox.run("import --labels data/labels.csv --features data/features --out again").result();
    let [first, again] = ["data", "again"]
        .map(|data| sandbox.run(&format!("eval --model m --data {data}")).result());
    assert!(first == again && sandbox.text("again/labels.csv").contains("'=a"));
    sandbox
        .run("import --labels data --fps 4 --out data")
        .assert_refused(1, &["another labels.csv"]);
    sandbox.run("import --labels data/features --out x").assert_refused(1, &["no label files"]);
    sandbox.run("import --labels data --split 2 --out x").assert_refused(2, &["EGTEA"]);
}
