//! A checkpoint holds an unfinished training, in a file beside the model that it will become.
//! This module finds that file, writes it, and reads it back.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use forelook_core::file::tensors::{self, TensorFile};
use forelook_core::file::{encode_little_endian, versioned};
use forelook_core::model::{Shape, Weights};
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::stopping::EarlyStopping;
use crate::files::atomic;
use crate::{Error, Result};

const FORMAT: u64 = 1;
const METADATA_KEY: &str = "forelook_checkpoint";
const EXTENSION: &str = "checkpoint";
const REMEDY: &str = "Remove it, and training starts afresh";
const MAX_STEPS: u64 = 1 << 48;
const TENSORS: [&str; 4] = ["weights", "best", "mean", "squares"];

/// How far a training has come. Every random draw follows from this and the seed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrainingState {
    pub stopping: EarlyStopping,
    /// This count and `loss_sum` cover only the epoch under way.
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
    pub state: TrainingState,
    pub weights: Weights,
    /// The weights of the best epoch so far.
    pub best: Weights,
    pub moments: Moments,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    #[serde(rename = "place")]
    state: TrainingState,
    steps: u64,
    tensors_crc32: [u32; 4],
}

/// The files in which one training's checkpoint may lie. Each name holds the training's
/// [`Identity`], so that it never reads or replaces the checkpoint of another.
pub struct Paths {
    current: PathBuf,
    released: Option<PathBuf>,
}

impl Paths {
    pub fn new(model: &Path, identity: Identity) -> Self {
        let path = |crc32: u32| model.with_added_extension(format!("{crc32:08x}.{EXTENSION}"));
        Self { current: path(identity.current), released: identity.released.map(path) }
    }

    /// Gives the file to resume from and save to. A checkpoint of the first release keeps its name.
    pub fn used(&self) -> &Path {
        self.own().find(|path| path.exists()).unwrap_or(self.current.as_path())
    }

    /// Says whether the checkpoint in use is one that the first release saved.
    pub fn is_released(&self) -> bool {
        self.released.as_deref() == Some(self.used())
    }

    /// Lists the checkpoints that other trainings left for the same model.
    pub fn others(&self) -> Vec<PathBuf> {
        let current = self.current.as_path();
        let model_of = |path: &Path| path.with_extension("").file_stem().map(ToOwned::to_owned);
        let folder = current.parent().unwrap_or(current).join(".");
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let beside = entries.map(|entry| current.with_file_name(entry.file_name()));
        let is_other = |path: &Path| {
            path.extension() == current.extension() && self.own().all(|own| own != path)
        };
        beside.filter(|path| is_other(path) && model_of(path) == model_of(current)).collect()
    }

    /// Removes this training's checkpoint, under either name.
    pub fn remove(&self) -> Result<()> {
        self.own().filter(|path| path.exists()).try_for_each(|path| {
            std::fs::remove_file(path).map_err(|error| Error::io("remove it", &error).in_file(path))
        })
    }

    fn own(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(self.current.as_path()).chain(self.released.as_deref())
    }
}

impl Checkpoint {
    pub fn save(self, path: &Path) -> Result<()> {
        let Self { state, weights, best, moments: Moments { steps, mean, squares } } = self;
        let encoded = [weights.flat(), best.flat(), mean, squares]
            .map(|values| encode_little_endian(&values));
        let tensors_crc32 = encoded.each_ref().map(|bytes| crc32fast::hash(bytes));
        let header = Header { format: FORMAT, state, steps, tensors_crc32 };
        let named = TENSORS.into_iter().zip(encoded);
        let named = named.map(|(name, bytes)| (name.to_owned(), vec![bytes.len() / 4], bytes));
        let named: Vec<_> = named.collect();
        atomic::write(path, &tensors::serialize(&named, METADATA_KEY, &header)?)
    }

    pub fn load(path: &Path, shape: Shape) -> Result<Self> {
        let checkpoint = tensors::read(path, REMEDY).and_then(|bytes| Self::parse(&bytes, shape));
        checkpoint.map_err(|error| error.in_file(path))
    }

    fn parse(bytes: &[u8], shape: Shape) -> Result<Self> {
        let file = TensorFile::parse(bytes, REMEDY)?;
        let Header { state, steps, tensors_crc32, .. } =
            versioned::parse(file.metadata(METADATA_KEY).unwrap_or_default(), FORMAT, damaged)?;
        if !state.stopping.is_sound() || state.batches_done as u64 > steps || steps > MAX_STEPS {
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
        Ok(Self { state, weights: whole(weights?)?, best: whole(best?)?, moments })
    }
}

fn damaged(cause: impl Display) -> Error {
    Error::new(format!("it is damaged: {cause}"), REMEDY)
}
