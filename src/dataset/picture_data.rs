//! Extraction keeps two more arrays beside a video's features: the evidence about each picture, and
//! the features of a few pictures that were spoiled on purpose. A dataset may lack both.

use std::path::{Path, PathBuf};

use forelook_core::camera::Evidence;

use super::FEATURES_FOLDER;
use crate::Result;
use crate::array::MappedArray;

const EVIDENCE_FOLDER: &str = "camera-evidence";
const SPOILED_FOLDER: &str = "spoiled-features";

#[derive(Default)]
pub struct PictureData {
    evidence: Option<MappedArray>,
    spoiled: Option<MappedArray>,
}

impl PictureData {
    /// Gives the paths of the evidence and the spoiled features that go with a file of features.
    pub fn paths(features: &Path) -> Option<[PathBuf; 2]> {
        let root =
            features.parent().filter(|folder| folder.ends_with(FEATURES_FOLDER))?.parent()?;
        let name = features.file_name()?;
        Some([EVIDENCE_FOLDER, SPOILED_FOLDER].map(|folder| root.join(folder).join(name)))
    }

    /// Opens what goes with `features`, which has that many `frames` of `dim` values.
    pub fn beside(features: &Path, frames: usize, dim: usize) -> Result<Self> {
        let absolute = std::path::absolute(features).unwrap_or_default();
        let Some(paths) = Self::paths(&absolute) else { return Ok(Self::default()) };
        let [evidence, spoiled] =
            paths.each_ref().map(|path| path.exists().then(|| MappedArray::open(path)).transpose());
        let (evidence, spoiled) = (evidence?, spoiled?);
        let is_stale = evidence.as_ref().is_some_and(|evidence| evidence.rows() != frames)
            || spoiled.as_ref().is_some_and(|spoiled| spoiled.columns() != dim);
        if is_stale {
            let path = features.display();
            tracing::warn!(
                "{path} has changed since its pictures were checked, so its evidence is not used."
            );
            return Ok(Self::default());
        }
        evidence.iter().try_for_each(|it| it.require_width(Evidence::VALUES, "evidence"))?;
        Ok(Self { evidence, spoiled })
    }

    /// `frame` must be one of the features' rows.
    pub fn evidence(&self, frame: usize) -> Result<Option<Evidence>> {
        let row = self.evidence.as_ref().map(|array| array.row(frame)).transpose()?;
        Ok(row.and_then(|row| Evidence::of_row(&row)))
    }

    /// The evidence of every picture that has any.
    pub fn all_evidence(&self) -> Result<Vec<Evidence>> {
        let frames = 0..self.evidence.as_ref().map_or(0, MappedArray::rows);
        frames.filter_map(|frame| self.evidence(frame).transpose()).collect()
    }

    /// A row is of NaN where its picture was missing or too small.
    pub fn spoiled(&self) -> Option<&MappedArray> {
        self.spoiled.as_ref()
    }
}
