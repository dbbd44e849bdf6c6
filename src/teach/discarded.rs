//! A discarded take waits in the folder `discarded/`, with a file of its labels, until it is restored.
//! Each move writes the new copy before it removes the old, so a failure half way loses nothing.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use crate::dataset::{self, Edit, Footage, Label, LabelFile, PictureData, VIDEOS_FOLDER, loosely};
use crate::{Error, Result};

const DISCARDED_FOLDER: &str = "discarded";

pub struct Discarded<'a> {
    folder: &'a Folder,
    path: PathBuf,
}

impl<'a> Discarded<'a> {
    pub fn of(folder: &'a Folder) -> Self {
        Self { folder, path: folder.path().join(DISCARDED_FOLDER) }
    }

    pub fn takes(&self) -> Result<Vec<Footage>> {
        if self.path.exists() { Footage::in_folder(&self.path) } else { Ok(Vec::new()) }
    }

    pub fn take(&self, name: &str) -> Result<Footage> {
        let found = self.takes()?.into_iter().find(|take| take.name == name);
        found.ok_or_else(|| Error::new(format!("no discarded take is `{name}`"), "Choose another"))
    }

    pub fn labels_of(&self, take: &Footage) -> LabelFile {
        LabelFile::at(self.labels_path(&take.name))
    }

    /// Gives the name that the take has here. It gets a number if an earlier one had its own.
    pub fn discard(&self, take: &Footage) -> Result<String> {
        let (labels, used) = (self.folder.label_file(), self.takes()?);
        let is_free = |name: &String| {
            !self.labels_path(name).exists()
                && used.iter().all(|it| loosely(&it.name) != loosely(name))
        };
        let numbered = (2..).map(|number| format!("{} ({number})", take.name));
        let name =
            [take.name.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        let mut own = labels.read()?;
        own.retain(|label| loosely(&label.video) == loosely(&take.name));
        let copies: Vec<_> = own.iter().map(|label| Edit::adding(named(label, &name))).collect();
        LabelFile::at(self.labels_path(&name)).apply(&copies)?;
        move_video(take, &self.path, &name)?;
        labels.apply(&own.into_iter().map(Edit::deleting).collect::<Vec<_>>())?;
        let features = dataset::features_path(self.folder.path(), &take.name);
        let extracted = PictureData::paths(&features).into_iter().flatten().chain([features]);
        extracted.for_each(|path| _ = fs::remove_file(path));
        Ok(name)
    }

    /// Brings a discarded take back with its labels, as the take `name`.
    pub fn restore(&self, take: &Footage, name: &str) -> Result<()> {
        self.folder.require_unused(name)?;
        let own = self.labels_of(take).read()?;
        self.folder.label_file().merge(own.iter().map(|label| named(label, name)).collect())?;
        move_video(take, &self.folder.path().join(VIDEOS_FOLDER), name)?;
        let _ = fs::remove_file(self.labels_path(&take.name));
        Ok(())
    }

    fn labels_path(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.csv"))
    }
}

/// A label keeps its own spelling of its video's name, unless the name changes.
fn named(label: &Label, video: &str) -> Label {
    let is_same = loosely(&label.video) == loosely(video);
    Label { video: if is_same { &label.video } else { video }.to_owned(), ..label.clone() }
}

fn move_video(take: &Footage, folder: &Path, name: &str) -> Result<()> {
    if name.starts_with('.') || name.contains(['/', '\\']) {
        return Err(Error::new(format!("`{name}` is not the name of a take"), "Choose another"));
    }
    let extension = take.path.extension().filter(|_| take.path.is_file());
    let file_name = extension.map_or(name.to_owned(), |it| format!("{name}.{}", it.display()));
    let moved =
        fs::create_dir_all(folder).and_then(|()| fs::rename(&take.path, folder.join(file_name)));
    moved.map_err(|error| Error::io("move it", &error).in_file(&take.path))
}
