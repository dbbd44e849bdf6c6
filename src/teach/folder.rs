//! The dataset folder that `forelook teach` fills with takes, labels and a model. A lock keeps a
//! second session out of it, and nothing is ever written outside it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

use super::discarded::Discarded;
use crate::dataset::{Edit, Footage, Label, LabelFile, VIDEOS_FOLDER, loosely};
use crate::files::atomic::{self, Replacement};
use crate::video::{Location, TAKE_ENDING, has_video_extension};
use crate::{Error, Result};

pub const MODEL_FILE: &str = "model.safetensors";
const PREVIOUS_MODEL_FILE: &str = "model.previous.safetensors";
/// This folder holds the lock, the last verdict, the labels that were corrected, and work in progress.
const OWN_FOLDER: &str = ".teach";
const SCRATCH_FOLDER: &str = "scratch";

pub struct Folder {
    path: PathBuf,
    labels: Mutex<LabelFile>,
    _lock: File,
}

impl Folder {
    /// Makes the folder if need be, and clears away what a killed process left half done.
    pub fn open(path: &Path) -> Result<Self> {
        let (own, videos) = (path.join(OWN_FOLDER), path.join(VIDEOS_FOLDER));
        let lock = [&own, &videos]
            .into_iter()
            .try_for_each(fs::create_dir_all)
            .and_then(|()| File::create(own.join("lock")));
        let lock = lock.map_err(|error| Error::io("write to it", &error).in_file(path))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::new(
                "another `forelook teach` has it open",
                "Use that one's page, or stop it",
            )
            .in_file(path));
        }
        let _ = fs::remove_dir_all(own.join(SCRATCH_FOLDER));
        atomic::remove_drafts(&videos);
        Ok(Self { path: path.to_owned(), labels: Mutex::new(LabelFile::of(path)), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn own_file(&self, name: &str) -> PathBuf {
        self.path.join(OWN_FOLDER).join(name)
    }

    pub fn scratch(&self) -> Result<TempDir> {
        let folder = self.own_file(SCRATCH_FOLDER);
        let made = fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(&folder));
        made.map_err(|error| Error::io("write to it", &error).in_file(&folder))
    }

    pub fn labels(&self) -> Result<Vec<Label>> {
        self.labels.lock().read()
    }

    pub fn edit(&self, edits: &[Edit]) -> Result<Vec<Edit>> {
        self.labels.lock().apply(edits)
    }

    /// Nobody else can edit the labels while this is held.
    pub fn label_file(&self) -> MutexGuard<'_, LabelFile> {
        self.labels.lock()
    }

    pub fn takes(&self) -> Result<Vec<Footage>> {
        Footage::in_folder(&self.path.join(VIDEOS_FOLDER))
    }

    pub fn take(&self, name: &str) -> Result<Footage> {
        let found = self.takes()?.into_iter().find(|take| take.name == name);
        found.ok_or_else(|| Error::new(format!("there is no take `{name}`"), "Choose another"))
    }

    /// Names the next take, avoiding every name that a video, a label or a discarded take has.
    pub fn next_take(&self) -> Result<Footage> {
        let discarded = Discarded::of(self).takes().unwrap_or_default();
        let of_videos = self.takes()?.into_iter().chain(discarded).map(|take| take.name);
        let of_labels = self.labels()?.into_iter().map(|label| label.video);
        let used: BTreeSet<_> = of_videos.chain(of_labels).map(|name| loosely(&name)).collect();
        let name = (1..)
            .map(|number| format!("take_{number:02}"))
            .find(|name| !used.contains(name))
            .unwrap_or_default();
        Ok(Footage {
            path: self.path.join(VIDEOS_FOLDER).join(format!("{name}{TAKE_ENDING}")),
            name,
        })
    }

    /// Opens the draft to which an added video is written until it is whole.
    pub fn begin_video(&self, file_name: &str) -> Result<Replacement> {
        let is_plain = !file_name.starts_with('.')
            && !file_name.contains(|c: char| c.is_control() || "/\\".contains(c));
        if !is_plain || !has_video_extension(file_name.as_ref()) {
            let remedy = "Add a video such as NAME.mp4, or its labels as NAME.csv";
            return Err(Error::new(format!("`{file_name}` is not the name of a video"), remedy));
        }
        self.require_unused(file_name)?;
        Replacement::of(&self.path.join(VIDEOS_FOLDER).join(file_name))
    }

    pub fn complete_video(&self, file_name: &str, draft: Replacement) -> Result<()> {
        Location::File(draft.path().to_owned())
            .open(Default::default())
            .map_err(|error| error.at(file_name))?;
        self.require_unused(file_name).and_then(|()| draft.complete())
    }

    pub fn require_unused(&self, file_name: &str) -> Result<()> {
        match self.takes()?.iter().find(|take| loosely(&take.name) == loosely(file_name)) {
            Some(take) => Err(Error::new(
                format!("there is a take `{}` already", take.name),
                "Discard that take first",
            )),
            None => Ok(()),
        }
    }

    /// Makes `trained` the folder's model, and keeps the one before.
    pub fn install_model(&self, trained: &Path) -> Result<()> {
        let model = self.path.join(MODEL_FILE);
        let kept = match fs::rename(&model, self.path.join(PREVIOUS_MODEL_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            kept => kept,
        };
        kept.and_then(|()| fs::rename(trained, &model))
            .map_err(|error| Error::io("write it", &error).in_file(&model))
    }
}
