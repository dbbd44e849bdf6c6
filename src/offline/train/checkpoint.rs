//! An unfinished training, on disk beside the model that it will become.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::stopping::EarlyStopping;
use crate::files::tensors::{self, TensorFile};
use crate::files::{array, versioned};
use crate::model::{Shape, Weights};
use crate::{Error, Result};

const FORMAT: u64 = 1;
const METADATA_KEY: &str = "forelook_checkpoint";
const EXTENSION: &str = "checkpoint";
const REMEDY: &str = "Remove it, and training starts afresh";
const MAX_STEPS: u64 = 1 << 48;
const TENSORS: [&str; 4] = ["weights", "best", "mean", "squares"];

/// How far a training has come. Every random draw follows from this and the seed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Place {
    pub stopping: EarlyStopping,
    /// Of the epoch under way.
    pub batches_done: usize,
    pub loss_sum: f64,
}

/// The optimiser's state, with a value for each of [`Weights::flat`].
pub struct Moments {
    pub steps: u64,
    pub mean: Vec<f32>,
    pub squares: Vec<f32>,
}

pub struct Checkpoint {
    pub place: Place,
    pub weights: Weights,
    /// Those of the best epoch so far.
    pub best: Weights,
    pub moments: Moments,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    place: Place,
    steps: u64,
    tensors_crc32: [u32; 4],
}

/// `run` stands for the data, recipe and seed, so a run never meets or replaces another's checkpoint.
pub fn path_for(model: &Path, run: u32) -> PathBuf {
    model.with_added_extension(format!("{run:08x}.{EXTENSION}"))
}

/// Those beside `own` that other runs left for the same model.
pub fn others(own: &Path) -> Vec<PathBuf> {
    let model_of = |path: &Path| path.with_extension("").file_stem().map(ToOwned::to_owned);
    let folder = own.parent().unwrap_or(own).join(".").read_dir().into_iter().flatten().flatten();
    let beside = folder.map(|entry| own.with_file_name(entry.file_name()));
    let is_other = |path: &PathBuf| path != own && path.extension() == own.extension();
    beside.filter(|path| is_other(path) && model_of(path) == model_of(own)).collect()
}

impl Checkpoint {
    pub fn save(self, path: &Path) -> Result<()> {
        let Self { place, weights, best, moments: Moments { steps, mean, squares } } = self;
        let encoded =
            [weights.flat(), best.flat(), mean, squares].map(|it| array::encode_little_endian(&it));
        let tensors_crc32 = encoded.each_ref().map(|bytes| crc32fast::hash(bytes));
        let header = Header { format: FORMAT, place, steps, tensors_crc32 };
        let named = TENSORS.into_iter().zip(encoded);
        let named = named.map(|(name, bytes)| (name.to_owned(), vec![bytes.len() / 4], bytes));
        tensors::write(path, &Vec::from_iter(named), METADATA_KEY, &header)
    }

    pub fn load(path: &Path, shape: Shape) -> Result<Self> {
        let checkpoint = tensors::read(path, REMEDY).and_then(|bytes| Self::parse(&bytes, shape));
        checkpoint.map_err(|error| error.in_file(path))
    }

    fn parse(bytes: &[u8], shape: Shape) -> Result<Self> {
        let file = TensorFile::parse(bytes, REMEDY)?;
        let Header { place, steps, tensors_crc32, .. } =
            versioned::parse(file.metadata(METADATA_KEY).unwrap_or_default(), FORMAT, damaged)?;
        if !place.stopping.is_sound() || place.batches_done as u64 > steps || steps > MAX_STEPS {
            return Err(damaged("no training comes to its place"));
        }
        let [weights, best, mean, squares] = [0, 1, 2, 3].map(|at| {
            if crc32fast::hash(file.view(TENSORS[at])?.data()) != tensors_crc32[at] {
                return Err(file.fault(TENSORS[at], "is damaged"));
            }
            file.floats(TENSORS[at], &[shape.parameters()])
        });
        let whole =
            |flat: Vec<f32>| Weights::from_flat(shape, &flat).ok_or_else(|| damaged("its size"));
        let moments = Moments { steps, mean: mean?, squares: squares? };
        Ok(Self { place, weights: whole(weights?)?, best: whole(best?)?, moments })
    }
}

fn damaged(cause: impl Display) -> Error {
    Error::new(format!("it is damaged: {cause}"), REMEDY)
}
