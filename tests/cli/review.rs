//! Tests of `forelook review` through its routes, with no browser. What it says of any moment must be
//! what `run` says there, and its scores those of `eval`.

use std::io::Write;

use serde_json::{Value, json};

use crate::compatibility::stored_by;
use crate::dashboard::request;
use crate::running::Running;
use crate::sandbox::{DIM, Sandbox, npy, values};

pub const MODELS: &str = "--model follower.safetensors --model model.safetensors";

pub struct Review {
    pub run: Running,
    pub url: String,
}

impl Review {
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let listen = if arguments.contains("--listen") { "" } else { " --listen 0" };
        let mut run = Running::start(&mut sandbox.command(&format!("review {arguments}{listen}")));
        Self { url: run.logged("Review: "), run }
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        let (status, body) = request(&format!("{}{route}", self.url), &[], None);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    fn prediction_at(&self, video: usize, model: usize, t_s: f64) -> Value {
        let mut moment = self.get(&format!("videos/{video}/moment?t_s={t_s}"));
        of_the_model(moment["models"][model]["prediction"].take())
    }

    /// Seeks back and forth to every step, and to just before the next.
    #[track_caller]
    fn assert_says(&self, (video, model): (usize, usize), played: &[Value]) {
        assert!(played.len() > 5);
        let inward = (0..played.len())
            .map(|at| if at % 2 == 0 { played.len() - 1 - at / 2 } else { at / 2 });
        for expected in inward.map(|at| &played[at]) {
            for later_s in [0.0, 0.1] {
                let t_s = expected["t"].as_f64().unwrap() + later_s;
                assert_eq!(self.prediction_at(video, model, t_s), of_the_model(expected.clone()));
            }
        }
    }
}

/// Leaves out what depends on the run, and not on the model.
fn of_the_model(mut prediction: Value) -> Value {
    if let Some(keys) = prediction.as_object_mut() {
        keys.retain(|key, _| {
            !["type", "stream", "latency_ms", "wall_time_s"].contains(&key.as_str())
        });
    }
    prediction
}

/// Records a stored video's features with a gap, a lost frame, a reset and an injected fault.
pub fn record_eventful(sandbox: &Sandbox) -> Vec<Value> {
    let bytes = sandbox.read("data/features/c.npy");
    let array = npyz::NpyFile::new(&bytes[..]).unwrap();
    let dim = array.shape()[1] as usize;
    let flags = "--stdin-format jsonl --record r.mcap --listen 0 --corrupt mask@12-14";
    let command = format!("run - --model follower.safetensors {flags}");
    let mut run = Running::start(&mut sandbox.command(&command));
    let (url, mut input) = (run.logged("Dashboard: "), run.child.stdin.take().unwrap());
    for (step, row) in array.into_vec::<f32>().unwrap().chunks(dim).cycle().take(120).enumerate() {
        if step == 40 {
            assert_eq!(request(&format!("{url}streams/0/forget"), &[], Some("")).0, 204);
        }
        if !(20..26).contains(&step) {
            let line = json!({"t": step as f64 / 4.0, "features": (step != 30).then_some(row)});
            writeln!(input, "{line}").unwrap();
            run.next("prediction");
        }
    }
    drop(input);
    assert_eq!(run.exit_code(), Some(0));
    let row = |at: usize| format!("r,{0},{0}.5,take,{1}\n", 3 + 2 * at, ["cup", "pan"][at % 2]);
    sandbox.write(
        "r.csv",
        "video,start_s,end_s,verb,noun\n".to_owned() + &(0..13).map(row).collect::<String>(),
    );
    run.predictions_seen()
}

#[test]
fn seeking_gives_what_playing_through_gave() {
    let sandbox = stored_by("2");
    let recorded = record_eventful(&sandbox);
    let review = Review::start(&sandbox, &format!("r.mcap {MODELS}"));
    review.assert_says((0, 0), &recorded);
    let other = sandbox.run("run r.mcap --model model.safetensors --speed max").predictions();
    review.assert_says((0, 1), &other);
    assert_eq!(review.prediction_at(0, 0, 5.5), Value::Null);

    let lanes = &review.get("videos/0/overview")["lanes"];
    assert_eq!(lanes["gaps"], json!([[5.0, 6.5, "lost", "plain"], [7.5, 7.75, "lost", "plain"]]));
    assert_eq!(lanes["injected"], json!([[12.0, 14.0, "mask:high", "plain"]]));
    assert_eq!(lanes["resets_s"], json!([10.0]));
    let latencies: Vec<_> = recorded.iter().map(|said| &said["latency_ms"]).collect();
    assert_eq!(lanes["models"][0]["latency_ms"], json!(latencies));
}

#[test]
fn what_a_live_run_skipped_is_shown_as_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("long.npy", npy(&values(1500 * DIM), DIM));
    let live = sandbox.run("run long.npy --model m --speed max --live --record r.mcap").result();
    let played = sandbox.run("run r.mcap --model m --speed max").predictions();
    let review = Review::start(&sandbox, "r.mcap --model m");
    let gaps = review.get("videos/0/overview")["lanes"]["gaps"].take();
    let steps = |gap: &Value| 4.0 * (gap[1].as_f64().unwrap() - gap[0].as_f64().unwrap());
    let skipped: f64 = gaps.as_array().unwrap().iter().map(steps).sum();
    assert!(skipped > 0.0 && live["dropped"]["superseded"] == skipped as u64, "{skipped} {live}");
    for said in played.iter().rev().take(20) {
        assert_eq!(
            review.prediction_at(0, 0, said["t"].as_f64().unwrap()),
            of_the_model(said.clone())
        );
    }
}

#[test]
fn released_recordings_open_with_every_stream() {
    let sandbox = stored_by("1");
    let review =
        Review::start(&sandbox, "run.mcap --model model.safetensors --labels data/labels.csv");
    let played = sandbox.run("run run.mcap --model model.safetensors --speed max").predictions();
    let names = review.get("session")["videos"].take();
    assert_eq!([&names[0]["name"], &names[1]["name"]], ["c", "standard input"]);
    for stream in [0, 1] {
        let own = played.iter().filter(|said| said["stream"] == stream.to_string().as_str());
        review.assert_says((stream, 0), &own.cloned().collect::<Vec<_>>());
    }
    let has_truth =
        |video| review.get(&format!("videos/{video}/overview"))["lanes"]["truth"] != json!([]);
    assert_eq!([0, 1].map(has_truth), [true, false]);
}

#[test]
fn scores_are_evals_and_mistakes_are_its_misses() {
    let sandbox = stored_by("2");
    record_eventful(&sandbox);
    for (source, route, evaluated) in [
        ("data", "videos/0/scores?split=val", "data --split val --streaming --latency-ms 0"),
        ("r.mcap --labels r.csv", "videos/0/scores", "r.mcap --labels r.csv"),
    ] {
        let review = Review::start(&sandbox, &format!("{source} {MODELS}"));
        let (scores, mut misses) = (review.get(route), 0.0);
        for (at, model) in ["follower", "model"].into_iter().enumerate() {
            let command =
                format!("eval --data {evaluated} --model {model}.safetensors --clean-only");
            let report = sandbox.run(&command).result();
            for key in ["clips", "conditions", "streaming", "fixed_guess"] {
                assert_eq!(scores[at][key], report[key], "{key} of {model} on {source}");
            }
            let top1 = report["conditions"]["clean"]["top1"].as_f64().unwrap();
            misses += report["clips"].as_f64().unwrap() * (1.0 - top1 / 100.0);
        }
        if source != "data" {
            let mistakes = &review.get("videos/0/overview")["mistakes"];
            assert!(
                misses > 1.5 && mistakes["count"] == misses.round() as u64,
                "{misses} {mistakes}"
            );
            let listed = mistakes["listed"].as_array().unwrap();
            assert!(listed.is_sorted_by_key(|it| it["said"][0][1]["p"].as_f64().map(|p| -p)));
        }
    }
}

#[test]
fn a_recording_of_a_video_scores_as_that_video_does_in_its_dataset() {
    let sandbox = stored_by("2");
    sandbox.write("c.csv", sandbox.text("data/labels.csv").replace("c,5,5.5", "c,6,6.5"));
    let eval = |data: &str| {
        let command = format!("eval --data {data} --labels c.csv --model follower.safetensors");
        sandbox.run(&command).result()
    };
    let (recording, folder) = (eval("run.mcap"), eval("data --streaming --latency-ms 0"));
    assert_eq!(recording["clips"], 3);
    for key in ["clips", "conditions", "avgc", "streaming"] {
        assert_eq!(recording[key], folder[key], "{key}");
    }
}

#[test]
fn what_cannot_be_reviewed_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.run("run take.npy --model m --speed max --record r.mcap").result();
    sandbox.write("other.csv", "video,start_s,end_s,verb,noun\ntaek,2,3,cut,cup\n");
    for (arguments, code, part) in [
        ("review r.mcap --model m --model m --model m", 2, "once or twice"),
        ("review r.mcap --model v", 1, "`thumbnail`"),
        ("review r.mcap --model m --labels other.csv", 1, "no row is within `take`"),
        ("review take.npy --model m", 1, "array of features"),
        ("review 0 --model v", 1, "--record"),
        ("review absent.mp4 --model v", 1, "absent.mp4"),
        ("eval --data r.mcap --model m", 1, "--labels"),
    ] {
        sandbox.run(arguments).assert_refused(code, &[part]);
    }
}

#[test]
fn a_damaged_recording_opens_up_to_the_damage_and_is_never_scored() {
    let sandbox = Sandbox::new();
    sandbox.write("long.npy", npy(&values(400 * DIM), DIM));
    sandbox.write("l.csv", "video,start_s,end_s,verb,noun\nlong,2,3,cut,cup\n");
    sandbox.run("run long.npy --model m --speed max --record r.mcap --part-size 0.05").result();
    std::fs::remove_file(sandbox.path("r.part002.mcap")).unwrap();
    let mut review = Review::start(&sandbox, "r.mcap --model m");
    assert!(review.get("session")["damage"].as_str().unwrap().contains("this part is missing"));
    assert!(review.get("videos/0/overview")["lanes"]["end_s"].as_f64() < Some(50.0));
    sandbox.run("eval --data r.mcap --labels l.csv --model m").assert_refused(1, &["is missing"]);
    review.run.signal("INT");
    assert_eq!(review.run.exit_code(), Some(0));
}

#[test]
fn a_recording_that_was_cut_off_says_so_and_a_whole_one_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("long.npy", npy(&values(400 * DIM), DIM));
    sandbox.run("run long.npy --model m --speed max --record r.mcap").result();
    let whole = sandbox.read("r.mcap");
    sandbox.write("cut.mcap", &whole[..whole.len() / 100 * 99]);
    let [whole, cut] = ["r", "cut"].map(|name| {
        Review::start(&sandbox, &format!("{name}.mcap --model m")).get("session")["damage"].take()
    });
    assert!(whole.is_null() && cut.as_str().unwrap().contains("not closed"), "{whole} {cut}");
}

#[cfg(feature = "video")]
#[test]
fn a_video_is_reviewed_as_it_is_run() {
    let sandbox = Sandbox::new();
    sandbox.film("a_ball.mkv", &crate::media::ball(6, (10, 1)));
    sandbox
        .write("l.csv", "video,start_s,end_s,verb,noun\nA_Ball.mkv,2,3,cut,cup\nb,1,2,cut,cup\n");
    let review = Review::start(&sandbox, "a_ball.mkv --model v --labels l.csv");
    review.assert_says((0, 0), &sandbox.run("run a_ball.mkv --model v --speed max").predictions());
    let report =
        sandbox.run("eval --data a_ball.mkv --labels l.csv --model v --clean-only").result();
    let top5 = |report: &Value| report["conditions"]["clean"]["top5"].clone();
    assert_eq!(
        (&report["clips"], top5(&report)),
        (&json!(1), top5(&review.get("videos/0/scores")[0]))
    );
}
