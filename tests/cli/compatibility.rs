//! The folder `tests/formats/` holds what each release stored or promised.
//! These tests show that its files still work, and that its flags and output keys are still there.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_agree};

const REPLAY: &str = "run run.mcap --model model.safetensors --speed max";
#[cfg(feature = "torch")]
const RESUME: &str = "train --data data --config recipe.toml --out resumed --device cpu";

fn first_release() -> Sandbox {
    stored_by("1")
}

pub fn stored_by(release: &str) -> Sandbox {
    fn copy(from: &Path, sandbox: &Sandbox, to: &str) {
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let name = format!("{to}/{}", entry.file_name().display());
            match entry.path().is_dir() {
                true => copy(&entry.path(), sandbox, &name),
                false => sandbox.write(&name, fs::read(entry.path()).unwrap()),
            }
        }
    }
    let sandbox = Sandbox::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(release), &sandbox, ".");
    sandbox
}

/// Gives the predictions of one stream, as the first release printed them.
fn stored_predictions(sandbox: &Sandbox, stream: &str) -> Vec<Value> {
    let text = sandbox.text("run.jsonl");
    of_stream(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), stream)
}

fn of_stream(mut records: Vec<Value>, stream: &str) -> Vec<Value> {
    records.retain(|record| record["type"] == "prediction" && record["stream"] == stream);
    records
}

#[track_caller]
fn assert_same_predictions(now: &[Value], then: &[Value]) {
    let words = |record: &Value| {
        let leading = &record["leading"];
        [&record["t"], &record["state"], &record["padded"], &leading["verb"], &leading["noun"]]
            .map(Value::clone)
    };
    assert_agree(now, then, 1e-4);
    assert_eq!(
        now.iter().map(words).collect::<Vec<_>>(),
        then.iter().map(words).collect::<Vec<_>>()
    );
}

#[test]
fn its_model_and_dataset_give_the_same_predictions() {
    let sandbox = first_release();
    let run = sandbox.run("run data/features/c.npy --model model.safetensors --speed max");
    assert_same_predictions(&run.predictions(), &stored_predictions(&sandbox, "0"));
    assert_eq!(sandbox.run("inspect data").result()["segments"], 24);
}

#[test]
fn its_recording_replays_the_same() {
    let sandbox = first_release();
    let replay = sandbox.run(REPLAY).predictions();
    for stream in ["0", "1"] {
        let then = stored_predictions(&sandbox, stream);
        assert_same_predictions(&of_stream(replay.clone(), stream), &then);
    }
}

#[cfg(feature = "torch")]
#[test]
fn its_checkpoint_resumes_to_the_same_model() {
    let sandbox = first_release();
    let resumed = sandbox.run(RESUME);
    resumed.result();
    let (log, checkpoint) = (&resumed.stderr, "resumed.c80a212e.checkpoint");
    assert!(log.contains(&format!("Resuming at epoch 34, batch 2, from {checkpoint}")), "{log}");
    assert!(!log.contains("epoch 33:") && !log.contains("is not used"), "{log}");
    assert!(!sandbox.path(checkpoint).exists());
    let run = sandbox.run("run data/features/c.npy --model resumed --speed max");
    assert_agree(&run.predictions(), &stored_predictions(&sandbox, "0"), 0.02);
}

#[test]
fn its_model_of_pictures_takes_them_and_their_stored_features() {
    let sandbox = stored_by("1-pictures");
    for source in ["stills --fps 4", "data/features/c.npy"] {
        let run = sandbox.run(&format!("run {source} --model model.safetensors --speed max"));
        assert_same_predictions(&run.predictions()[..12], &stored_predictions(&sandbox, "0"));
    }
}

#[cfg(feature = "torch")]
#[test]
fn its_study_of_pictures_goes_on_from_its_checkpoint() {
    let sandbox = stored_by("1-pictures");
    let study =
        sandbox.run("study --data data --config recipe.toml --seeds 0 --out study --device cpu");
    study.result();
    assert!(study.stderr.contains("Resuming at epoch"), "{}", study.stderr);
}

#[test]
fn a_model_with_a_follower_says_the_same() {
    let sandbox = stored_by("2");
    let text = sandbox.text("follower.jsonl");
    let then =
        of_stream(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), "0");
    let now = sandbox
        .run("run data/features/c.npy --model follower.safetensors --speed max")
        .predictions();
    assert_same_predictions(&now, &then);
    assert!(then.iter().any(|record| record["now"].is_object()));
    for (now, then) in now.iter().zip(&then) {
        for key in ["/now/p", "/then/0/p", "/starts_in_s/p10", "/starts_in_s/p90"] {
            let [a, b] =
                [now, then].map(|it| it.pointer(key).and_then(Value::as_f64).unwrap_or(-1.0));
            assert!((a - b).abs() < 1e-3, "{key}: {now}\n{then}");
        }
    }
}

#[test]
fn a_model_with_scenes_and_the_stored_evidence_give_the_same_predictions() {
    let sandbox = stored_by("2");
    let then = stored_predictions(&sandbox, "0");
    let words =
        |record: &Value| ["camera", "familiar", "unsure_because"].map(|key| record[key].clone());
    assert!(then[20]["camera"] == "covered" && then[20]["familiar"] == true);
    for command in [REPLAY, "run data/features/c.npy --model model.safetensors --speed max"] {
        let now = sandbox.run(command).predictions();
        assert_same_predictions(&now, &then);
        assert!(now.iter().map(words).eq(then.iter().map(words)));
    }
}

#[test]
fn a_newer_file_asks_for_an_upgrade() {
    let assert_asks = |suffix: &str, old: &str, arguments: &str| {
        let sandbox = first_release();
        let names = ["", "data/"].into_iter().flat_map(|folder| {
            let entries = sandbox.path(folder).read_dir().unwrap();
            entries.map(move |entry| format!("{folder}{}", entry.unwrap().file_name().display()))
        });
        let name = names.into_iter().find(|name| name.ends_with(suffix)).unwrap();
        let mut bytes = sandbox.read(&name);
        let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        bytes[at + old.len() - 1] = b'9';
        sandbox.write(&name, bytes);
        sandbox.run(arguments).assert_refused(1, &[&name, "format 9", "Upgrade Forelook"]);
    };
    assert_asks("model.safetensors", r#"\"format\":1"#, REPLAY);
    assert_asks("run.mcap", r#""format":1"#, REPLAY);
    assert_asks("dataset.toml", "format = 1", "inspect data");
    assert_asks("recipe.toml", "format = 1", "bench --config recipe.toml");
    #[cfg(feature = "torch")]
    assert_asks(".checkpoint", r#"\"format\":1"#, RESUME);
}

fn add_keys(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| add_keys(&format!("{path}.{key}"), field, keys));
        }
        Value::Array(items) => items.iter().for_each(|item| add_keys(path, item, keys)),
        _ => drop(keys.insert(path.to_owned())),
    }
}

#[test]
fn its_commands_flags_and_output_keys_are_all_still_there() {
    let (sandbox, mut now) = (first_release(), BTreeSet::new());
    for command in sandbox.commands() {
        now.extend(sandbox.flags_of(&command).iter().map(|flag| format!("{command} {flag}")));
    }
    for arguments in [
        REPLAY,
        "eval --data data --model model.safetensors",
        "eval --data data --model model.safetensors --streaming",
        "export --data data --out exported",
        "import --labels data/labels.csv --features data/features --fps 4 --out imported",
        "inspect model.safetensors",
        "inspect data",
        "bench --model model.safetensors --frames 20",
    ] {
        let run = sandbox.run(arguments);
        run.result();
        for record in run.records() {
            let kind = record.get("event").unwrap_or(&record["type"]).as_str().unwrap();
            add_keys(kind, &record, &mut now);
        }
    }

    let listing = Path::new(env!("CARGO_TARGET_TMPDIR")).join("interface.txt");
    fs::write(&listing, now.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    let then = sandbox.text("interface.txt");
    let gone: Vec<_> = then.lines().filter(|line| !now.contains(*line)).collect();
    assert!(gone.is_empty() && !then.is_empty(), "{gone:#?} are not in {}", listing.display());
}
