//! What `bench` reports. How fast it ran is never checked here.

use serde_json::Value;

use crate::sandbox::Sandbox;

#[test]
fn a_recipe_is_timed_at_the_papers_classes_and_saved_as_json() {
    let sandbox = Sandbox::new();
    let printed =
        sandbox.run("bench --config paper --frames 3 --streams 2 --json new/report.json").result();
    let saved: Value = serde_json::from_slice(&sandbox.read("new/report.json")).unwrap();
    assert_eq!(saved, printed);
    assert!(saved["parameters"] == 9_043_787 && saved["predictions"] == 6, "{saved}");
    assert!(saved["step_ms"]["count"] == 3 && saved["latency_ms"]["count"] == 6, "{saved}");
    let [p50, p99] = ["p50", "p99"].map(|key| saved["step_ms"][key].as_f64().unwrap());
    assert!(0.0 < p50 && p50 <= p99);
}

#[test]
fn a_paced_run_accounts_for_every_frame() {
    let report = Sandbox::new().run("bench --model m --rate 500 --frames 50").result();
    let dropped = report["dropped"].as_object().unwrap().values();
    let outcomes = dropped.chain([&report["predictions"]]).map(|count| count.as_u64().unwrap());
    assert!(outcomes.sum::<u64>() == 50 && report["rate_hz"] == 500.0, "{report}");
}
