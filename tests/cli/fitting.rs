//! These tests hold the recipe `fit` to its word: it learns with no encoder, so every build can train.

use crate::sandbox::{Sandbox, assert_agree};

#[test]
fn a_model_with_no_encoder_learns_the_task_and_says_what_it_lacks() {
    let sandbox = Sandbox::with_task();
    let trained = sandbox.run("train --data data --config fit --out fitted --format text");
    assert!(trained.stdout.contains("none: the memory and the follower"), "{}", trained.stderr);
    let scores = sandbox.run("eval --data data --model fitted --clean-only").result();
    // A guess among the three actions scores 33.
    assert!(scores["conditions"]["clean"]["top1"].as_f64() > Some(80.0), "{scores}");

    let again = sandbox.run("train --data data --config fit --out again --threads 1 --seed 0");
    assert!(again.result()["val_top1"].is_null());
    assert!(sandbox.run("inspect again --format text").stdout.contains("no learnt encoder"));
    let [first, second] = ["fitted", "again"].map(|model| {
        sandbox.run(&format!("run data/features/v3.npy --model {model} --speed max")).predictions()
    });
    assert_eq!(first.len(), 147);
    assert_agree(&first, &second, 0.0);
}

#[test]
#[cfg(not(feature = "torch"))]
fn a_build_without_libtorch_fits_by_default_and_refuses_a_recipe_with_an_encoder() {
    let sandbox = Sandbox::with_task();
    let trained = sandbox.run("train --data data --out fitted");
    assert_eq!(trained.result()["settings"]["encoder"], false);
    assert!(trained.stderr.contains("leaves out the learnt encoder"), "{}", trained.stderr);
    sandbox.run("train --data data --config stream --out m2").assert_refused(1, &["--config fit"]);
}
