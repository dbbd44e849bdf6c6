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

    let csv = String::from_utf8(sandbox.read("e.csv")).unwrap();
    assert!(csv.lines().count() == 1 + 25 * 8 && csv.contains("a,3.0,cut,'=new,clean,"), "{csv}");
}

#[test]
fn a_clips_corruption_depends_on_the_seed_and_not_on_the_other_clips() {
    let (sandbox, labels) = with_dataset();
    let rows = |flags: &str| {
        sandbox.run(&format!("{EVAL} --csv e.csv{flags}")).result();
        String::from_utf8(sandbox.read("e.csv")).unwrap()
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
