//! Turns a public dataset's own label files into a dataset folder. The features are not copied: the
//! folder's manifest points at them.

mod captaincook;
mod checks;
mod egtea;
mod epic100;
mod numbered;
mod per_frame;
#[cfg(test)]
mod procedure_tests;
mod rulstm;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::per_frame::FOLDER as PER_FRAME_FOLDER;
use super::lmdb::Lmdb;
use super::{
    Benchmark, Classes, FEATURES_FOLDER, LABELS_FILE, Manifest, Sampling, Segment, Split,
    UNLABELLED_FILE, labels,
};
use crate::files::{atomic, folder};
use crate::{Error, Result, array};

const CLASSES_FILE: &str = "classes.csv";
/// RULSTM converted every video to this rate, and counts its frames from 1.
const RULSTM_FPS: f64 = 30.0;

pub struct Import<'a> {
    /// This is a folder of a public dataset's label files, or a `labels.csv`.
    pub labels: &'a Path,
    pub features: Option<&'a Path>,
    /// This chooses a split, from 1, where a dataset has several.
    pub split: Option<u8>,
    pub fps: Option<f64>,
    pub first_frame_s: Option<f64>,
    pub extractor: Option<&'a str>,
}

/// Holds what was read from a dataset's label files.
#[derive(Default)]
struct Labels {
    source: String,
    benchmark: Option<Benchmark>,
    classes: Option<Classes>,
    segments: Vec<Segment>,
    unlabelled: Vec<Segment>,
    /// This is set if times are timestamps, which RULSTM would have rounded down to whole frames.
    has_timestamps: bool,
    /// Per-frame labels say how many frames each video has.
    frames: BTreeMap<String, usize>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "import")]
pub struct Imported {
    pub source: String,
    pub benchmark: Option<Benchmark>,
    pub videos: usize,
    pub verbs: usize,
    pub nouns: usize,
    pub actions: usize,
    pub segments: usize,
    /// These count the segments in each split that the labels give, and in each subset.
    pub splits: BTreeMap<Split, usize>,
    pub subsets: BTreeMap<String, usize>,
    pub unlabelled: usize,
    pub features: Option<FeatureFacts>,
}

#[derive(Serialize)]
pub struct FeatureFacts {
    pub path: String,
    pub dim: usize,
    pub fps: f64,
    pub sparse: bool,
    /// This counts the segments with a frame before their cutoff.
    pub clips: usize,
}

impl Import<'_> {
    /// Nothing is written unless every clip can be read at the sampling that `for_rate` gives.
    pub fn run(
        &self,
        out: &Path,
        for_rate: impl Fn(f64) -> Sampling,
        after_each: &dyn Fn(usize, usize) -> Result<()>,
    ) -> Result<Imported> {
        let mut found = self.read()?;
        let manifest = self.manifest(&found)?;
        if manifest.rulstm_sampling && found.has_timestamps {
            found.segments.iter_mut().chain(&mut found.unlabelled).for_each(cut_to_frames);
        }
        labels::sort(&mut found.segments);
        labels::sort(&mut found.unlabelled);
        let files = files_of(&found)?;
        require_nothing_lost(out, &files)?;

        checks::warn_of_other_counts(&found);
        let sampling = for_rate(manifest.fps);
        let check =
            |path: &PathBuf| checks::read_all(self, &found, &manifest, path, sampling, after_each);
        let features = manifest.features.as_ref().map(check).transpose()?;
        files.iter().try_for_each(|(name, bytes)| atomic::write(&out.join(name), bytes))?;
        manifest.save(out).map(|()| count(found, features))
    }

    fn manifest(&self, found: &Labels) -> Result<Manifest> {
        let absolute = |path: &Path| {
            path.canonicalize().map_err(|error| Error::unreadable(error).in_file(path))
        };
        let beside = self.labels.join(FEATURES_FOLDER);
        let given =
            self.features.or((!found.frames.is_empty() && beside.exists()).then_some(&beside));
        let features = given.map(absolute).transpose()?;
        let store = features.as_deref().and_then(Lmdb::file_at);
        let described = match given.filter(|_| store.is_none()) {
            Some(path) if holds_arrays(path) => Manifest::describing_folder(path)?,
            Some(path) => {
                let remedy =
                    "Give an LMDB's folder or data.mdb, or a folder of VIDEO.npy or VIDEO.npz";
                return Err(Error::new("it holds no features", remedy).in_file(path));
            }
            None => None,
        };
        let is_rulstms = store.is_some() || (features.is_none() && found.benchmark.is_some());
        let fps = self
            .fps
            .or(described.as_ref().map(|manifest| manifest.fps))
            .or(is_rulstms.then_some(RULSTM_FPS));
        let fps = fps.ok_or_else(|| {
            Error::new("the features' rate is unknown", "Give their rows a second with --fps")
                .into_usage()
        })?;
        let first_frame_s =
            self.first_frame_s.or(described.as_ref().map(|manifest| manifest.first_frame_s));
        let rulstm_sampling =
            found.benchmark.is_some() && fps == RULSTM_FPS && first_frame_s.is_none();

        let named = store.as_deref().map(Lmdb::name_of).transpose()?;
        let mut manifest = described.filter(|_| self.extractor.is_none()).unwrap_or_default();
        manifest.extractor = self.extractor.map(str::to_owned).or(manifest.extractor).or(named);
        manifest.first_frame_s =
            if rulstm_sampling { fps.recip() } else { first_frame_s.unwrap_or(0.0) };
        manifest.classes = found.classes.as_ref().map(|_| CLASSES_FILE.into());
        if let Some(features) = features.as_deref().filter(|_| !found.frames.is_empty()) {
            manifest.transposed = per_frame::are_transposed(features, &found.frames)?;
        }
        (manifest.fps, manifest.features) = (fps, store.or(features));
        (manifest.benchmark, manifest.rulstm_sampling) = (found.benchmark, rulstm_sampling);
        manifest.check().map(|()| manifest).map_err(Error::into_usage)
    }

    fn read(&self) -> Result<Labels> {
        let Self { labels: path, features, split, fps, .. } = *self;
        if path.ends_with(per_frame::FOLDER) {
            let error =
                Error::new("it holds only the per-frame labels", "Give the folder above it");
            Err(error.in_file(path))
        } else if path.join(per_frame::FOLDER).is_dir() {
            per_frame::read(path, split, fps)
        } else if let Some(steps) = captaincook::steps_file(path) {
            captaincook::read(path, &steps, split, features)
        } else {
            read_segments(path, split)
        }
    }
}

fn read_segments(path: &Path, split: Option<u8>) -> Result<Labels> {
    if let Some(number) = split.filter(|number| *number > 3) {
        let cause = format!("only per-frame labels can have a split {number}");
        return Err(Error::new(cause, "Give --split 1, 2 or 3 for EGTEA").into_usage());
    }
    let number = split.unwrap_or(1);
    let has = |name: &str| path.join(name).exists();
    let has_any_split = |stem: &str, end: &str| (1..=3).any(|n| has(&format!("{stem}{n}.{end}")));
    let found = if has_any_split("training", "csv") {
        rulstm::read_egtea(path, number)?
    } else if has_any_split("train_split", "txt") {
        egtea::read(path, number)?
    } else if has("training.csv") {
        rulstm::read_epic(path)?
    } else if has(epic100::VALIDATION_FILE) {
        epic100::read(path)?
    } else if !path.is_dir() || has(LABELS_FILE) {
        let file = if path.is_dir() { path.join(LABELS_FILE) } else { path.to_owned() };
        Labels {
            source: "a labels file".to_owned(),
            segments: labels::read(&file)?,
            ..Labels::default()
        }
    } else {
        let remedy = "Give a labels.csv, or the folder that holds RULSTM's training.csv or \
                      training1.csv, EPIC_100_validation.csv, EGTEA's train_split1.txt, \
                      groundTruth/, or CaptainCook4D's annotation_json/";
        return Err(Error::new("it holds no label files that Forelook knows", remedy).in_file(path));
    };
    if split.is_some() && found.benchmark != Some(Benchmark::Egtea) {
        let cause = format!(
            "--split is for EGTEA, CaptainCook4D and per-frame labels, but these are {}",
            found.source
        );
        return Err(Error::new(cause, "Leave it out").into_usage());
    }
    Ok(found)
}

fn holds_arrays(path: &Path) -> bool {
    folder::entries(path)
        .is_ok_and(|entries| entries.iter().any(|entry| array::has_extension(entry)))
}

fn cut_to_frames(segment: &mut Segment) {
    for time_s in [&mut segment.start_s, &mut segment.end_s] {
        *time_s = (*time_s * RULSTM_FPS).floor().max(1.0) / RULSTM_FPS;
    }
}

fn files_of(found: &Labels) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let mut files = vec![(LABELS_FILE, labels::to_csv(&found.segments)?)];
    if let Some(classes) = &found.classes {
        files.push((CLASSES_FILE, classes.to_csv()?));
    }
    if !found.unlabelled.is_empty() {
        files.push((UNLABELLED_FILE, labels::to_csv(&found.unlabelled)?));
    }
    Ok(files)
}

/// The same labels may be imported again, to point them at other features.
fn require_nothing_lost(out: &Path, files: &[(&str, Vec<u8>)]) -> Result<()> {
    let is_other = |(name, bytes): &&(&str, Vec<u8>)| {
        std::fs::read(out.join(name)).is_ok_and(|there| there != *bytes)
    };
    let manifest = super::manifest::FILE_NAME;
    let is_foreign = out.join(manifest).exists() && !out.join(LABELS_FILE).exists();
    if let Some(name) =
        files.iter().find(is_other).map(|(name, _)| *name).or(is_foreign.then_some(manifest))
    {
        let cause = format!("it holds another {name}, which would be replaced");
        return Err(Error::new(cause, "Import to a new folder").in_file(out));
    }
    atomic::check_writable(&out.join(LABELS_FILE), [])
}

fn count(found: Labels, features: Option<FeatureFacts>) -> Imported {
    let Labels { source, benchmark, classes, segments, unlabelled, .. } = found;
    let classes = classes.unwrap_or_else(|| Classes::of(&segments.iter().collect::<Vec<_>>()));
    let (mut splits, mut subsets) = (BTreeMap::new(), BTreeMap::new());
    for segment in &segments {
        segment.split.into_iter().for_each(|split| *splits.entry(split).or_default() += 1);
        let tags = segment.subsets.split_whitespace();
        tags.for_each(|tag| *subsets.entry(tag.to_owned()).or_default() += 1);
    }
    let videos: BTreeSet<_> = segments.iter().map(|segment| &segment.video).collect();
    let actions: BTreeSet<_> =
        segments.iter().map(|segment| (&segment.verb, &segment.noun)).collect();
    Imported {
        source,
        benchmark,
        videos: videos.len(),
        verbs: classes.verbs.len(),
        nouns: classes.nouns.iter().filter(|noun| !noun.is_empty()).count(),
        actions: actions.len(),
        segments: segments.len(),
        splits,
        subsets,
        unlabelled: unlabelled.len(),
        features,
    }
}
