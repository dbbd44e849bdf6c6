//! Tests importing the public datasets. The fixtures are a few rows in the format of each one's own
//! label files.

use std::fs;

use forelook_core::WINDOW;
use tempfile::TempDir;

use super::*;
use crate::dataset::lmdb::write_for_tests;
use crate::dataset::{ClipSet, Dataset};

const SAMPLING: Sampling = Sampling { horizon_s: 1.0, step_s: 0.25 };

/// Verb 1 and noun 1 have no action, and so no name.
const RULSTM_EK100: [(&str, &str); 8] = [
    ("actions.csv", "id,verb,noun,action\n0,0,0,take tap\n1,2,2,turn-on pan:frying\n"),
    ("training.csv", "P01_01_0,P01_01,300,330,0,0,0\n"),
    (
        "validation.csv",
        "P18_01_0,P18_01,1,56,0,0,0\nP18_01_1,P18_01,123,150,2,2,1\nP01_11_7,P01_11,46,73,0,0,0\n",
    ),
    ("test_timestamps.csv", "P01_101_0,P01_101,85,116\n"),
    ("validation_unseen_participants_ids.csv", "P18_01_0\nP18_01_1\n"),
    ("validation_tail_actions_ids.csv", "P18_01_1\n"),
    ("validation_tail_verbs_ids.csv", "P18_01_1\n"),
    ("validation_tail_nouns_ids.csv", "P18_01_1\n"),
];
const OFFICIAL_EK100: [(&str, &str); 7] = [
    (
        "EPIC_100_verb_classes.csv",
        "id,key,instances\r\n0,take,\"['get', 'grab']\"\r\n2,turn-on,[]\r\n",
    ),
    ("EPIC_100_noun_classes.csv", "id,key\n0,tap\n2,pan:frying\n"),
    (
        "EPIC_100_train.csv",
        "narration_id,video_id,start_timestamp,stop_timestamp,start_frame,verb_class,noun_class\n\
         P01_01_0,P01_01,00:00:10.01,00:00:11.02,600,0,0\n",
    ),
    (
        "EPIC_100_validation.csv",
        "narration_id,video_id,start_timestamp,stop_timestamp,start_frame,verb_class,noun_class\n\
         P01_11_7,P01_11,00:00:01.56,00:00:02.45,93,0,0\n\
         P18_01_0,P18_01,00:00:00.00,00:00:01.89,1,0,0\n\
         P18_01_1,P18_01,00:00:04.11,00:00:05.00,205,2,2\n",
    ),
    (
        "EPIC_100_test_timestamps.csv",
        "narration_id,video_id,start_timestamp,stop_timestamp\nP01_101_0,P01_101,00:00:02.86,00:00:03.87\n",
    ),
    ("EPIC_100_tail_verbs.csv", "verb\n2\n"),
    ("EPIC_100_tail_nouns.csv", "noun\n2\n"),
];
const RULSTM_EGTEA: [(&str, &str); 3] = [
    ("actions.csv", "0, 0_0, Inspect/Read_recipe\n1, 1_1, Turn on_faucet\n"),
    ("training1.csv", "7,OP01-R01-Pasta,300,330,1,1,1\n"),
    ("validation1.csv", "8,OP01-R01-Pasta,123,150,0,0,0\n"),
];

fn with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Imports into `out`, with the features at `features` if that is not empty.
fn import(folder: &TempDir, features: &str, fps: Option<f64>) -> Result<Imported> {
    let (labels, path) = (folder.path(), folder.path().join(features));
    let features = Some(path.as_path()).filter(|_| !features.is_empty());
    let import =
        Import { labels, features, split: None, fps, first_frame_s: None, extractor: None };
    import.run(&labels.join("out"), |_| SAMPLING, &|_, _| Ok(()))
}

fn written(files: &[(&str, &str)]) -> [String; 3] {
    let folder = with(files);
    import(&folder, "", None).unwrap();
    let read = |name| fs::read_to_string(folder.path().join("out").join(name)).unwrap_or_default();
    [LABELS_FILE, CLASSES_FILE, UNLABELLED_FILE].map(read)
}

/// Writes a store in which each frame holds its own number.
fn store(folder: &TempDir, frames: impl IntoIterator<Item = u16>) {
    let entry =
        |frame: u16| (format!("OP01-R01-Pasta_frame_{frame:010}.jpg"), vec![f32::from(frame); 2]);
    write_for_tests(&folder.path().join("rgb"), frames.into_iter().map(entry));
}

fn clips(folder: &TempDir, sampling: Sampling) -> Result<Vec<[u16; WINDOW]>> {
    let dataset = Dataset::open(&folder.path().join("out"))?;
    let clips = ClipSet::survey(
        &dataset,
        sampling,
        &dataset.segments.iter().collect::<Vec<_>>(),
        &|_, _| Ok(()),
    )?;
    let numbers =
        |index| clips.clip(index).map(|clip| std::array::from_fn(|at| clip.frames[2 * at] as u16));
    (0..clips.len()).map(numbers).collect()
}

/// These come from Python's `floor((start / 30 - 0.25 * k) * 30)`. Whole numbers would give 33, 48,
/// 63, 78 and 93.
const RULSTM_FRAMES: [[u16; WINDOW]; 2] =
    [[25, 32, 40, 47, 55, 62, 70, 77, 85, 92], [202, 210, 217, 225, 232, 240, 247, 255, 262, 270]];

#[test]
fn ek100s_official_files_give_what_rulstms_do() {
    let [labels, classes, unlabelled] = written(&RULSTM_EK100);
    let tail =
        "P18_01,4.1,5.0,turn-on,pan:frying,test,P18_01_1,unseen tail:action tail:verb tail:noun\n";
    assert!(
        labels.ends_with(tail) && labels.contains("P01_01,10.0,11.0,take,tap,train,P01_01_0,\n"),
        "{labels}"
    );
    assert!(
        classes.contains("verb,0,take\nverb,1,verb #1\nverb,2,turn-on\nnoun,0,tap"),
        "{classes}"
    );
    assert_eq!(unlabelled.lines().count(), 2);
    assert_eq!(written(&OFFICIAL_EK100), [labels, classes, unlabelled]);
}

#[test]
fn egteas_official_files_give_rulstms_times_and_classes() {
    let official = written(&[
        ("verb_idx.txt", "Inspect/Read 1\r\nTurn on 2\r\n"),
        ("noun_idx.txt", "recipe 1\nfaucet\t2\n\n"),
        ("train_split1.txt", "OP01-R01-Pasta-10020-11010-F000240-F000264 2 2 2 1\n"),
        ("test_split1.txt", "OP01-R01-Pasta-4120-5000-F000098-F000120 1 1 1\n"),
    ]);
    let rulstms = written(&RULSTM_EGTEA);
    let without_ids = |labels: &str| {
        labels
            .lines()
            .map(|line| line.rsplitn(3, ',').last().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(without_ids(&official[0]), without_ids(&rulstms[0]));
    assert!(
        official[1] == rulstms[1] && official[0].contains("10.0,11.0,Turn on,faucet,train,OP01")
    );
}

#[test]
fn ek55s_padded_cells_are_read_and_a_class_takes_its_usual_name() {
    let [labels, classes, _] = written(&[
        ("actions.csv", "id,action,verb,noun\n0, grab_pan,0,1\n1, take_tap,0,0\n"),
        ("training.csv", "00330, P01_02, 0000000150, 0000000210, 000, 000, 0001\n"),
        ("validation.csv", "00000, P01_01, 0000000030, 0000000060, 000, 000, 0001\n"),
        ("EPIC_many_shot_verbs.csv", "verb_class,verb\n7,cut\n"),
        ("EPIC_many_shot_nouns.csv", "noun_class,noun\n0,tap\n"),
    ]);
    assert!(
        labels.contains("P01_01,1.0,2.0,take,tap,test,00000,many_shot:action many_shot:noun\n"),
        "{labels}"
    );
    assert_eq!(classes, "kind,id,name\nverb,0,take\nnoun,0,tap\nnoun,1,pan\n");
}

#[test]
fn rulstms_files_may_have_been_through_a_spreadsheet() {
    let saved = "\u{feff}sep=;\r\nid;video;start;end;verb;noun;action\r\n7;OP01-R01-Pasta;300.0;330;1;1;1;\r\n;;;;;;\r\n";
    assert_eq!(
        written(&[RULSTM_EGTEA[0], ("training1.csv", saved), RULSTM_EGTEA[2]]),
        written(&RULSTM_EGTEA)
    );
}

#[test]
fn a_bad_row_is_named_and_nothing_is_written() {
    for (row, cause) in [
        ("9,v,300,330,1,1", "line 2: it has 6 of the 7 cells"),
        ("9,v,3.5,330,1,1,1", "line 2: `3.5` is no frame number"),
        ("9,v,300,30,1,1,1", "line 2: it ends before it starts"),
        ("9,v,300,330,1,0,1", "line 2: actions.csv has no action 1 of verb 1 and noun 0"),
        ("9,v,300,330,4000000000,1,1", "line 2: `4000000000` is no verb number"),
    ] {
        let rows = format!("{}{row}\n", RULSTM_EGTEA[1].1);
        let folder = with(&[RULSTM_EGTEA[0], ("training1.csv", &rows), RULSTM_EGTEA[2]]);
        let message = import(&folder, "", None).err().unwrap().to_string();
        assert!(message.contains(&format!("training1.csv: {cause}")), "{message}");
        assert!(!folder.path().join("out").exists());
    }
}

#[test]
fn a_sparse_store_a_dense_one_and_arrays_all_give_rulstms_frames() {
    let [sparse, dense, arrays] = [(); 3].map(|()| with(&RULSTM_EGTEA));
    store(&sparse, RULSTM_FRAMES.concat());
    store(&dense, 1..=400);
    let rows: Vec<_> = (1..=400u16).flat_map(|frame| [f32::from(frame); 2]).collect();
    array::write(&arrays.path().join("tsn/OP01-R01-Pasta.npy"), &rows, 2).unwrap();
    assert!(import(&arrays, "tsn", None).err().unwrap().to_string().contains("--fps"));

    for (folder, features, is_sparse) in
        [(&sparse, "rgb", true), (&dense, "rgb/data.mdb", false), (&arrays, "tsn", false)]
    {
        let facts = import(folder, features, Some(30.0)).unwrap().features.unwrap();
        assert_eq!((facts.dim, facts.sparse, facts.clips), (2, is_sparse, 2));
        assert_eq!(clips(folder, SAMPLING).unwrap(), RULSTM_FRAMES);
    }
    let past = |folder: &TempDir| Dataset::open(&folder.path().join("out")).unwrap().require_past();
    assert!(
        past(&dense).is_ok() && past(&sparse).unwrap_err().to_string().contains("--config paper")
    );
    for horizon_s in [0.5, 1.1] {
        let message = clips(&sparse, Sampling { horizon_s, ..SAMPLING }).unwrap_err().to_string();
        assert!(
            message.contains("no key `OP01-R01-Pasta_frame_00000") && message.contains("sparse"),
            "{message}"
        );
    }
}

#[test]
fn a_store_that_is_damaged_or_of_other_videos_is_refused_with_the_cause() {
    let refusal = |folder: &TempDir| {
        let message = import(folder, "rgb", None).err().unwrap().to_string();
        assert!(!folder.path().join("out/labels.csv").exists());
        message
    };
    let folder = with(&RULSTM_EGTEA);
    write_for_tests(
        &folder.path().join("rgb"),
        [("P01_01_frame_0000000001.jpg".to_owned(), vec![0.0])],
    );
    assert!(refusal(&folder).contains("and its first is `P01_01_frame_0000000001.jpg`"));
    store(&folder, (1..=400).filter(|frame| *frame != 47));
    assert!(refusal(&folder).contains("no key `OP01-R01-Pasta_frame_0000000047.jpg`, though"));
    write_for_tests(
        &folder.path().join("rgb"),
        [("OP01-R01-Pasta_frame_0000000047.jpg".to_owned(), vec![0.0])],
    );
    assert!(refusal(&folder).contains("holds 4 bytes, not 2 float32"));

    let path = folder.path().join("rgb/data.mdb");
    let whole = fs::read(&path).unwrap();
    let page = b"<html>Not found</html>".repeat(5000);
    for (bytes, cause) in
        [(&whole[..whole.len() - 1], "cut short"), (&[], "empty"), (&page, "no sound LMDB")]
    {
        fs::write(&path, bytes).unwrap();
        assert!(refusal(&folder).contains(cause), "{cause}");
    }
}

#[test]
fn the_same_labels_may_be_imported_again_and_others_are_kept() {
    let folder = with(&RULSTM_EGTEA);
    store(&folder, 1..=400);
    import(&folder, "", None).unwrap();
    import(&folder, "rgb", None).unwrap();
    let labels = folder.path().join("out/labels.csv");
    let edited = fs::read_to_string(&labels).unwrap().replace("Turn on", "TURN ON");
    fs::write(&labels, &edited).unwrap();
    assert!(import(&folder, "rgb", None).err().unwrap().to_string().contains("another labels.csv"));
    assert_eq!(Dataset::open(&folder.path().join("out")).unwrap().segments[1].verb, "Turn on");
    fs::write(&labels, edited.replace("TURN ON", "Fry")).unwrap();
    assert!(
        clips(&folder, SAMPLING).unwrap_err().to_string().contains("line 3: `Fry` is not among")
    );
}

#[test]
fn a_store_is_known_by_its_values_wherever_it_lies() {
    let folder = with(&RULSTM_EGTEA);
    let (out, path) = (folder.path().join("out"), |name| folder.path().join(name));
    let extractor = |features| {
        import(&folder, features, None).unwrap();
        Manifest::of_dataset(&out).unwrap().extractor.unwrap()
    };
    store(&folder, 1..=400);
    let first = extractor("rgb");
    fs::rename(path("rgb"), path("moved")).unwrap();
    assert!(clips(&folder, SAMPLING).unwrap_err().to_string().contains("`forelook import` again"));
    assert_eq!(extractor("moved"), first);

    let all = |value| {
        (1..=400).map(move |frame| (format!("OP01-R01-Pasta_frame_{frame:010}.jpg"), vec![value]))
    };
    write_for_tests(&path("rgb"), all(0.5));
    assert_ne!(extractor("rgb"), first);
    write_for_tests(&path("rgb"), all(f32::NAN));
    for (features, cause) in
        [("rgb", "no segment has a usable frame"), ("out", "holds no features")]
    {
        assert!(import(&folder, features, None).err().unwrap().to_string().contains(cause));
    }
}
