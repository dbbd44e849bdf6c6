//! These tests give `forelook` synthetic pictures that are large enough to be judged. They follow a
//! camera's fault through a run, a recording, extraction, training and evaluation.

use serde_json::{Value, json};

use crate::sandbox::{Finished, Sandbox, assert_agree};

const RUN: &str = "run room --model v --fps 4 --speed max";

/// Writes a room of patches at 4 frames a second, which moves by `pace` pixels with each.
fn film(sandbox: &Sandbox, folder: &str, frames: std::ops::Range<u32>, pace: u32, room: u32) {
    std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    for frame in frames {
        let shade = |x: u32, y: u32| {
            let (x, y) = (x + pace * (frame % 16), y + frame * pace / 3 % 5);
            let patch = ((3 * x + y) / (31 + 4 * room) * 7 + (3 * y + 900 - x) / 29 * 13 + room)
                .pow(2)
                % 11;
            [(60 + 11 * patch) as u8; 3].into()
        };
        let path = sandbox.path(&format!("{folder}/{frame}.bmp"));
        image::RgbImage::from_fn(128, 72, shade).save(path).unwrap();
    }
}

const HOME: u32 = 0;

fn with_room(pace: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    film(&sandbox, "room", 0..32, pace, HOME);
    sandbox
}

fn camera_events(run: &Finished) -> Vec<Value> {
    let records = run.records().into_iter();
    let of_camera =
        records.filter(|record| record["type"] == "event" && record["camera"].is_string());
    of_camera.map(|event| json!([event["event"], event["camera"], event["t"]])).collect()
}

fn values_of(key: &str, run: &Finished) -> Vec<Value> {
    run.predictions().iter().map(|prediction| prediction[key].clone()).collect()
}

#[test]
fn each_injected_fault_is_named_and_its_recording_replays_exactly() {
    let sandbox = with_room(3);
    for (fault, camera, start_s) in [
        ("occlusion", "covered", 3.25),
        ("blackout", "dark", 3.25),
        ("overexposure", "glare", 3.25),
        ("motion-blur", "blurred", 3.75),
        ("camera-freeze", "frozen", 3.5),
    ] {
        let run = sandbox.run(&format!("{RUN} --corrupt {fault}@3-6 --record {fault}.mcap"));
        let events = camera_events(&run);
        assert!(events[0][2].as_f64().unwrap() <= start_s, "{fault}: {events:?}");
        let started = json!(["camera_fault_started", camera, events[0][2]]);
        assert_eq!(events, [started, json!(["camera_fault_ended", camera, 6.5])], "{fault}");

        let predictions = run.predictions();
        let said = |at: usize| {
            json!(["state", "camera", "unsure_because"].map(|key| &predictions[at][key]))
        };
        assert_eq!(said(23), json!(["unsure", camera, ["camera"]]), "{fault}");
        assert_eq!([said(11), said(31)], [0; 2].map(|_| json!(["ready", "ok", []])), "{fault}");

        let replay = sandbox.run(&format!("run {fault}.mcap --model v --speed max"));
        assert_agree(&replay.predictions(), &predictions, 0.0);
        assert_eq!(camera_events(&replay), events);
    }
}

#[test]
fn features_alone_say_nothing_of_a_camera() {
    let run = Sandbox::new().run("run take.npy --model m --speed max");
    for key in ["camera", "camera_fault", "familiar"] {
        assert_eq!(run.predictions()[20].get(key), Some(&Value::Null), "{key}");
    }
}

#[test]
fn a_still_picture_is_frozen_unless_the_camera_is_on_a_tripod_and_a_replay_knows_that() {
    let sandbox = with_room(0);
    sandbox.write("still.toml", "source = 'room'\nfps = 4\ntripod = true");
    let last = |command: &str| values_of("camera", &sandbox.run(command)).pop().unwrap();
    assert_eq!(last(RUN), "frozen");
    assert_eq!(last(&format!("{RUN} --tripod --record still.mcap")), "ok");
    assert_eq!(last("run still.mcap --model v --speed max"), "ok");
    assert_eq!(last("run still.toml --model v --speed max"), "ok");
}

#[test]
fn extraction_stores_the_evidence_and_adds_it_to_a_folder_that_has_only_features() {
    const EXTRACT: &str =
        "extract --data in --out out --fps 4 --backbone thumbnail --frame-size 4x3";
    const STORED: [&str; 3] = ["features", "camera-evidence", "spoiled-features"];
    let sandbox = Sandbox::new();
    film(&sandbox, "in/a", 0..16, 3, HOME);
    film(&sandbox, "in/a", 16..24, 0, HOME);
    assert_eq!(sandbox.run(EXTRACT).result()["frames"], 24);
    let stored = || STORED.map(|folder| sandbox.read(&format!("out/{folder}/a.npy")));
    let (first, of_pictures) = (stored(), sandbox.run("run in/a --model v --fps 4 --speed max"));
    let of_features = || sandbox.run("run out/features/a.npy --model v --speed max");
    assert_agree(&of_features().predictions(), &of_pictures.predictions(), 0.0);
    assert_eq!(values_of("camera", &of_features())[23], "frozen");

    for folder in &STORED[1..] {
        std::fs::remove_dir_all(sandbox.path(&format!("out/{folder}"))).unwrap();
    }
    assert_eq!(values_of("camera", &of_features())[23], Value::Null);
    assert_eq!(sandbox.run(EXTRACT).result()["frames"], 0);
    assert!(stored() == first);

    sandbox.write("out/features/a.npy", crate::sandbox::npy(&crate::sandbox::values(30 * 36), 36));
    let replaced = of_features();
    assert!(replaced.stderr.contains("evidence is not used"), "{}", replaced.stderr);
    assert_eq!(values_of("camera", &replaced)[23], Value::Null);
}

#[cfg(feature = "torch")]
mod trained {
    use super::*;

    const SMALL: &str = "--data data --fps 4 --backbone thumbnail --device cpu --set width=8 \
        --set heads=2 --set layers=1 --set feed_forward=8 --set min_epochs=1 --set max_epochs=2";

    /// Adds four takes, whose second has two seconds of black, and trains `model` on them.
    fn train(pace: u32) -> (Sandbox, Finished) {
        let (sandbox, mut labels) =
            (Sandbox::new(), "video,start_s,end_s,verb,noun,split\n".to_owned());
        for (take, split) in (0..).zip(["train", "train", "val", "test"]) {
            film(&sandbox, &format!("data/videos/{take}"), 0..48, pace, HOME);
            for (start_s, noun) in [(4, "cup"), (7, "pan"), (11, "cup")] {
                labels += &format!("{take},{start_s},{start_s},take,{noun},{split}\n");
            }
        }
        for frame in 17..25 {
            let path = sandbox.path(&format!("data/videos/1/{frame}.bmp"));
            image::RgbImage::new(128, 72).save(path).unwrap();
        }
        sandbox.write("data/labels.csv", labels);
        let training = sandbox.run(&format!("train {SMALL} --out model"));
        training.result();
        (sandbox, training)
    }

    #[test]
    fn a_model_skips_bad_pictures_and_knows_its_own_room() {
        let (sandbox, training) = train(3);
        assert!(
            training.stderr.contains("8 of 96 training pictures are bad"),
            "{}",
            training.stderr
        );
        film(&sandbox, "elsewhere", 0..12, 3, HOME + 5);
        let last = |source: &str| {
            let run = sandbox.run(&format!("run {source} --model model --fps 4 --speed max"));
            let last = run.predictions().pop().unwrap();
            json!([last["familiar"], last["unsure_because"][0] == "unfamiliar"])
        };
        assert_eq!(last("data/videos/3"), json!([true, false]));
        assert_eq!(last("elsewhere"), json!([false, true]));
        assert_eq!(last("elsewhere --any-scene"), json!([null, false]));
    }

    #[test]
    fn a_model_trained_on_a_tripod_calls_no_picture_frozen() {
        let (sandbox, training) = train(0);
        assert!(training.stderr.contains("The camera stands still"), "{}", training.stderr);
        let run = sandbox.run("run data/videos/3 --model model --fps 4 --speed max");
        assert!(values_of("camera", &run).iter().all(|camera| camera == "ok"));
    }

    #[test]
    fn a_paper_model_learns_nothing_from_the_evidence() {
        let (sandbox, _) = train(3);
        sandbox.run("extract --data data --out out --fps 4 --backbone thumbnail").result();
        let weights = |recipe: &str| {
            let small = SMALL.replace("data --fps 4 --backbone thumbnail", "out");
            sandbox.run(&format!("train {small} --config {recipe} --out again")).result();
            sandbox.read("again")
        };
        let with_evidence = ["paper", "stream"].map(weights);
        for folder in ["out/camera-evidence", "out/spoiled-features"] {
            std::fs::remove_dir_all(sandbox.path(folder)).unwrap();
        }
        assert!(weights("paper") == with_evidence[0], "the paper's model changed");
        assert!(weights("stream") != with_evidence[1], "the evidence went unused");
    }

    #[test]
    fn eval_and_study_run_the_camera_suite() {
        let (sandbox, _) = train(3);
        let eval =
            |flags: &str| sandbox.run(&format!("eval --data data --model model --fps 4{flags}"));
        let suite = eval("").result()["camera_suite"].take();
        let (clean, faults) = suite.as_array().unwrap().split_first().unwrap();
        assert_eq!(json!([clean["fault"], clean["caught"]]), json!(["clean", null]));
        assert_eq!(faults.len(), 9);
        for row in faults {
            let is_soon = row["delay_s"].as_f64().is_some_and(|delay_s| delay_s <= 0.5);
            assert!(
                row["caught"] == 100.0 && is_soon && row["top1_without_checks"].is_number(),
                "{row}"
            );
        }
        for flag in [" --no-camera-suite", " --clean-only"] {
            assert_eq!(eval(flag).result().get("camera_suite"), None);
        }

        let study = sandbox.run(&format!("study {SMALL} --seeds 0 --out study")).result();
        assert_eq!(study["camera_suite"]["stream"], suite);
        assert!(sandbox.text("study/report.html").contains("Camera faults: TRS+CA"));
    }
}
