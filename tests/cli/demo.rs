//! These tests run `forelook demo` from its first drawing to its last prediction. They check that
//! it learns its synthetic task, and that it cleans up when it is stopped.

use crate::running::Running;
use crate::sandbox::{Sandbox, assert_agree};

#[test]
fn the_demo_learns_its_synthetic_task_catches_a_covered_and_a_blurred_lens_and_ends_by_itself() {
    let sandbox = Sandbox::new();
    let demo = sandbox.run("demo --out demo --speed max --threads 1 --seconds 20 --listen 0");
    assert!(
        demo.stderr.contains("scene is synthetic") && demo.stderr.contains("Dashboard: "),
        "{}",
        demo.stderr
    );
    let predictions = demo.predictions();
    let at = |t_s: f64| predictions.iter().find(|prediction| prediction["t"] == t_s).unwrap();
    let trusted =
        at(7.5)["reliability"].as_array().unwrap().iter().map(|r| r.as_f64().unwrap() > 0.5);
    assert!(trusted.eq((0..10).map(|position| position < 7)), "{}", at(7.5));
    for (t_s, camera, state) in
        [(9.0, "covered", "unsure"), (18.0, "blurred", "unsure"), (14.0, "ok", "ready")]
    {
        assert!(at(t_s)["camera"] == camera && at(t_s)["state"] == state, "{}", at(t_s));
    }

    // Always guessing one action would score 10.
    let model = sandbox.run("inspect demo/model.safetensors").result();
    assert!(model["training"]["val_top1"].as_f64().unwrap() > 80.0, "{model}");
    let mut replay = sandbox.command("run --model demo/model.safetensors --listen 0 --threads 1");
    replay.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/pipelines/replay.toml"));
    assert_agree(
        &crate::sandbox::Finished::of(replay.spawn().unwrap()).predictions(),
        &predictions,
        0.0,
    );
    let checked =
        "run demo/take.mcap --model demo/model.safetensors --speed max --labels demo/take.csv";
    sandbox.run(checked).result();
    sandbox.run("demo --out demo").assert_refused(1, &["demo: it is not empty"]);
}

#[cfg(unix)]
#[test]
fn a_demo_stopped_early_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut demo = Running::start(sandbox.command("demo").env("TMPDIR", sandbox.path("tmp")));
    demo.logged("Drawing");
    demo.signal("INT");
    assert_eq!(demo.exit_code(), Some(0));
    assert_eq!(sandbox.path("tmp").read_dir().unwrap().count(), 0);
}
