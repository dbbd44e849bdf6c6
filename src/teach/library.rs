//! What the folder holds, as the page shows it: takes, labels, hot keys and the model's verdict.
//! The files are the only record, and other programs may change them, so they are read again often.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::discarded::Discarded;
use super::features::TakeFeatures;
use super::folder::Folder;
use super::hotkeys::{self, Hotkeys};
use super::settings::Settings;
use super::verdict::Verdict;
use crate::Result;
use crate::dataset::{Footage, Label, loosely};
use crate::files::atomic;
use crate::web::Version;

const VERDICT_FILE: &str = "verdict.json";

pub struct Library {
    settings: Arc<Settings>,
    folder: Arc<Folder>,
    features: Arc<TakeFeatures>,
    version: Arc<Version>,
    /// The contents as they were last read, after a revision number that changes when they do.
    latest: Mutex<(u64, Contents)>,
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Contents {
    takes: Vec<Take>,
    /// Each label spells its video's name as the take does, if there is such a take.
    labels: Vec<Label>,
    /// The labels name these videos, which the folder lacks.
    absent: BTreeSet<String>,
    discarded: Vec<String>,
    hotkeys: Hotkeys,
    /// There is a message here for each file that cannot be read at present.
    faults: Vec<String>,
    has_model: bool,
    /// A stored verdict is shown only if it is about the model that the folder has now.
    verdict: Option<Verdict>,
    has_new_labels: bool,
}

#[derive(Clone, PartialEq, Serialize)]
struct Take {
    name: String,
    /// The length of the take's features. It is absent until they are whole.
    length_s: Option<f64>,
    failure: Option<String>,
    /// What is wrong with its pictures.
    warning: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredVerdict {
    model_stamp: String,
    labels_crc32: u32,
    verdict: Verdict,
}

impl Library {
    pub fn new(
        settings: &Arc<Settings>,
        folder: &Arc<Folder>,
        features: &Arc<TakeFeatures>,
        version: &Arc<Version>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            folder: folder.clone(),
            features: features.clone(),
            version: version.clone(),
            latest: Mutex::default(),
        }
    }

    /// Reads the folder again, and tells the page if anything has changed.
    pub fn refresh(&self) {
        let mut latest = self.latest.lock();
        let read = self.read(&latest.1);
        if latest.1 != read {
            *latest = (latest.0 + 1, read);
            drop(latest);
            self.version.advance();
        }
    }

    pub fn revision(&self) -> u64 {
        self.latest.lock().0
    }

    /// Gives the revision number and the contents that go with it.
    pub fn latest(&self) -> (u64, Contents) {
        self.latest.lock().clone()
    }

    pub fn takes_without_features(&self, only_labelled: bool) -> Vec<String> {
        let latest = self.latest.lock();
        let Contents { takes, labels, .. } = &latest.1;
        let is_labelled = |take: &Take| labels.iter().any(|label| label.video == take.name);
        takes
            .iter()
            .filter(|take| take.length_s.is_none() && (!only_labelled || is_labelled(take)))
            .map(|take| take.name.clone())
            .collect()
    }

    /// Saves the hot keys that the page shows, if they have no file yet. Otherwise they would follow
    /// the commonest actions, and change while the user is labelling.
    pub fn keep_hotkeys(&self) -> Result<()> {
        hotkeys::keep(self.folder.path(), &self.hotkeys())
    }

    pub fn hotkeys(&self) -> Hotkeys {
        self.latest.lock().1.hotkeys.clone()
    }

    /// Stores the verdict on the folder's present model, which was trained on `labels`.
    pub fn store_verdict(&self, verdict: Verdict, labels: &[Label]) -> Result<()> {
        let stored = StoredVerdict {
            model_stamp: self.settings.model_stamp(&self.folder).unwrap_or_default(),
            labels_crc32: crc32(labels, &self.folder.takes()?),
            verdict,
        };
        atomic::write_json(&self.folder.own_file(VERDICT_FILE), &stored)
    }

    fn read(&self, before: &Contents) -> Contents {
        let mut faults = Vec::new();
        let takes = or_fault(self.folder.takes(), &mut faults).unwrap_or_default();
        // A mistake in the file must not look as if every label were gone.
        let mut labels =
            or_fault(self.folder.labels(), &mut faults).unwrap_or_else(|| before.labels.clone());
        let of_scene = self
            .settings
            .truth
            .iter()
            .filter(|_| labels.is_empty())
            .flat_map(|truth| truth.actions().iter().take(100));
        let actions = labels
            .iter()
            .map(|label| [&label.verb, &label.noun])
            .chain(of_scene.map(|action| [&action.verb, &action.noun]));
        let hotkeys = or_fault(hotkeys::read(self.folder.path(), actions), &mut faults)
            .unwrap_or_else(|| before.hotkeys.clone());
        let mut names: BTreeMap<_, _> =
            takes.iter().map(|take| (loosely(&take.name), take.name.clone())).collect();
        let mut absent = BTreeSet::new();
        for label in &mut labels {
            let name = names.entry(loosely(&label.video)).or_insert_with(|| {
                absent.insert(label.video.clone());
                label.video.clone()
            });
            label.video.clone_from(name);
        }
        let discarded =
            or_fault(Discarded::of(&self.folder).takes(), &mut faults).unwrap_or_default();

        let (model_stamp, stored) = (
            self.settings.model_stamp(&self.folder),
            std::fs::read(self.folder.own_file(VERDICT_FILE)).ok(),
        );
        let stored = stored.and_then(|bytes| serde_json::from_slice::<StoredVerdict>(&bytes).ok());
        let stored = stored.filter(|stored| Some(&stored.model_stamp) == model_stamp.as_ref());
        Contents {
            takes: takes.iter().map(|take| self.describe(take)).collect(),
            has_new_labels: stored
                .as_ref()
                .is_some_and(|stored| stored.labels_crc32 != crc32(&labels, &takes)),
            labels,
            absent,
            discarded: discarded.into_iter().map(|take| take.name).collect(),
            hotkeys,
            faults,
            has_model: model_stamp.is_some(),
            verdict: stored.map(|stored| stored.verdict),
        }
    }

    fn describe(&self, take: &Footage) -> Take {
        Take {
            name: take.name.clone(),
            length_s: self.features.length_s(take),
            failure: self.features.failure_of(take),
            warning: self.features.warning_of(take),
        }
    }
}

/// The checksum covers only the parts of the labels that training reads.
fn crc32(labels: &[Label], takes: &[Footage]) -> u32 {
    let takes: BTreeSet<_> = takes.iter().map(|take| loosely(&take.name)).collect();
    let labels = labels.iter().filter(|label| takes.contains(&loosely(&label.video)));
    let line = |Label { video, start_s, verb, noun, .. }: &Label| {
        format!("{} {start_s} {verb} {noun}\n", loosely(video))
    };
    let mut lines: Vec<_> = labels.map(line).collect();
    lines.sort();
    crc32fast::hash(lines.concat().as_bytes())
}

fn or_fault<T>(read: Result<T>, faults: &mut Vec<String>) -> Option<T> {
    read.inspect_err(|error| faults.push(error.to_string())).ok()
}
