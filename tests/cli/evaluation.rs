//! These tests run `forelook eval` on small datasets whose right figures are known. They cover
//! corruptions, subsets, streaming, and data that does not fit the model.

use serde_json::{Value, json};

use crate::sandbox::{DIM, Sandbox, npy, values};

const EVAL: &str = "eval --data data --model m --device cpu";
const HEADER: &str = "video,start_s,end_s,verb,noun,split\n";

/// Video `a` is the sandbox's take. Its labels are what `run` says a horizon before each, but for
/// one too early to have a clip and one that the model does not know.
fn with_dataset() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("data/dataset.toml", "fps = 4");
    sandbox.write("data/features/a.npy", sandbox.read("take.npy"));
    sandbox.write("data/features/b.npy", npy(&values(30 * DIM), DIM));
    let row = |said: &Value| {
        let (start_s, best) = (said["t"].as_f64().unwrap() + 1.1, &said["actions"][0]);
        let noun = best["noun"].as_str().unwrap().replace('"', "\"\"");
        format!("a,{start_s},9,{},\"{noun}\",test\n", best["verb"].as_str().unwrap())
    };
    let rows: String = sandbox
        .run("run take.npy --model m --speed max --device cpu")
        .predictions()
        .iter()
        .map(row)
        .collect();
    let labels =
        format!("{HEADER}{rows}a,0.5,1,cut,cup,test\na,3,4,cut,=new,test\nb,3,4,cut,cup,train\n");
    sandbox.write("data/labels.csv", &labels);
    (sandbox, labels)
}

#[test]
fn clean_clips_get_the_streams_own_predictions_and_the_figures_add_up() {
    let (sandbox, _) = with_dataset();
    let report = sandbox.run(&format!("{EVAL} --json new/e.json --csv e.csv")).result();
    assert_eq!(serde_json::from_slice::<Value>(&sandbox.read("new/e.json")).unwrap(), report);
    assert_eq!(
        [&report["clips"], &report["segments_left_out"], &report["clips_unknown"]],
        [25, 1, 1]
    );
    let top1 = |name: &str| report["conditions"][name]["top1"].as_f64().unwrap();
    assert_eq!(top1("clean"), 96.0);
    let avgc =
        ["mask", "noise", "combined", "drop", "jitter", "freeze"].map(top1).iter().sum::<f64>()
            / 6.0;
    let [said_avgc, rr] = ["avgc", "rr"].map(|key| report[key].as_f64().unwrap());
    assert!((said_avgc - avgc).abs() < 1e-9 && (rr - avgc / 0.96).abs() < 1e-9);
    assert_eq!(
        [&report["avgc_interval"], &report["conditions"]["clean"]["trs_auroc"]],
        [&json!(null); 2]
    );

    let csv = sandbox.text("e.csv");
    assert!(csv.lines().count() == 1 + 25 * 8 && csv.contains("a,3.0,cut,'=new,clean,"), "{csv}");
}

#[test]
fn a_clips_corruption_depends_on_the_seed_and_not_on_the_other_clips() {
    let (sandbox, labels) = with_dataset();
    let rows = |flags: &str| {
        sandbox.run(&format!("{EVAL} --csv e.csv{flags}")).result();
        sandbox.text("e.csv")
    };
    let (all, reseeded, milder) = (rows(""), rows(" --seed 1"), rows(" --severity low"));
    assert!(all != reseeded && all != milder);
    sandbox.write("data/labels.csv", format!("{HEADER}{}\n", labels.lines().nth(20).unwrap()));
    assert!(all.contains(rows("").split_once('\n').unwrap().1));
}

#[test]
fn what_does_not_fit_the_model_is_refused_with_both_values() {
    let (sandbox, labels) = with_dataset();
    sandbox.run(&format!("{EVAL} --csv data/labels.csv")).assert_refused(1, &["an input"]);
    assert_eq!(sandbox.read("data/labels.csv"), labels.as_bytes());
    sandbox.run(&format!("{EVAL} --split val")).assert_refused(1, &["no `val` clips"]);
    sandbox.run("eval --data data --model v").assert_refused(1, &["8 values a frame", "has 36"]);
    sandbox.write("data/dataset.toml", "fps = 2");
    sandbox.run(EVAL).assert_refused(1, &["2 fps, but the model needs 4"]);
    sandbox.write("data/dataset.toml", "fps = 4\nextractor = 'other'");
    sandbox.run(EVAL).assert_refused(1, &["`other`", "`toy`"]);
}

#[test]
fn the_figures_are_the_same_on_any_number_of_threads() {
    let sandbox = Sandbox::with_task();
    let [one, three] =
        [1, 3].map(|threads| sandbox.run(&format!("{EVAL} --threads {threads}")).result());
    assert!(one == three && one["clips"] == 48);
}

#[test]
fn a_subset_has_its_own_figures_and_an_empty_one_is_absent() {
    let (sandbox, labels) = with_dataset();
    let labels = labels
        .replace(",split\n", ",split,subsets\n")
        .replace("=new,test", "=new,test,odd:verb rare");
    sandbox.write("data/labels.csv", labels.replace(",train", ",train,early"));
    let report = sandbox.run(&format!("{EVAL} --clean-only")).result();
    let subsets = &report["conditions"]["clean"]["subsets"];
    assert_eq!(subsets["early"], json!({"action": null, "verb": null, "noun": null}));
    assert_eq!(
        [&subsets["odd"]["verb"]["top5"], &subsets["odd"]["noun"]],
        [&json!(100.0), &json!(null)]
    );
    assert_eq!(
        subsets["rare"]["action"],
        json!({"clips": 1, "top1": 0.0, "top5": 0.0, "mean_top5_recall": 0.0})
    );
    assert!(report["avgc"].is_null() && report["conditions"].as_object().unwrap().len() == 1);
}

#[test]
fn streaming_scores_the_latest_prediction_that_was_finished_in_time() {
    let (sandbox, _) = with_dataset();
    let said = |flags: &str| {
        let report = sandbox.run(&format!("{EVAL} --clean-only --csv e.csv{flags}")).result();
        let mut rows = csv::Reader::from_path(sandbox.path("e.csv")).unwrap();
        let mut chances: Vec<_> = rows.records().map(|row| row.unwrap()[7].to_owned()).collect();
        // The action that the model does not know comes between two steps' actions.
        chances.remove(8);
        (chances, report["streaming"].clone())
    };
    // Each action starts 1.1 s after a frame, which leaves 100 ms.
    let (offline, _) = said("");
    assert_eq!(said(" --streaming --latency-ms 100").0, offline);

    let (late, timing) = said(" --streaming --latency-ms 101");
    assert!(late[0].is_empty() && late[1..] == offline[..23], "{late:?}");
    assert_eq!([&timing["clips_too_late"], &timing["skipped"], &timing["predictions"]], [1, 0, 24]);

    let (slow, timing) = said(" --streaming --latency-ms 500");
    let every_other = (2..24).map(|step| offline[step / 2 * 2 - 2].clone());
    assert_eq!(slow[2..], every_other.collect::<Vec<_>>());
    assert_eq!([&timing["clips_too_late"], &timing["skipped"]], [2, 11]);

    let measured = sandbox.run(&format!("{EVAL} --streaming")).result();
    assert!(
        measured["streaming"]["measured"] == true
            && measured["conditions"]["mask"]["trs_auroc"].is_f64()
    );
}
