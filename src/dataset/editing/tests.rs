//! Tests editing `labels.csv`. An edit must change only its own cells, and a bad edit must change
//! nothing.

use super::*;

fn label(start_s: f64, verb: &str) -> Label {
    Label {
        video: "a".into(),
        start_s,
        end_s: 9.0,
        verb: verb.into(),
        noun: "cup".into(),
        ..Label::default()
    }
}

fn file(bytes: impl AsRef<[u8]>) -> (tempfile::TempDir, LabelFile) {
    let folder = tempfile::tempdir().unwrap();
    let file = LabelFile::of(folder.path());
    std::fs::write(&file.path, bytes).unwrap();
    (folder, file)
}

fn text(file: &LabelFile) -> String {
    std::fs::read_to_string(&file.path).unwrap()
}

fn edit(file: &LabelFile, from: Option<&Label>, to: Option<Label>) -> Result<Edit> {
    file.apply(&[Edit { from: from.cloned(), to }]).map(|mut made| made.remove(0))
}

#[test]
fn a_spreadsheets_file_keeps_all_but_the_edited_cells() {
    let before = "\u{feff}Day one;;\r\nNoun;Note;Verb;Video;Start (s);End (s)\r\n# checked\r\n\
        cup;\"slow; wet\";wash;A.mp4;0:01,5;9\r\n\r\ncup;=1+1;dry;a;2,5;9,0";
    let (_folder, file) = file(before);
    let wash = &file.read().unwrap()[0];
    edit(&file, Some(wash), Some(Label { end_s: 1.0 / 0.3, ..wash.clone() })).unwrap();
    edit(&file, None, Some(label(0.0, " =râper  it"))).unwrap();
    assert_eq!(
        text(&file),
        before.replace(";9\r\n\r\n", ";3,34\r\n") + "\r\ncup;;'=râper it;a;0,00;9,00\r\n"
    );
    assert_eq!(file.read().unwrap()[2].verb, "=râper it");
}

#[test]
fn every_encoding_reads_back_with_a_name_that_it_could_not_hold() {
    let plain = "video\tstart_s\tend_s\tverb\tnoun\na\t1\t9\trâper\tcup\n";
    let utf16: Vec<_> = plain.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [utf16, encoding_rs::WINDOWS_1252.encode(plain).0.to_vec()] {
        let (_folder, file) = file(bytes);
        edit(&file, None, Some(label(2.0, "切る"))).unwrap();
        assert_eq!(file.read().unwrap(), [label(1.0, "râper"), label(2.0, "切る")]);
    }
}

#[test]
fn a_change_made_meanwhile_is_kept_and_an_edit_of_its_row_is_refused() {
    let (_folder, file) =
        file("video,start_s,end_s,verb,noun,note\na,1,9,wash,cup,old\na,2,9,dry,cup,\n");
    let seen = file.read().unwrap();
    std::fs::write(
        &file.path,
        "video,start_s,end_s,verb,noun,note\nb,0,1,cut,it,\na,1,9,wash,cup,new\na,3,9,dry,cup,\n",
    )
    .unwrap();
    edit(&file, Some(&seen[0]), Some(Label { verb: "rinse".into(), ..seen[0].clone() })).unwrap();
    assert!(
        edit(&file, Some(&seen[1]), None).unwrap_err().to_string().contains("changed elsewhere")
    );
    assert!(text(&file).ends_with("b,0,1,cut,it,\na,1,9,rinse,cup,new\na,3,9,dry,cup,\n"));
}

#[test]
fn an_undone_deletion_brings_back_every_cell_and_new_rows_take_their_videos_split() {
    let (_folder, file) = file(
        "video,start_s,end_s,verb,noun,split,who\nb,1,9,dry,cup,train,\na,1,9,wash,cup,val,me\n",
    );
    let deleted = edit(&file, Some(&label(1.0, "wash")), None).unwrap();
    edit(&file, None, deleted.from).unwrap();
    let rest = BTreeMap::from([("suggested".into(), "accepted".into())]);
    edit(&file, None, Some(Label { rest, ..label(2.0, "dry") })).unwrap();
    let rows =
        "b,1,9,dry,cup,train,,\na,1.00,9.00,wash,cup,val,me,\na,2.00,9.00,dry,cup,val,,accepted\n";
    assert_eq!(text(&file), format!("video,start_s,end_s,verb,noun,split,who,suggested\n{rows}"));
}

#[test]
fn a_bad_edit_or_a_broken_file_changes_nothing() {
    let (_folder, file) = file("");
    edit(&file, None, Some(label(1.0, "wash"))).unwrap();
    let before = text(&file);
    for bad in [label(10.0, "dry"), label(f64::NAN, "dry"), label(1.0, " "), label(1.0, "#REF!")] {
        let edits = [label(2.0, "fine"), bad].map(|to| Edit { from: None, to: Some(to) });
        assert!(file.apply(&edits).is_err() && text(&file) == before);
    }
    std::fs::write(&file.path, before.replace("1.00", "soon")).unwrap();
    assert!(edit(&file, None, Some(label(2.0, "dry"))).unwrap_err().to_string().contains("line 2"));
}

#[test]
fn merging_twice_adds_each_row_once() {
    let (_folder, file) = file("video,start_s,end_s,verb,noun\na,1,9,wash,cup\n");
    let other = b"video;start_s;end_s;verb;noun;who\nA.mp4;1;9;Wash;cup;\nb;0,0667;2;dry;cup;me\n";
    assert_eq!([(); 2].map(|()| file.merge(parse_added(other).unwrap()).unwrap().len()), [1, 0]);
    assert!(text(&file).ends_with("noun,who\na,1,9,wash,cup,\nb,0.0667,2.00,dry,cup,me\n"));
}
