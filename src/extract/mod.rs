//! This module turns a folder of videos into a folder of features, with one array for each video.
//! Frames go through the core's featurizer, as they do in a live run, so both give the same
//! features. An extraction that is stopped goes on from where it was.

pub mod cache;
mod draft;
mod drafts;
mod jobs;
pub mod stale;
mod stamp;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forelook_core::Precision;
use forelook_core::compute::Compute;
use forelook_core::features::{Backbone, Featurizer};
use serde::Serialize;

use self::draft::Draft;
use self::drafts::Drafts;
use self::jobs::Job;
use crate::dataset::{self, Footage, Manifest};
use crate::files::atomic;
use crate::video::rate_of;
use crate::{Error, Result};

/// A longer hole in a file's times is damage, and padding it could fill the disk.
const LONGEST_GAP_S: f64 = 3600.0;
pub const DEFAULT_BATCH_SIZE: usize = 8;

pub struct Extraction<'a> {
    pub backbone: &'a Arc<Backbone>,
    /// This many rows of features are written for each second of video.
    pub rate_hz: f64,
    /// Any video that is a folder of frames has this rate.
    pub frames_fps: Option<f64>,
    pub batch_size: usize,
    /// This many videos are extracted at once.
    pub workers: usize,
}

pub enum Progress<'a> {
    /// `index` counts from 0 among the `of` videos that are not done yet.
    Video {
        name: &'a str,
        index: usize,
        of: usize,
        length_s: Option<f64>,
    },
    Reached {
        index: usize,
        t_s: f64,
    },
}

/// An observer is told of each [`Progress`], and can end the extraction with an error.
type Observer<'a> = &'a mut dyn FnMut(Progress) -> Result<()>;

#[derive(Debug, Default, Serialize)]
pub struct Extracted {
    pub extracted: usize,
    pub already_done: usize,
    /// This counts the frames that went through the backbone in this run.
    pub frames: u64,
    #[serde(skip)]
    pub failures: Vec<Error>,
}

impl<'a> Extraction<'a> {
    pub fn new(
        backbone: &'a Arc<Backbone>,
        rate_hz: f64,
        frames_fps: Option<f64>,
        compute: &Compute,
    ) -> Result<Self> {
        let (batch_size, workers) = (DEFAULT_BATCH_SIZE, compute.workers()?);
        Ok(Self { backbone, rate_hz, frames_fps, batch_size, workers })
    }

    /// Makes a featurizer for one video, which takes a frame for each row of features.
    pub fn featurizer(&self) -> Featurizer {
        Featurizer::new(self.backbone.clone(), self.rate_hz.recip())
    }

    /// Says where the features of the dataset at `data` are kept when no folder is named.
    pub fn cache_for(&self, data: &Path) -> Result<PathBuf> {
        let precision = self.backbone.compute.as_ref().map_or(Precision::F32, |it| it.precision);
        cache::folder_for(data, &self.backbone.extractor, self.rate_hz, precision)
    }

    /// Makes `out` the features of a dataset folder. A video that fails does not stop the others.
    pub fn run(&self, footage: &[Footage], out: &Path, report: Observer) -> Result<Extracted> {
        for frames in footage.iter().filter(|video| video.path.is_dir()) {
            rate_of(&frames.path, self.frames_fps).map_err(|error| error.in_file(&frames.path))?;
        }
        self.claim(out)?;
        let mut jobs = Vec::new();
        for video in footage {
            let stamp = self
                .stamp(&video.path)
                .map_err(|error| Error::unreadable(error).in_file(&video.path))?;
            let features = dataset::features_path(out, &video.name);
            if !Drafts::are_done(&features, &stamp) {
                jobs.push(Job { video, features, stamp });
            }
        }
        let done = jobs::run(self, &jobs, report)?;
        Ok(Extracted { already_done: done.already_done + footage.len() - jobs.len(), ..done })
    }

    /// Refuses a folder that holds features of another kind.
    pub fn claim(&self, out: &Path) -> Result<()> {
        Manifest::of_videos(self.rate_hz, Some(self.backbone.extractor.clone())).claim(out)
    }

    pub fn is_done(&self, video: &Footage, out: &Path) -> bool {
        let path = dataset::features_path(out, &video.name);
        self.stamp(&video.path).is_ok_and(|stamp| Drafts::are_done(&path, &stamp))
    }

    /// Starts the drafts of a video that is still being recorded. Unless they are
    /// [ended](Self::end), their rows are never used.
    pub fn begin(&'a self, name: &'a str, out: &Path) -> Result<Drafts<'a>> {
        let (path, stamp) =
            (dataset::features_path(out, name), format!("recording {}", rand::random::<u64>()));
        Drafts::open(self, name, &path, &stamp)?
            .ok_or_else(|| Error::bug("a new take has features"))
    }

    pub fn end(&self, mut drafts: Drafts, video: &Path) -> Result<()> {
        drafts
            .restamp(&self.stamp(video).map_err(|error| Error::unreadable(error).in_file(video))?);
        drafts.finish().map(drop)
    }

    /// Appends `values` as the draft's `row`. Any row that was missed before it is of NaN.
    fn put(&self, draft: &mut Draft, row: u64, values: &[f32]) -> Result<()> {
        let gap_s = (row - draft.rows()) as f64 / self.rate_hz;
        if gap_s > LONGEST_GAP_S {
            let cause = format!("its times jump ahead by {gap_s:.0} s");
            return Err(Error::new(cause, "Split it there, or encode it again"));
        }
        (draft.rows()..row).try_for_each(|_| draft.append(&vec![f32::NAN; values.len()]))?;
        draft.append(values)
    }

    /// Returns a text that changes when the video does.
    pub fn stamp(&self, video: &Path) -> std::io::Result<String> {
        stamp::of(video, self.frames_fps)
    }
}

/// Copies a dataset's labels to `out`, so that it is a dataset itself. Other labels there are kept.
pub fn copy_labels(data: &Path, out: &Path) -> Result<()> {
    let [from, to] = [data, out].map(|folder| folder.join(dataset::LABELS_FILE));
    if !from.exists() {
        return Ok(());
    }
    let labels = fs::read(&from).map_err(|error| Error::unreadable(error).in_file(&from))?;
    match fs::read(&to) {
        Ok(there) if there == labels => {}
        Ok(_) => tracing::warn!("{} differs from {}, and is kept.", to.display(), from.display()),
        Err(_) => atomic::write(&to, &labels)?,
    }
    Ok(())
}
