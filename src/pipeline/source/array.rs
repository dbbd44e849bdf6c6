//! This source reads features from a `.npy` or `.npz` file. Each row of the array is one frame, and
//! the rows are evenly spaced in time.

use std::path::Path;

use forelook_core::Model;
use forelook_core::features::Frame;

use super::{RowTimes, Source};
use crate::Result;
use crate::array::ArrayReader;
use crate::dataset::Manifest;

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
            model
                .require_extractor(manifest.made_by().as_ref())
                .map_err(|error| error.in_file(path))?;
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
