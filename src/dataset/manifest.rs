//! `dataset.toml`: when the frames of a folder's features were taken, and what extracted them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::files::settings;
use crate::{Error, Result};

pub const FILE_NAME: &str = "dataset.toml";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub fps: f64,
    pub first_frame_s: f64,
    pub extractor: Option<String>,
}

impl Manifest {
    pub fn of_dataset(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if !path.exists() {
            let remedy = "Add one that gives the features' rate, such as `fps = 30`";
            return Err(Error::new("it has no dataset.toml", remedy).in_file(folder));
        }
        Self::from_table(settings::read(&path)?).map_err(|error| error.in_file(&path))
    }

    /// The manifest of the dataset that a features file lies in, if it lies in one.
    pub fn describing(features: &Path) -> Result<Option<Self>> {
        let folder = features.parent().unwrap_or(features).join(".").canonicalize();
        let folder = folder.map_err(|error| Error::unreadable(error).in_file(features))?;
        let root = folder.parent().filter(|_| folder.ends_with(super::FEATURES_FOLDER));
        // Where `features` is a link to another disk, only the path as written leads to the root.
        let written = features.parent().filter(|folder| folder.ends_with(super::FEATURES_FOLDER));
        let mut roots = written.and_then(Path::parent).into_iter().chain(root);
        roots.find(|root| root.join(FILE_NAME).exists()).map(Self::of_dataset).transpose()
    }

    pub fn time_s(&self, frame: usize) -> f64 {
        self.first_frame_s + frame as f64 / self.fps
    }

    fn from_table(written: toml::Table) -> Result<Self> {
        let has_fps = written.contains_key("fps");
        let mut table = toml::toml! { fps = 1.0 first_frame_s = 0.0 extractor = "" };
        settings::overlay(&mut table, written)?;
        if !has_fps {
            return Err(Error::new(
                "`fps` is missing",
                "Add the features' rate, such as `fps = 30`",
            ));
        }
        let Self { fps, first_frame_s, extractor } = settings::into_typed(table)?;
        settings::require((1e-3..=1e4).contains(&fps), "fps", fps, "from 0.001 to 10000")?;
        settings::require(
            first_frame_s.abs() <= 1e10,
            "first_frame_s",
            first_frame_s,
            "in seconds",
        )?;
        Ok(Self { fps, first_frame_s, extractor: extractor.filter(|name| !name.is_empty()) })
    }
}
