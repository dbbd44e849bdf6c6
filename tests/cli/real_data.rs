//! These tests run on the public data under `FORELOOK_DATA`, which `docs/contributing.md` lists.
//! They are ignored unless they are asked for.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Finished, Sandbox, assert_agree};

fn run_on(sandbox: &Sandbox, arguments: &str, inside: &str) -> Finished {
    let data = std::env::var_os("FORELOOK_DATA")
        .expect("set FORELOOK_DATA to the folder that holds cook4d and gtea");
    let path = PathBuf::from(data).canonicalize().unwrap().join(inside);
    Finished::of(sandbox.command(arguments).arg(path).spawn().unwrap())
}

#[test]
#[ignore = "needs FORELOOK_DATA"]
fn cook4d_has_its_known_counts() {
    let facts = run_on(&Sandbox::new(), "inspect", "cook4d").result();
    assert_eq!([&facts["videos"], &facts["segments"], &facts["dim"]], [85, 1144, 768]);
    assert_eq!(["verbs", "nouns"].map(|key| facts[key].as_object().unwrap().len()), [24, 33]);
    assert_eq!(facts["splits"]["test"]["clips"], 322);
}

#[test]
#[ignore = "needs FORELOOK_DATA"]
fn a_model_trained_on_cook4d_predicts_every_frame_alike_on_both_encoders_and_at_each_precision() {
    let sandbox = Sandbox::new();
    let training =
        run_on(&sandbox, "train --config paper-small --out cook --data", "cook4d").result();
    // Always guessing the most frequent training action scores about 5.
    assert!(training["val_top1"].as_f64().unwrap() > 10.0, "{training}");

    let [cpu, torch] = ["cpu", "torch"].map(|encoder| {
        let arguments = format!("run --model cook --speed max --threads 1 --encoder {encoder}");
        run_on(&sandbox, &arguments, "cook4d/features/rec_10_16.npy").predictions()
    });
    assert!(cpu.len() == 973 && cpu[0]["t"] == 0.5 && cpu[972]["t"] == 972.5);
    assert_agree(&cpu, &torch, 1e-4);

    for (precision, least_share) in [("f16", 0.995), ("int8", 0.97)] {
        let arguments = format!("run --model cook --speed max --precision {precision}");
        let rounded = run_on(&sandbox, &arguments, "cook4d/features/rec_10_16.npy").predictions();
        let is_same = |(a, b): &(&Value, &Value)| {
            ["verb", "noun"].iter().all(|part| a["actions"][0][part] == b["actions"][0][part])
        };
        let same = cpu.iter().zip(&rounded).filter(is_same).count();
        assert!(same as f64 >= least_share * cpu.len() as f64, "{precision}: {same}");
    }
}

#[cfg(feature = "video")]
#[test]
#[ignore = "needs FORELOOK_DATA"]
fn a_model_trained_on_gteas_videos_predicts_alike_from_a_video_and_its_features() {
    let sandbox = Sandbox::new();
    let train = "train --config paper-small --backbone thumbnail --out gtea --data";
    let training = run_on(&sandbox, train, "gtea").result();
    assert_eq!([&training["train_clips"], &training["val_clips"]], [69, 25]);
    run_on(&sandbox, "extract --backbone thumbnail --out out --data", "gtea").result();

    let live = run_on(&sandbox, "run --model gtea --speed max", "gtea/videos/S2_Tea_C1.mp4");
    assert!(live.result()["frames"] == 1412 && live.stderr.is_empty(), "{}", live.stderr);
    let extracted = sandbox.run("run out/features/S2_Tea_C1.npy --model gtea --speed max");
    assert_agree(&live.predictions(), &extracted.predictions(), 0.0);
}

#[test]
#[ignore = "needs FORELOOK_DATA"]
fn the_public_label_files_import_with_their_known_counts() {
    let sandbox = Sandbox::new();
    for (out, labels, expected) in [
        ("egtea", "rulstm/egtea", [8299, 2022, 19, 51, 106]),
        ("egtea3 --split 3", "rulstm/egtea", [8300, 2021, 19, 51, 106]),
        ("ek55", "rulstm/ek55", [23_493, 4979, 125, 352, 2513]),
        ("ek100", "rulstm/ek100", [67_217, 9668, 97, 300, 3806]),
    ] {
        let imported = run_on(&sandbox, &format!("import --out {out} --labels"), labels).result();
        let splits = &imported["splits"];
        assert_eq!(
            [
                &splits["train"],
                &splits["test"],
                &imported["verbs"],
                &imported["nouns"],
                &imported["actions"]
            ],
            expected
        );
    }

    let official = run_on(&sandbox, "import --out official --labels", "epic100").result();
    let subsets =
        json!({"unseen": 1065, "tail:verb": 1760, "tail:noun": 1900, "tail:action": 3105});
    assert_eq!(official["subsets"], subsets);
    let [official, rulstms] = ["official", "ek100"].map(|folder| {
        let labels = sandbox.text(&format!("{folder}/labels.csv"));
        labels.lines().filter(|row| row.contains(",test,")).map(str::to_owned).collect::<Vec<_>>()
    });
    assert!(official.len() == 9668 && official == rulstms);
    assert_eq!(sandbox.text("official/dataset.toml"), sandbox.text("ek100/dataset.toml"));
}
