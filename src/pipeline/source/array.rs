//! This source reads features from a `.npy` or `.npz` file. Each row of the array is one frame, and
//! the rows are evenly spaced in time.

use std::path::Path;

use forelook_core::Model;
use forelook_core::features::Frame;

use super::{RowTimes, Source};
use crate::Result;
use crate::array::ArrayReader;
use crate::dataset::{Manifest, PictureData};

pub struct ArraySource {
    reader: ArrayReader,
    times: RowTimes,
    pictures: PictureData,
    row: usize,
}

impl ArraySource {
    /// A file in a dataset folder has its times, extractor and evidence from there. `fps` overrides the rate.
    pub fn open(path: &Path, model: &Model, fps: Option<f64>) -> Result<Self> {
        let reader = ArrayReader::open(path)?;
        reader.require_width(model.feature_dim(), "the model")?;
        let (mut first_s, mut fps, mut pictures) = (0.0, fps, PictureData::default());
        if let Some(manifest) = Manifest::describing(path)? {
            model
                .require_extractor(manifest.made_by().as_ref())
                .map_err(|error| error.in_file(path))?;
            (first_s, fps) = (manifest.first_frame_s, fps.or(Some(manifest.fps)));
            pictures = PictureData::beside(path, reader.rows(), model.feature_dim())?;
        }
        let times = RowTimes::new(&path.display().to_string(), first_s, fps, model)?;
        Ok(Self { reader, times, pictures, row: 0 })
    }
}

impl Source for ArraySource {
    fn next_frame(&mut self) -> Result<Option<Frame>> {
        let Some(features) = self.reader.next_row()? else { return Ok(None) };
        let evidence = self.pictures.evidence(self.row)?;
        self.row += 1;
        Ok(Some(Frame { evidence, ..self.times.stamp(features) }))
    }
}
