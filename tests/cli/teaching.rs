//! Tests of `forelook teach` through its routes, with no browser. They check what reaches the dataset
//! folder, and what survives a failure.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::dashboard::{agent, request};
use crate::media::ball;
use crate::running::{Running, eventually};
use crate::sandbox::Sandbox;

pub const QUICK: &str = "--data data --backbone thumbnail --listen 0";

pub struct TeachServer {
    pub run: Running,
    pub url: String,
}

impl TeachServer {
    pub fn start(command: &mut Command) -> Self {
        let mut run = Running::start(command);
        Self { url: run.logged("Teach: "), run }
    }

    fn on_scene(sandbox: &Sandbox) -> Self {
        Self::start(&mut sandbox.command(&format!("teach scene:1 {QUICK}")))
    }

    pub fn get(&self, route: &str) -> Value {
        serde_json::from_str(&request(&format!("{}{route}", self.url), &[], None).1).unwrap()
    }

    pub fn library(&self) -> Value {
        self.get("library")[1].take()
    }

    fn try_post(&self, route: &str, body: &Value) -> (u16, String) {
        request(&format!("{}{route}", self.url), &[], Some(&body.to_string()))
    }

    #[track_caller]
    pub fn post(&self, route: &str, body: &Value) -> Value {
        let (status, answer) = self.try_post(route, body);
        assert_eq!(status, 200, "{answer}");
        serde_json::from_str(&answer).unwrap()
    }

    fn upload(&self, route: &str, bytes: &[u8]) -> (u16, String) {
        let mut response = agent().post(format!("{}{route}", self.url)).send(bytes).unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    /// Waits until the take is this long, and gives the camera's time at its start.
    fn record_for(&self, length_s: f64) -> f64 {
        let mut recording = Value::Null;
        eventually("the take is long enough", || {
            recording = self.get("state")["recording"].take();
            recording["length_s"].as_f64() >= Some(length_s)
        });
        recording["origin_s"].as_f64().unwrap()
    }

    pub fn await_features(&self, takes: usize) -> Vec<f64> {
        let mut lengths_s = Vec::new();
        eventually("every take has features", || {
            let library = self.library();
            let all = library["takes"].as_array().unwrap().iter();
            lengths_s = all.filter_map(|take| take["length_s"].as_f64()).collect();
            lengths_s.len() == takes
        });
        lengths_s
    }
}

fn label(video: &str, start_s: f64, verb: &str) -> Value {
    json!({"video": video, "start_s": start_s, "end_s": start_s + 0.5, "verb": verb, "noun": "ball"})
}

fn files_in(folder: &std::path::Path) -> Vec<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

#[test]
fn a_take_has_its_features_and_marks_as_soon_as_it_stops() {
    let sandbox = Sandbox::new();
    let mut server = TeachServer::on_scene(&sandbox);
    server.post("record", &json!(true));
    let origin_s = server.record_for(2.0);
    for (t_s, action) in
        [(0.5, json!(["cut", "=bread"])), (1.0, json!(["take", "cup"])), (1.5, json!(null))]
    {
        server.post("mark", &json!({"t_s": origin_s + t_s, "action": action}));
    }
    // Ctrl-C in the middle of a take finishes it.
    server.run.signal("INT");
    assert_eq!(server.run.exit_code(), Some(0));
    let rows = "take_01,0.50,1.00,cut,'=bread\ntake_01,1.00,1.50,take,cup\n";
    assert_eq!(sandbox.text("data/labels.csv"), format!("video,start_s,end_s,verb,noun\n{rows}"));

    let extract = |out| {
        sandbox.run(&format!("extract --data data --backbone thumbnail --out {out}")).result()
    };
    assert!(extract("data")["already_done"] == 1 && extract("again")["extracted"] == 1);
    let [as_recorded, from_video] = ["data", "again"].map(|folder| {
        let bytes = sandbox.read(&format!("{folder}/features/take_01.npy"));
        npyz::NpyFile::new(&bytes[..]).unwrap().into_vec::<f32>().unwrap()
    });
    let squares =
        |values: &mut dyn Iterator<Item = f32>| values.map(|value| value * value).sum::<f32>();
    let difference = squares(&mut as_recorded.iter().zip(&from_video).map(|(a, b)| a - b));
    assert_eq!(as_recorded.len(), from_video.len());
    assert!(difference < 0.005 * squares(&mut from_video.iter().copied()), "{difference}");
}

#[test]
fn marks_wait_while_the_labels_cannot_be_read() {
    let sandbox = Sandbox::new();
    let server = TeachServer::on_scene(&sandbox);
    server.post("record", &json!(true));
    let origin_s = server.record_for(1.0);
    let mark = |t_s: f64, action| {
        server.try_post("mark", &json!({"t_s": origin_s + t_s, "action": action}))
    };
    mark(0.25, json!(["cut", "bread"]));
    let sound = sandbox.text("data/labels.csv");
    sandbox.write("data/labels.csv", sound.clone() + "take_01,soon,4,cut,bread\n");
    assert!(mark(0.5, json!(["take", "cup"])).1.contains("marks are kept"));
    mark(0.75, json!(null));
    assert_eq!(server.library()["labels"].as_array().unwrap().len(), 1);
    sandbox.write("data/labels.csv", sound);
    let rows = "take_01,0.25,0.50,cut,bread\ntake_01,0.50,0.75,take,cup\n";
    eventually("the marks are saved", || sandbox.text("data/labels.csv").ends_with(rows));
}

#[test]
fn a_killed_take_keeps_its_marks_and_all_but_its_last_second() {
    let sandbox = Sandbox::new();
    let mut server = TeachServer::on_scene(&sandbox);
    server.post("record", &json!(true));
    let origin_s = server.record_for(4.0);
    server.post("mark", &json!({"t_s": origin_s + 2.0, "action": ["cut", "bread"]}));
    server.run.signal("KILL");
    server.run.exit_code();

    let server = TeachServer::on_scene(&sandbox);
    assert!(server.await_features(1)[0] >= 3.0);
    assert_eq!(server.library()["labels"][0]["start_s"], 2.0);
    server.post("record", &json!(true));
    assert_eq!(server.get("state")["recording"]["take"], "take_02");
}

#[test]
fn a_write_that_fails_ends_the_take_and_loses_no_label() {
    let sandbox = Sandbox::new();
    // GStreamer's index of its plug-ins is larger than the limit.
    sandbox.run("doctor").result();
    let server = TeachServer::start(
        &mut sandbox.limited("ulimit -f 400", &format!("teach scene:1 {QUICK}")),
    );
    server.post("record", &json!(true));
    server.post("mark", &json!({"t_s": 0, "action": ["cut", "bread"]}));
    eventually("the take stops", || server.get("state")["trouble"][0] == 1);
    assert!(
        server.get("state")["trouble"][1].as_str().unwrap().contains("what was written is kept")
    );

    let before = sandbox.text("data/labels.csv");
    let many = vec![json!({"to": label("take_01", 0.0, &"v".repeat(90))}); 5000];
    assert!(server.try_post("edit", &json!(many)).1.contains("Free some space"));
    assert!(before.contains("cut,bread") && sandbox.text("data/labels.csv") == before);
    assert!(server.await_features(1)[0] > 0.0);
}

#[test]
fn added_files_stay_inside_the_folder_and_replace_nothing() {
    let sandbox = Sandbox::new();
    sandbox.film("ball.mkv", &ball(2, (10, 1)));
    let (server, video) = (TeachServer::on_scene(&sandbox), sandbox.read("ball.mkv"));
    assert_eq!(server.upload("add-video?name=a%20ball.mkv", &video).0, 200);
    for (name, bytes, part) in [
        ("..%2Fout.mkv", &video[..], "not the name of a video"),
        (".hidden.mkv", &video, "not the name of a video"),
        ("notes.sh", &video, "not the name of a video"),
        ("A%20Ball.mp4", &video, "already"),
        ("text.mp4", b"no video at all", "text.mp4"),
    ] {
        let (status, answer) = server.upload(&format!("add-video?name={name}"), bytes);
        assert!(status == 422 && answer.contains(part), "{answer}");
    }
    assert_eq!(files_in(&sandbox.path("data/videos")), ["a ball.mkv"]);
    let labels = b"video;start_s;end_s;verb;noun;who\nA Ball.mkv;0,5;1;throw;ball;me\n";
    assert_eq!(server.upload("add-labels?name=l.csv", labels), (200, "1".to_owned()));
    assert!(
        server.await_features(1) == [2.0] && server.library()["labels"][0]["video"] == "a ball"
    );

    let foreign = request(
        &format!("{}discard", server.url),
        &[("origin", "http://other.test")],
        Some("\"a ball\""),
    );
    assert!(foreign.0 == 403 && server.try_post("discard", &json!("../../ball")).0 == 422);
    server.post("discard", &json!("a ball"));
    assert_eq!(files_in(&sandbox.path("data/discarded")), ["a ball.csv", "a ball.mkv"]);
    assert!(sandbox.text("data/discarded/a ball.csv").contains("throw,ball,me"));
    assert_eq!((&server.library()["takes"], &server.library()["labels"]), (&json!([]), &json!([])));
}

#[test]
fn a_large_upload_arrives_whole_and_a_second_discard_of_its_name_keeps_both() {
    let sandbox = Sandbox::new();
    sandbox
        .film("snow.mkv", "videotestsrc pattern=snow num-buffers=50 ! video/x-raw,framerate=10/1");
    let (server, video) = (TeachServer::on_scene(&sandbox), sandbox.read("snow.mkv"));
    assert!(video.len() > 2 << 20);
    let discards = ["throw", "catch"].map(|verb| {
        assert_eq!(server.upload("add-video?name=a.mkv", &video).0, 200);
        server.post("edit", &json!([{"to": label("a", 1.0, verb)}]));
        server.post("discard", &json!("a"))
    });
    assert_eq!(server.library()["discarded"], json!(["a", "a (2)"]));
    server.post("reverse", &json!({"change": discards[1], "is_undo": true}));
    assert!(sandbox.read("data/videos/a.mkv") == video);
    assert!(sandbox.text("data/labels.csv").ends_with("noun\na,1.00,1.50,catch,ball\n"));
    assert!(server.try_post("restore", &json!("a")).1.contains("there is a take `a` already"));
}

#[test]
fn a_mark_that_ends_where_it_began_leaves_no_label() {
    let sandbox = Sandbox::new();
    let server = TeachServer::on_scene(&sandbox);
    server.post("record", &json!(true));
    let t_s = server.record_for(1.0) + 0.5;
    for action in [json!(["cut", "bread"]), json!(null)] {
        server.post("mark", &json!({"t_s": t_s, "action": action}));
    }
    assert_eq!(server.library()["labels"], json!([]));
}

#[test]
fn too_little_data_is_said_plainly_and_a_spreadsheets_changes_show() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        sandbox.film(&format!("data/videos/{name}.mkv"), &ball(6, (10, 1)));
    }
    let server = TeachServer::on_scene(&sandbox);
    assert!(server.try_post("go-live", &json!(true)).1.contains("no model yet"));
    server
        .post("edit", &json!([{"to": label("a", 3.0, "throw")}, {"to": label("a", 5.0, "catch")}]));
    server.post("train", &json!(true));
    eventually("training is refused", || server.get("state")["trouble"][0] == 1);
    assert!(server.get("state")["trouble"][1].as_str().unwrap().contains("two labelled takes"));

    sandbox.write(
        "data/labels.csv",
        sandbox.text("data/labels.csv") + "b,3,4,throw,ball\nb,5,6,catch,ball\n",
    );
    eventually("the new rows show", || server.library()["labels"].as_array().unwrap().len() == 4);
    server.post("train", &json!(true));
    eventually("there is a verdict", || server.library()["verdict"].is_object());
    let library = server.library();
    assert!(
        library["verdict"]["standing"] == "too_little_data"
            && library["verdict"]["accuracy"].is_null()
    );
    assert!(library["has_model"] == true && library["has_new_labels"] == false);
    server.post("edit", &json!([{"from": label("a", 3.0, "throw")}]));
    assert_eq!(server.library()["has_new_labels"], true);
}

#[test]
fn a_folder_that_cannot_be_taught_is_refused_and_left_as_it_was() {
    let sandbox = Sandbox::with_task();
    sandbox.run(&format!("teach scene:1 {QUICK}")).assert_refused(1, &["from outside Forelook"]);
    assert_eq!(files_in(&sandbox.path("data")), ["dataset.toml", "features", "labels.csv"]);

    let sandbox = Sandbox::new();
    let server = TeachServer::on_scene(&sandbox);
    sandbox.run(&format!("teach scene:2 {QUICK}")).assert_refused(1, &["has it open"]);
    drop(server);
    sandbox
        .run(&format!("teach scene:1 {QUICK} --frame-size 8x8"))
        .assert_refused(1, &["another backbone, frame size"]);
}
