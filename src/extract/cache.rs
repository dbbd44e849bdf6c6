//! The cache keeps the features of datasets of videos, in one folder for each dataset, backbone and
//! rate. This names those folders, and finds which backbones a dataset has there.

use std::path::{Path, PathBuf};

use forelook_core::Precision;
use forelook_core::file::cache_folder;
use forelook_core::model::Extractor;

use crate::dataset::Manifest;
use crate::files::folder;
use crate::{Error, Result};

pub fn folder_for(
    data: &Path,
    extractor: &Extractor,
    rate_hz: f64,
    precision: Precision,
) -> Result<PathBuf> {
    let data = data.canonicalize().map_err(|error| Error::unreadable(error).in_file(data))?;
    let mut key = format!("{data:?} {} {rate_hz}", extractor.identity());
    // Rounded features must never be taken for exact ones.
    if precision != Precision::F32 {
        key += &format!(" {precision}");
    }
    let name = data.file_name().unwrap_or_default().display();
    Ok(root()?.join(format!("{name}-{:08x}", crc32fast::hash(key.as_bytes()))))
}

/// The names of the backbones whose exact features of the dataset at `data` are in the cache.
pub fn backbones_of(data: &Path) -> Vec<String> {
    let backbone = |folder: &PathBuf| {
        let manifest = Manifest::of_dataset(folder).ok()?;
        let extractor = manifest.made_by()?;
        let own = folder_for(data, &extractor, manifest.fps, Precision::F32).ok()?;
        (own == *folder).then_some(extractor.name)
    };
    let folders = root().ok().and_then(|root| folder::entries(&root).ok());
    folders.iter().flatten().filter_map(backbone).collect()
}

fn root() -> Result<PathBuf> {
    Ok(cache_folder()?.join("features"))
}
