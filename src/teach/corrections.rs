//! This remembers each label that the user deleted or changed, as it was. Adding a file of labels
//! then does not bring those back.

use std::fs;
use std::io::ErrorKind;

use super::folder::Folder;
use crate::dataset::{Edit, Label, is_among};
use crate::files::atomic;
use crate::{Error, Result};

const FILE_NAME: &str = "corrected.json";

pub fn read(folder: &Folder) -> Result<Vec<Label>> {
    let path = folder.own_file(FILE_NAME);
    let damaged = |error| Error::new(format!("it is damaged: {error}"), "Delete it");
    match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(Error::unreadable(error)),
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(damaged),
    }
    .map_err(|error| error.in_file(&path))
}

/// Notes edits that were made. An undo is no correction, but takes one back.
///
/// The labels are saved already, so a failure here is only a warning.
pub fn note(folder: &Folder, edits: &[Edit], is_undo: bool) {
    let update = || {
        let before = read(folder)?;
        let is_back = is_among(edits.iter().filter_map(|edit| edit.to.clone()).collect());
        let gone = edits.iter().filter(|_| !is_undo).filter_map(|edit| edit.from.clone());
        let after: Vec<_> = before.iter().cloned().chain(gone).filter(|it| !is_back(it)).collect();
        if after == before {
            Ok(())
        } else {
            atomic::write_json(&folder.own_file(FILE_NAME), &after)
        }
    };
    if let Err(error) = update() {
        tracing::warn!("adding a file of labels may bring back one that was corrected: {error}");
    }
}
