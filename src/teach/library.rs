//! What is in the folder, as the page shows it. The files are the only record, so others may change them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Studio;
use super::folder::MODEL_FILE;
use super::hotkeys::{self, Hotkeys};
use super::verdict::Verdict;
use crate::Result;
use crate::dataset::{self, Footage, Label, loosely};
use crate::files::array::MappedArray;
use crate::files::atomic;

const VERDICT_FILE: &str = "verdict.json";

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Library {
    pub takes: Vec<Take>,
    /// Each names its video as its take is named, if there is one.
    pub labels: Vec<Label>,
    pub hotkeys: Hotkeys,
    /// What cannot be read, for as long as that lasts.
    pub faults: Vec<String>,
    pub has_model: bool,
    /// Only if it is of that model.
    pub verdict: Option<Verdict>,
    pub has_new_labels: bool,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Take {
    pub name: String,
    /// Of its features. Absent until they are whole.
    pub length_s: Option<f64>,
    pub failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredVerdict {
    model_stamp: String,
    labels_crc32: u32,
    verdict: Verdict,
}

/// Of what training reads of them.
pub fn crc32(labels: &[Label]) -> u32 {
    let mut lines = Vec::from_iter(
        labels
            .iter()
            .map(|it| format!("{} {} {} {}\n", loosely(&it.video), it.start_s, it.verb, it.noun)),
    );
    lines.sort();
    crc32fast::hash(lines.concat().as_bytes())
}

impl Studio {
    /// Reads the folder again, and tells the page if anything has changed.
    pub fn refresh(&self) {
        let mut library = self.library.lock();
        let read = self.read_library(&library.1);
        if library.1 != read {
            *library = (library.0 + 1, read);
            drop(library);
            self.announce();
        }
    }

    pub fn store_verdict(&self, verdict: Verdict, labels_crc32: u32) -> Result<()> {
        let stored = StoredVerdict {
            model_stamp: self.model_stamp().unwrap_or_default(),
            labels_crc32,
            verdict,
        };
        atomic::write_json(&self.folder.own_file(VERDICT_FILE), &stored)
    }

    fn model_stamp(&self) -> Option<String> {
        self.extraction().stamp(&self.folder.path().join(MODEL_FILE)).ok()
    }

    fn read_library(&self, before: &Library) -> Library {
        let mut faults = Vec::new();
        let takes = or_fault(self.folder.takes(), &mut faults).unwrap_or_default();
        // A slip in the file must not look as if every label were gone.
        let mut labels =
            or_fault(self.folder.labels(), &mut faults).unwrap_or_else(|| before.labels.clone());
        let of_scene = self
            .truth
            .iter()
            .filter(|_| labels.is_empty())
            .flat_map(|truth| truth.actions().iter().take(100));
        let actions = labels
            .iter()
            .map(|it| [&it.verb, &it.noun])
            .chain(of_scene.map(|it| [&it.verb, &it.noun]));
        let hotkeys = or_fault(hotkeys::read(self.folder.path(), actions), &mut faults)
            .unwrap_or_else(|| before.hotkeys.clone());
        let names = BTreeMap::from_iter(takes.iter().map(|take| (loosely(&take.name), &take.name)));
        for label in &mut labels {
            names
                .get(&loosely(&label.video))
                .into_iter()
                .for_each(|name| label.video.clone_from(name));
        }

        let (model_stamp, stored) =
            (self.model_stamp(), std::fs::read(self.folder.own_file(VERDICT_FILE)).ok());
        let stored = stored.and_then(|bytes| serde_json::from_slice::<StoredVerdict>(&bytes).ok());
        let stored = stored.filter(|it| Some(&it.model_stamp) == model_stamp.as_ref());
        Library {
            takes: takes.iter().map(|take| self.describe(take)).collect(),
            has_new_labels: stored.as_ref().is_some_and(|it| it.labels_crc32 != crc32(&labels)),
            labels,
            hotkeys,
            faults,
            has_model: model_stamp.is_some(),
            verdict: stored.map(|it| it.verdict),
        }
    }

    fn describe(&self, take: &Footage) -> Take {
        let (extraction, folder) = (self.extraction(), self.folder.path());
        let features = extraction
            .is_done(take, folder)
            .then(|| MappedArray::open(&dataset::features_path(folder, &take.name)));
        Take {
            name: take.name.clone(),
            length_s: features.and_then(Result::ok).map(|it| it.rows() as f64 * self.recipe.step_s),
            failure: self.failure_of(take),
        }
    }
}

fn or_fault<T>(read: Result<T>, faults: &mut Vec<String>) -> Option<T> {
    read.inspect_err(|error| faults.push(error.to_string())).ok()
}
