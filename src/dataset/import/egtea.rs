//! Reads the official label files of EGTEA Gaze+. Their cells are separated by spaces, and their
//! classes are numbered from 1.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use super::Labels;
use super::numbered::{self, Id, each, lines, number};
use crate::dataset::{Benchmark, Classes, Segment, Split};
use crate::{Error, Result};

pub fn read(folder: &Path, split: u8) -> Result<Labels> {
    let classes = Classes { verbs: names(folder, "verb")?, nouns: names(folder, "noun")? };
    let mut segments = Vec::new();
    for own in [Split::Train, Split::Test] {
        let path = folder.join(format!("{}_split{split}.txt", own.name()));
        segments.extend(each(&path, lines(&path)?, |[line]| {
            // Any further nouns are left out, as RULSTM leaves them.
            let words: Vec<_> = line.split_whitespace().collect();
            let [clip, _action, verb, noun, ..] = *words else {
                let cause = "it is not a clip's name with its action, verb and noun";
                return Err(Error::new(cause, "Correct it, or copy the file again"));
            };
            let segment = Segment { split: Some(own), ..timed(clip)? };
            numbered::label(segment, &classes, from_one(verb)?, from_one(noun)?)
        })?);
    }
    Ok(Labels {
        source: format!("the official labels of EGTEA Gaze+, split {split}"),
        benchmark: Some(Benchmark::Egtea),
        classes: Some(classes),
        segments,
        unlabelled: Vec::new(),
        has_timestamps: true,
        ..Labels::default()
    })
}

/// Reads the video and the times from a clip's name, which is `VIDEO-STARTMS-ENDMS-FSTART-FEND`.
fn timed(clip: &str) -> Result<Segment> {
    let parts: Vec<_> = clip.rsplitn(5, '-').collect();
    let [_, _, end, start, video] = *parts else {
        let remedy = "Write it like OP01-R01-PastaSalad-1002316-1004005-F024051-F024101";
        return Err(Error::new(format!("`{clip}` is no clip's name"), remedy));
    };
    let seconds = |ms| number::<u32>(ms, "time in milliseconds").map(|ms| f64::from(ms) / 1e3);
    numbered::segment(clip.to_owned(), video.to_owned(), seconds(start)?, seconds(end)?)
}

fn names(folder: &Path, kind: &str) -> Result<Vec<Arc<str>>> {
    let path = folder.join(format!("{kind}_idx.txt"));
    let named = each(&path, lines(&path)?, |[line]| {
        let (name, id) = line.rsplit_once(' ').unwrap_or(("", &line));
        Ok((from_one(id)?, name.to_owned()))
    })?;
    Ok(numbered::names(kind, named))
}

fn from_one(word: &str) -> Result<Id> {
    number::<NonZero<Id>>(word, "class number from 1").map(|id| id.get() - 1)
}
