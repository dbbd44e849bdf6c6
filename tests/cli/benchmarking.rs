//! These tests check what `forelook bench` reports, and which flags it refuses. They never check
//! how fast it ran, so they pass on any machine.

use serde_json::Value;

use crate::running::Running;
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
    assert!(report["predictions_per_s"].as_f64().unwrap() <= 500.001, "{report}");
}

#[test]
fn a_rate_that_nothing_could_keep_is_warned_of_however_short_the_run() {
    let run = Sandbox::new().run("bench --model m --rate 1000000 --frames 1 --p99-budget 100000");
    assert!(run.result()["kept_up"] == false && run.result()["search"]["most_streams"] == 0);
    assert!(run.stderr.contains("warning: it ended behind its schedule"), "{}", run.stderr);
}

#[test]
fn each_stage_has_its_own_distribution_and_their_work_fits_in_the_latency() {
    let report = Sandbox::new().run("bench --model m --precision int8 --frames 1000").result();
    let stages = report["stages_ms"].as_object().unwrap();
    assert_eq!(stages.keys().collect::<Vec<_>>(), ["decoder", "encoder", "scorer", "waiting"]);
    let number = |value: &Value| value.as_f64().unwrap();
    // Waiting is left out, since it is whatever remains of the latency.
    let working_ms = ["scorer", "encoder", "decoder"].map(|name| number(&stages[name]["mean"]));
    let latency_ms = number(&report["latency_ms"]["mean"]);
    assert!(working_ms.iter().sum::<f64>() <= latency_ms + 0.005, "{report}");
    for times in stages.values().chain([&report["latency_ms"], &report["step_ms"]]) {
        assert!(["p50", "p90", "p99", "p999", "max"].map(|key| number(&times[key])).is_sorted());
        assert_eq!(times["count"], 1000);
    }
    assert!(
        number(&report["cpu_ms_per_prediction"]) > 0.0 && report["compute"]["precision"] == "int8"
    );
    assert!(
        number(&report["peak_resident_mb"]) >= 0.9 * number(&report["memory"][1]["resident_mb"])
    );
}

#[test]
fn a_budget_that_nothing_could_meet_finds_no_streams_and_the_page_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("<b>", sandbox.read("m"));
    let report = sandbox
        .run("bench --model <b> --rate 200 --frames 5 --p99-budget 0.001 --html r.html")
        .result();
    assert!(report["search"]["most_streams"] == 0 && report["streams"] == 1, "{report}");
    let page = sandbox.text("r.html");
    assert!(page.contains("&lt;b&gt;") && !page.contains("<b>") && page.contains("not even one"));
    assert_eq!(page.matches("<svg").count(), 7);
}

#[test]
fn a_folder_of_frames_is_timed_through_a_real_backbone_in_any_build() {
    let sandbox = Sandbox::new();
    sandbox.write("own", include_bytes!("../backbones/tiny/dinov2.weights"));
    std::fs::create_dir(sandbox.path("frames")).unwrap();
    for index in 0..16 {
        let picture = image::RgbImage::from_pixel(40, 30, [9 * index, 0, 200].into());
        picture.save(sandbox.path(&format!("frames/{index}.png"))).unwrap();
    }
    let bench = "bench --video frames --fps 8 --backbone own --frame-size 32x24 --precision int8";
    for (more, predictions) in [("--frames 5 --streams 2", 10), ("--frames 99", 8)] {
        let report = sandbox.run(&format!("{bench} {more}")).result();
        assert_eq!(report["stages_ms"]["backbone"]["count"], predictions, "{report}");
        assert!(report["shape"]["dim"] == 128 && report["video"]["compute"]["precision"] == "int8");
    }
}

#[test]
fn several_values_are_compared_in_alternating_rounds() {
    let sandbox = crate::stills::with_frames(1..=8);
    sandbox.write("a,<b>", include_bytes!("../backbones/tiny/mobilenet.weights"));
    let backbones = "--backbone a,<b> --backbone thumbnail --frame-size 16x8";
    let bench = format!("bench --video frames --fps 8 {backbones} --threads 1,2 --rounds 2");
    let run = sandbox.run(&format!("{bench} --html r.html"));
    let (report, turns) =
        (run.result(), run.stderr.lines().filter_map(|it| it.split_once(" of 2: ")));
    let names =
        ["a,<b>, 1 thread", "a,<b>, 2 threads", "thumbnail, 1 thread", "thumbnail, 2 threads"];
    assert!(turns.map(|(_, name)| name).eq(names.into_iter().chain(names.into_iter().rev())));
    assert!(report["type"] == "bench_comparison" && report["rounds"] == 2, "{report}");

    let p50_ms = |setting: usize, round: usize| {
        report["settings"][setting]["rounds"][round]["latency_ms"]["p50"].as_f64().unwrap()
    };
    let (ratios, second) = ([0, 1].map(|it| p50_ms(0, it) / p50_ms(1, it)), &report["settings"][1]);
    let most = second["ratio"]["most"].as_f64().unwrap();
    assert!((most / ratios[0].max(ratios[1]) - 1.0).abs() < 1e-9, "{report}");
    assert_eq!(second["rounds"][1]["video"]["compute"]["threads"], 2);
    let page = sandbox.text("r.html");
    assert!(
        page.matches("<rect").count() == 4 && page.contains("&lt;b&gt;") && !page.contains("<b>")
    );
}

#[test]
fn ctrl_c_reports_what_has_run() {
    let sandbox = Sandbox::new();
    for (flags, awaited, kind) in [
        ("--rate 50 --frames 1000000", "Timing", "bench"),
        ("--rate 50 --frames 1000000 --p99-budget 1000", "Timing", "bench"),
        ("--frames 5 --precision f32,int8 --rounds 1000", "Round 2 of", "bench_comparison"),
    ] {
        let mut run = Running::start(&mut sandbox.command(&format!("bench --model m {flags}")));
        run.logged(awaited);
        run.signal("INT");
        let report = run.next(kind);
        assert!(report["interrupted"] == true && run.exit_code() == Some(0), "{report}");
        assert!(
            report["step_ms"]["count"] == 1 || report["rounds"].as_u64() >= Some(1),
            "{report}"
        );
    }
}

#[test]
fn flags_that_cannot_go_together_are_refused() {
    let sandbox = Sandbox::new();
    for (flags, part) in [
        ("--p99-budget 50", "--rate"),
        ("--backbone thumbnail", "--video"),
        ("--rounds 3", "--rounds is for a comparison"),
        ("--precision f32,f8", "f8"),
        ("--pool 2x2", "--pool"),
        ("--json a --html a", "one file"),
        ("--precision int8 --encoder torch", "own CPU kernels"),
        ("--precision int8 --device cuda", "choose f16 with --precision"),
    ] {
        sandbox.run(&format!("bench --model m {flags}")).assert_refused(2, &[part]);
    }
    sandbox.run("bench --model m --html m").assert_refused(1, &["would be replaced"]);
}
