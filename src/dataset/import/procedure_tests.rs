//! Tests importing per-frame labels and CaptainCook4D's files, from a few rows in each one's layout.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::dataset::Dataset;

const PER_FRAME: [(&str, &str); 7] = [
    ("mapping.txt", "0 background\n1 take\n2 place_tomato_into_bowl\n3 SIL\n"),
    (
        "groundTruth/a.txt",
        "background\nbackground\ntake\ntake\nplace_tomato_into_bowl\nSIL\nSIL\ntake\n",
    ),
    (
        "groundTruth/b.txt",
        "\u{feff}SIL\r\nSIL\r\nSIL\r\ntake\r\ntake \r\nSIL\r\nSIL\r\nSIL\r\n\r\n",
    ),
    ("splits/train.split1.bundle", "a.txt\n"),
    ("splits/test.split1.bundle", "b.txt\n"),
    ("splits/train.split4.bundle", "#bundle\n./data/groundTruth/b.txt\n"),
    ("splits/test.split4.bundle", "a.txt\n"),
];
const STEPS_CSV: &str = "recording_id,step_id,start_time,end_time,description,has_errors\n\
    1_7,3,2.5,4,Rinse -Rinse a 6-oz. cup,False\n1_7,4,-1.0,-1.0,Dry-Dry the cup,True\n\
    1_70,5,3,5,\"Heat-Go on heating it, gently\",False\n2_1,5,3,5,Dry-Dry the cup,False\n";
const STEPS_JSON: &str = r#"{
    "1_7": {"steps": [
        {"start_time": 2.5, "end_time": 4, "description": "Rinse -Rinse a 6-oz. cup"},
        {"start_time": -1.0, "end_time": -1.0, "description": "Dry-Dry the cup"}]},
    "1_70": {"steps": [{"start_time": 3, "end_time": 5, "description": "Heat-Go on heating it, gently"}]},
    "2_1": {"steps": [{"start_time": 3, "end_time": 5, "description": "Dry-Dry the cup"}]}}"#;

/// Each array holds the numbers from 0, with this shape.
fn with(files: &[(&str, &str)], arrays: &[(&str, [usize; 2])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        atomic::write(&folder.path().join(name), text.as_bytes()).unwrap();
    }
    for &(name, [rows, columns]) in arrays {
        let values: Vec<_> = (0..rows * columns).map(|at| at as f32).collect();
        array::write(&folder.path().join(format!("features/{name}.npy")), &values, columns)
            .unwrap();
    }
    folder
}

/// Gives the rows that were written.
fn import(folder: &TempDir, split: Option<u8>, fps: Option<f64>) -> Result<Vec<String>> {
    let (labels, path) = (folder.path(), folder.path().join("features"));
    let features = Some(path.as_path()).filter(|_| !labels.join(per_frame::FOLDER).exists());
    let import = Import { labels, features, split, fps, first_frame_s: None, extractor: None };
    import.run(
        &labels.join("out"),
        |_| Sampling { horizon_s: 1.0, step_s: 0.5 },
        &|_, _| Ok(()),
    )?;
    let written = fs::read_to_string(labels.join("out/labels.csv")).unwrap();
    Ok(written.lines().skip(1).map(|row| row.trim_end_matches(',').to_owned()).collect())
}

#[test]
fn per_frame_labels_become_segments_and_their_features_are_read_either_way_round() {
    for (shape, second_frame) in [([20, 9], [1.0, 10.0]), ([9, 20], [20.0, 21.0])] {
        let folder = with(&PER_FRAME, &[("a", shape), ("b", shape)]);
        let expected = [
            "a,1.0,2.0,take,,train",
            "a,2.0,2.5,place,tomato into bowl,train",
            "a,3.5,4.0,take,,train",
            "b,1.5,2.5,take,,test",
        ];
        assert_eq!(import(&folder, None, Some(2.0)).unwrap(), expected);
        let dataset = Dataset::open(&folder.path().join("out")).unwrap();
        assert_eq!((dataset.dim, dataset.videos[0].frames), (20, 9));
        assert_eq!(dataset.videos[0].frame(1).unwrap()[..2], second_frame);
    }
    let fourth = import(&with(&PER_FRAME, &[]), Some(4), Some(2.0)).unwrap();
    assert!(fourth[0].ends_with("test") && fourth[3].ends_with("train"));
}

#[test]
fn a_fault_in_per_frame_labels_is_named() {
    let refusal = |change: (&str, &str), shape, split, fps| {
        let folder = with(&[&PER_FRAME[..], &[change]].concat(), &[("a", [20, 8]), ("b", shape)]);
        import(&folder, split, fps).unwrap_err().to_string()
    };
    let (same, shape, fps) = (PER_FRAME[0], [20, 8], Some(2.0));
    for (message, part) in [
        (refusal(same, shape, None, None), "do not state their rate"),
        (refusal(same, shape, Some(2), fps), "train.split2.bundle: there is no such list"),
        (
            refusal(same, [20, 16], None, fps),
            "b.npy: it is [20, 16], but its labels are of 8 frames",
        ),
        (
            refusal(("groundTruth/b.txt", "SIL\ntkae\n"), shape, None, fps),
            "line 2: `tkae` is not in",
        ),
        (
            refusal(("groundTruth/b.txt", "SIL\n\ntake\n"), shape, None, fps),
            "line 2: it names no class",
        ),
        (
            refusal(("splits/test.split1.bundle", "a.txt"), shape, None, fps),
            "`a` is to train on too",
        ),
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn captaincooks_two_files_of_steps_give_the_same_rows() {
    let lists = r#"{"train": ["1_7", "2_1"], "val": [], "test": ["1_70"]}"#;
    for steps in [
        ("annotation_csv/step_annotations.csv", STEPS_CSV),
        ("annotation_json/step_annotations.json", STEPS_JSON),
    ] {
        let files = [steps, ("data_splits/recordings_data_split_combined.json", lists)];
        let folder = with(&files, &[("1_7_360p.mp4_1s_1s", [6, 3]), ("rec_1_70", [6, 3])]);
        let expected = [
            "1_7_360p.mp4_1s_1s,2.5,4.0,rinse,a 6-oz. cup,train",
            "rec_1_70,3.0,5.0,heat,\"go on heating it, gently\",test",
        ];
        assert_eq!(import(&folder, None, Some(1.0)).unwrap(), expected);
        assert!(
            import(&folder, Some(4), Some(1.0)).unwrap_err().to_string().contains("no split 4")
        );
    }
}
