//! Tests opening a dataset folder, cutting its clips and making its splits. Each test writes a
//! small folder of its own.

use std::collections::BTreeSet;
use std::fs;

use forelook_core::WINDOW;
use forelook_core::testing::seeded;
use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::array;

const CLEAN: &str = "video,start_s,end_s,verb,noun,split\n\
                     a,4.5,6,râper,\"crème, fraîche\",train\n\
                     a,62.25,70,=cut,<script>,train\n\
                     b,0.5,9,râper,bowl,val\n";
const RULE: SplitRule =
    SplitRule { val_fraction: 0.15, test_fraction: 0.15, seed: 0, test_from_train: false };

/// Makes features in which each frame holds its own index.
fn counting(frames: usize) -> Vec<f32> {
    (0..frames).flat_map(|frame| [frame as f32; 2]).collect()
}

fn folder(labels: impl AsRef<[u8]>, manifest: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("labels.csv"), labels).unwrap();
    fs::write(folder.path().join("dataset.toml"), manifest).unwrap();
    for name in 'a'..='j' {
        write_features(&folder, &name.to_string(), &counting(100), 2);
    }
    folder
}

fn write_features(folder: &TempDir, name: &str, values: &[f32], dim: usize) {
    array::write(&folder.path().join(format!("features/{name}.npy")), values, dim).unwrap();
}

fn segments(labels: impl AsRef<[u8]>) -> Vec<Segment> {
    let dataset = Dataset::open(folder(labels, "fps = 1").path()).unwrap();
    dataset.segments.into_iter().map(|segment| Segment { line: 0, ..segment }).collect()
}

fn refusal(folder: &TempDir) -> String {
    Dataset::open(folder.path()).err().expect("it should be refused").to_string()
}

fn one_clip(folder: &TempDir) -> Option<Clip> {
    let dataset = Dataset::open(folder.path()).unwrap();
    let sampling = Sampling { horizon_s: 1.0, step_s: 0.25 }.no_faster_than(dataset.manifest.fps);
    let clips =
        ClipSet::survey(&dataset, sampling, &[&dataset.segments[0]], &|_, _| Ok(())).unwrap();
    (clips.len() == 1).then(|| clips.clip(0).unwrap())
}

fn starting_at(start_s: f64) -> String {
    format!("video,start_s,end_s,verb,noun\na,{start_s},999,cut,bread\n")
}

fn indices(clip: &Clip) -> [Option<usize>; WINDOW] {
    std::array::from_fn(|j| (!clip.padded[j]).then_some(clip.frames[2 * j] as usize))
}

#[test]
fn labels_stay_text() {
    let segments = segments(CLEAN);
    let actions: Vec<_> =
        segments.iter().map(|segment| (segment.start_s, &*segment.verb, &*segment.noun)).collect();
    let expected =
        [(4.5, "râper", "crème, fraîche"), (62.25, "=cut", "<script>"), (0.5, "râper", "bowl")];
    assert_eq!(actions, expected);
}

#[test]
fn labels_saved_by_a_spreadsheet_are_the_same_dataset() {
    let european = "sep=;\r\nKitchen takes;;\r\n\r\nNoun;Verb;Notes;Video;End (s);Start (s);Split\r\n\
                    bowl; Râper ;\"two\r\nlines\";B.MP4;9;0,5;Validation\r\n;;;;;;\r\n\
                    crème,\u{a0}fraîche;râper;;videos\\a.mp4;0:06;4,5;TRAIN\r\n\
                    <script>;=cut;;a;1:10;1:02,25;train";
    let tabbed = CLEAN.replace(',', "\t").replace("crème\t", "crème,");
    let utf16: Vec<u8> =
        format!("\u{feff}{tabbed}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into_bytes(),
        encoding_rs::WINDOWS_1252.encode(european).0.to_vec(),
        utf16,
        CLEAN.replace('â', "a\u{302}").replace('\n', ",,\n\n").into_bytes(),
        CLEAN
            .replace("\nb,", "\n# the second day\nvideo,start_s,end_s,verb,noun,split\nb,")
            .into_bytes(),
    ] {
        assert_eq!(segments(&saved), segments(CLEAN), "{}", String::from_utf8_lossy(&saved));
    }
}

#[test]
fn a_bad_row_is_named_with_its_line_and_cause() {
    for (row, cause) in [
        ("b,soon,9,cut,bowl,val", "`start_s`: `soon` is not a time. Give seconds"),
        ("b,9,3,cut,bowl,val", "it ends at 3 s, before it starts at 9 s"),
        ("b,1,3,,bowl,val", "`verb` is empty"),
        ("b,1,3,#N/A,bowl,val", "`verb` is the spreadsheet error #N/A"),
        ("b,1,3,cut", "`noun` is empty"),
        ("b,1,3,cut,bowl,", "`split` is empty"),
        ("b,1,3,cut,bowl,tset", "`tset` is not a split"),
        ("b,1,5,3,5,cut,bowl,val", "it has 8 cells but the header has 6"),
        ("b,1,3,cut,\"bowl,val\nb,4,5,cut,bowl,val", "a quote opens here"),
        ("z,1,3,cut,bowl,val", "there is no features/z.npy"),
        ("b,4500,6000,cut,bowl,val", "it starts at 4500 s, but the features of `b` end at 100.0 s"),
    ] {
        let message = refusal(&folder(format!("{CLEAN}\n\n{row}\n"), "fps = 1"));
        assert!(message.contains(&format!("labels.csv: line 7: {cause}")), "{message}");
    }
}

#[test]
fn a_bad_header_or_manifest_is_named() {
    for (labels, manifest, cause) in [
        ("", "fps = 1", "labels.csv: it is empty"),
        ("a,1,2,cut,bowl", "fps = 1", "labels.csv: it has no header"),
        ("video,start_s,end_s,verb,noun", "fps = 1", "labels.csv: it has no rows"),
        ("video,start,end_s,verb,noun", "fps = 1", "line 1: the header has no column `start_s`"),
        ("video,start_s,end_s,verb,noun,Verb", "fps = 1", "two columns are named `verb`"),
        (CLEAN, "first_frame_s = 0", "dataset.toml: `fps` is missing"),
        (CLEAN, "fps = 0", "dataset.toml: `fps` cannot be 0"),
        (CLEAN, "\nfps = 29,97", "dataset.toml: line 2: "),
        (CLEAN, "fps = 1\nfirst_frame = 2", "unknown key `first_frame`. Use `first_frame_s`"),
    ] {
        let message = refusal(&folder(labels, manifest));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn features_of_another_width_or_transposed_are_named() {
    let labels = format!("{CLEAN}c,1,2,cut,bowl,test\n");
    let folder = folder(labels, "fps = 1");
    write_features(&folder, "a", &[0.0; 300], 3);
    assert!(
        refusal(&folder)
            .contains("a.npy: it has 3 values a frame, but the rest of the dataset has 2")
    );
    write_features(&folder, "a", &counting(100), 100);
    assert!(refusal(&folder).contains("a.npy: it is [2, 100], which looks transposed"));
    write_features(&folder, "b", &counting(90), 90);
    write_features(&folder, "c", &counting(80), 80);
    assert!(refusal(&folder).contains("looks transposed"));
}

#[test]
fn features_cut_short_are_refused_before_any_is_read() {
    let folder = folder(CLEAN, "fps = 1");
    let path = folder.path().join("features/b.npy");
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 9]).unwrap();
    assert!(refusal(&folder).contains("b.npy: it is cut short after 98 of 100 frames"));
}

#[test]
fn a_clip_ends_at_the_last_frame_at_or_before_its_cutoff() {
    let clip = |start_s, manifest| one_clip(&folder(starting_at(start_s), manifest));
    let slow = "fps = 1\nfirst_frame_s = 0.5";
    assert_eq!(clip(1.499, slow), None);
    let early = clip(3.5, slow).unwrap();
    assert_eq!(indices(&early)[6..], [None, Some(0), Some(1), Some(2)]);
    assert_eq!(indices(&clip(3.499, slow).unwrap())[9], Some(1));
    // (4.1 - 1) * 30 is a hair under 93 in floating point.
    let fast = clip(4.1, "fps = 30").unwrap();
    assert_eq!(indices(&fast), [25, 33, 40, 48, 55, 63, 70, 78, 85, 93].map(Some));
}

#[test]
fn an_unusable_frame_is_padded_with_the_first_real_one() {
    let folder = folder(starting_at(21.0), "fps = 1");
    let mut features = counting(100);
    (features[2 * 11], features[2 * 19]) = (f32::NAN, 1e9);
    write_features(&folder, "a", &features, 2);
    let clip = one_clip(&folder).unwrap();
    assert_eq!(clip.padded.map(u8::from), [1, 0, 0, 0, 0, 0, 0, 0, 1, 0]);
    assert_eq!([clip.frames[0], clip.frames[16]], [12.0; 2]);
}

/// Gives the videos of the train, val and test splits, when video `i` is labelled `splits[i]`.
fn videos_by_split(splits: &[&str], rule: SplitRule) -> [BTreeSet<String>; 3] {
    let rows = ('a'..)
        .zip(splits)
        .map(|(name, split)| format!("{name},5,6,v,n,{split}\n{name},7,8,v,n,{split}\n"));
    let labels = format!("video,start_s,end_s,verb,noun,split\n{}", rows.collect::<String>());
    let dataset = Dataset::open(folder(labels, "fps = 1").path()).unwrap();
    Split::ALL.map(|split| {
        dataset.segments_of(split, rule).iter().map(|segment| segment.video.clone()).collect()
    })
}

#[test]
fn missing_splits_are_made_of_whole_videos() {
    let sizes = |splits: &[&str]| videos_by_split(splits, RULE).map(|videos| videos.len());
    assert_eq!(sizes(&[""; 10]), [6, 2, 2]);
    assert_eq!(sizes(&[""; 3]), [1, 1, 1]);
    assert_eq!(sizes(&[""; 2]), [1, 1, 0]);
    assert_eq!(sizes(&[""]), [1, 0, 0]);
    assert_eq!(sizes(&["train", "train", "val"]), [2, 1, 0]);
    assert_eq!(sizes(&["test"]), [0, 0, 1]);
    let [train, val, test] = videos_by_split(&["train", "train", "train", "test"], RULE);
    assert_eq!((train.len(), val.len(), test), (2, 1, ["d".to_owned()].into()));

    assert_eq!(videos_by_split(&[""; 10], RULE), videos_by_split(&[""; 10], RULE));
    assert_ne!(
        videos_by_split(&[""; 10], RULE),
        videos_by_split(&[""; 10], SplitRule { seed: 1, ..RULE })
    );
}

#[test]
fn a_test_split_from_training_leaves_the_given_ones_unused() {
    let given = [&["train"; 8][..], &["val", "test"]].concat();
    let made = videos_by_split(&given, SplitRule { test_from_train: true, ..RULE });
    assert_eq!(made.each_ref().map(BTreeSet::len), [6, 1, 1]);
    let used: BTreeSet<_> = made.into_iter().flatten().collect();
    let used: String = used.into_iter().collect();
    assert_eq!(used, "abcdefgh");
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn frames_after_the_cutoff_change_nothing(
        fps in prop::sample::select(vec![0.5, 1.0, 4.0, 15.0, 29.97]),
        first_frame_s in 0.0..2.0,
        share in 0.0..0.9,
    ) {
        let start_s: f64 = first_frame_s + 1.0 + share * 100.0 / fps;
        let folder = folder(starting_at(start_s), &format!("fps = {fps:?}\nfirst_frame_s = {first_frame_s:?}"));
        let before = one_clip(&folder).unwrap();
        let seen = (0..100).filter(|&frame| first_frame_s + f64::from(frame) / fps <= start_s - 1.0).count();
        prop_assert_eq!(indices(&before)[WINDOW - 1], Some(seen - 1));

        let mut features = counting(100);
        features[2 * seen..].fill(-7.0);
        write_features(&folder, "a", &features, 2);
        prop_assert_eq!(one_clip(&folder).unwrap(), before);
    }
}
