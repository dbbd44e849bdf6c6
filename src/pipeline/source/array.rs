//! A `.npy` or `.npz` file of features.

use std::path::Path;

use super::{Frame, RowTimes, Source};
use crate::dataset::Manifest;
use crate::files::array::ArrayReader;
use crate::model::Model;
use crate::{Error, Result};

pub struct ArraySource {
    reader: ArrayReader,
    times: RowTimes,
}

impl ArraySource {
    /// A file in a dataset folder has its times and extractor from there. `fps` overrides the rate.
    pub fn open(path: &Path, model: &Model, fps: Option<f64>) -> Result<Self> {
        let reader = ArrayReader::open(path)?;
        reader.require_width(model.feature_dim(), "the model")?;
        let (mut first_s, mut fps) = (0.0, fps);
        if let Some(manifest) = Manifest::describing(path)? {
            check_extractor(&manifest, model).map_err(|error| error.in_file(path))?;
            (first_s, fps) = (manifest.first_frame_s, fps.or(Some(manifest.fps)));
        }
        Ok(Self { reader, times: RowTimes::new(&path.display().to_string(), first_s, fps, model)? })
    }
}

impl Source for ArraySource {
    fn next_frame(&mut self) -> Result<Option<Frame>> {
        Ok(self.reader.next_row()?.map(|row| self.times.stamp(row)))
    }
}

fn check_extractor(manifest: &Manifest, model: &Model) -> Result<()> {
    match (&manifest.extractor, &model.metadata.extractor) {
        (Some(found), Some(expected)) if *found != expected.name => Err(Error::new(
            format!(
                "its features are from `{found}`, but the model's were from `{}`",
                expected.name
            ),
            "Use a model trained on these features or, if the two are the same, correct dataset.toml",
        )),
        _ => Ok(()),
    }
}
