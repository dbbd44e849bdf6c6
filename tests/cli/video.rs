use serde_json::json;

use crate::media::ball;
use crate::sandbox::{Finished, Sandbox, assert_agree, times_s};

#[test]
fn one_clip_at_any_rate_gives_the_same_steps_and_near_equal_predictions() {
    let sandbox = Sandbox::new();
    let uneven = format!("{} ! identity drop-probability=0.1", ball(4, (120, 1)));
    let clips = [ball(4, (24, 1)), ball(4, (30, 1)), ball(4, (60000, 1001)), uneven];
    let runs = clips.map(|clip| {
        sandbox.film("clip.mkv", &clip);
        sandbox.run("run clip.mkv --model v --speed max").predictions()
    });
    for predictions in &runs {
        assert_eq!(
            times_s(&predictions[..15]),
            Vec::from_iter((0..15).map(|step| f64::from(step) / 4.0))
        );
    }
    runs[..3].iter().for_each(|predictions| assert_agree(&predictions[..15], &runs[0][..15], 0.02));
}

#[test]
fn a_live_launch_string_is_known_to_be_live_and_may_end_in_an_appsink() {
    let sandbox = Sandbox::new();
    let launch = "gst:videotestsrc is-live=true num-buffers=20 ! videoconvert ! appsink drop=true";
    let run = Finished::of(sandbox.command("run --model v").arg(launch).spawn().unwrap());
    assert_eq!(run.records()[0]["streams"][0]["live"], true);
    assert_eq!(run.result()["frames"], 20);
    assert!(run.result()["stages_ms"]["convert"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_cut_video_predicts_for_what_is_there_and_warns() {
    let sandbox = Sandbox::new();
    sandbox.film("clip.mkv", &ball(10, (8, 1)));
    let bytes = sandbox.read("clip.mkv");
    sandbox.write("clip.mkv", &bytes[..bytes.len() / 2]);
    let run = sandbox.run("run clip.mkv --model v --speed max");
    assert!((10..30).contains(&run.predictions().len()));
    assert!(run.stderr.contains("warning: clip.mkv: the video is cut short"), "{}", run.stderr);
}

#[test]
fn a_missing_plug_in_is_named_with_its_package() {
    let sandbox = Sandbox::new();
    sandbox.film("clip.mkv", &ball(1, (8, 1)));
    let without_plugins = |arguments| {
        let mut command = sandbox.command(arguments);
        command
            .env("GST_PLUGIN_SYSTEM_PATH_1_0", sandbox.path("none"))
            .env("GST_REGISTRY", sandbox.path("registry"));
        Finished::of(command.spawn().unwrap())
    };
    let package = |name| if cfg!(target_os = "macos") { "brew" } else { name };
    without_plugins("run rtsp://127.0.0.1:1/ --model v")
        .assert_refused(1, &["`rtspsrc`", package("gstreamer1.0-plugins-good")]);
    without_plugins("run srt://127.0.0.1:1 --model v")
        .assert_refused(1, &["`srtsrc`", package("gstreamer1.0-plugins-bad")]);
    let report = without_plugins("doctor").result();
    assert_eq!(report["gstreamer"]["found"]["plugins"][1]["missing"], json!(["videotestsrc"]));
}

#[test]
fn a_recording_keeps_its_video_and_a_replay_annotates_it() {
    let sandbox = Sandbox::new();
    sandbox.film("a b.mkv", &ball(3, (8, 1)));
    sandbox.write("labels.csv", "video,start_s,end_s,verb,noun\nA B.MKV,1,2,<b>&,</svg>");
    let mut command = sandbox
        .command("run --model v --speed max --record r.mcap --keep-video --corrupt blackout@1-2");
    let recorded = Finished::of(command.arg("a b.mkv").spawn().unwrap()).predictions();

    let replay = sandbox
        .run("run r.mcap --model v --speed max --labels labels.csv --annotate new/shared.webm");
    assert_agree(&replay.predictions(), &recorded, 0.0);
    assert!(replay.stdout.contains("injecting blackout:high"));
    for video in ["r.webm", "new/shared.webm"] {
        let run = sandbox.run(&format!("run {video} --model v --speed max"));
        assert_eq!(
            (&run.result()["frames"], times_s(&run.predictions())),
            (&json!(24), times_s(&recorded))
        );
    }

    sandbox.run("run r.mcap --model v --annotate r.webm").assert_refused(1, &["an input"]);
    sandbox
        .run("run new/shared.webm --model v --annotate r.webm")
        .assert_refused(1, &["keeps its video"]);
    sandbox.run("run r.mcap --model v --annotate a.mp4").assert_refused(2, &[".webm"]);
    sandbox.run("run take.npy --model m --annotate a.webm").assert_refused(2, &["needs pictures"]);
    sandbox
        .run("run r.webm --model v --labels labels.csv")
        .assert_refused(1, &["no row is of r.webm"]);
    sandbox.film("r.webm", &ball(9, (8, 1)));
    let swapped = sandbox.run("run r.mcap --model v --speed max --annotate a.webm").result();
    assert!(swapped["warnings"][0].as_str().unwrap().contains("may be another video"), "{swapped}");
    sandbox.write("r.webm", "");
    let ruined = sandbox.run("run r.mcap --model v --speed max --listen 0");
    assert_agree(&ruined.predictions(), &recorded, 0.0);
    assert!(ruined.stderr.contains("lacks pictures"), "{}", ruined.stderr);
}

#[test]
fn an_annotated_video_shows_an_outage_as_one() {
    let sandbox = crate::stills::with_frames((1..=8).chain(41..=48));
    sandbox.run("run frames --fps 4 --model v --speed max --annotate a.webm").result();
    let times_s = times_s(&sandbox.run("run a.webm --model v --speed max").predictions());
    assert_eq!(times_s[7..10], [1.75, 2.0, 10.0]);
}
