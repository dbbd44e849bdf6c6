//! This reads and writes safetensors, the format of models, checkpoints and backbones. An error
//! names the tensor that is at fault.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::{decode_little_endian, whole};
use crate::{Error, Result};

/// This is the format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// This holds the checkpoint of the largest model that can be trained.
pub const MAX_FILE_BYTES: u64 = 8 << 30;

/// A float32 tensor's name, shape and little-endian bytes.
pub type Encoded = (String, Vec<usize>, Vec<u8>);

pub struct TensorFile<'a> {
    tensors: SafeTensors<'a>,
    index: Metadata,
    /// This is the remedy that is given for any damage.
    remedy: &'static str,
}

/// Looks at the header's length first, so that a file of another kind is turned away unread.
pub fn read(path: &Path, remedy: &str) -> Result<Vec<u8>> {
    let (file, mut start) = (File::open(path).map_err(Error::unreadable)?, Vec::new());
    (&file).take(9).read_to_end(&mut start).map_err(Error::unreadable)?;
    let Some((&length, b"{")) = start.split_first_chunk() else {
        return Err(Error::new("it is not a safetensors file", remedy));
    };
    let claimed = u64::from_le_bytes(length);
    if claimed > MAX_HEADER_BYTES {
        let cause =
            format!("its header claims {claimed} bytes, over the limit of {MAX_HEADER_BYTES}");
        return Err(Error::new(cause, remedy));
    }
    whole::read_rest(file, start, MAX_FILE_BYTES)
}

/// The bytes of a file of `tensors`, with `facts` as JSON under the metadata's `key`.
pub fn serialize(tensors: &[Encoded], key: &str, facts: &impl serde::Serialize) -> Result<Vec<u8>> {
    let views = tensors.iter().map(|(name, dims, bytes)| {
        TensorView::new(Dtype::F32, dims.clone(), bytes).map(|view| (name, view))
    });
    let views = views.collect::<Result<Vec<_>, _>>().map_err(Error::bug)?;
    let json = serde_json::to_string(facts).map_err(Error::bug)?;
    let metadata = [(key.to_owned(), json)].into();
    safetensors::serialize(views, Some(metadata)).map_err(Error::bug)
}

impl<'a> TensorFile<'a> {
    pub fn parse(bytes: &'a [u8], remedy: &'static str) -> Result<Self> {
        let unsound = |error| match error {
            SafeTensorError::MetadataIncompleteBuffer | SafeTensorError::InvalidHeaderLength => {
                Error::new(describe_cut(bytes), remedy)
            }
            other => Error::new(format!("its header is damaged ({other})"), remedy),
        };
        let (_, index) = SafeTensors::read_metadata(bytes).map_err(unsound)?;
        Ok(Self { tensors: SafeTensors::deserialize(bytes).map_err(unsound)?, index, remedy })
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.index.metadata().as_ref()?.get(key).map(String::as_str)
    }

    pub fn names(&self) -> Vec<&str> {
        self.tensors.names()
    }

    pub fn view(&self, name: &str) -> Result<TensorView<'a>> {
        self.tensors.tensor(name).map_err(|_| self.fault(name, "is missing"))
    }

    /// The values of a tensor that must have these `dims`, and be finite.
    pub fn floats(&self, name: &str, dims: &[usize]) -> Result<Vec<f32>> {
        let view = self.view(name)?;
        if view.shape() != dims {
            return Err(self.fault(name, format_args!("is {:?}, not {dims:?}", view.shape())));
        }
        let pairs = view.data().as_chunks().0.iter();
        let values = match view.dtype() {
            Dtype::F32 => decode_little_endian(view.data(), 4),
            Dtype::F16 => decode_little_endian(view.data(), 2),
            Dtype::BF16 => pairs.map(|pair| half::bf16::from_le_bytes(*pair).to_f32()).collect(),
            other => {
                return Err(self.fault(name, format_args!("is {other:?}, not F32, F16 or BF16")));
            }
        };
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(self.fault(name, format_args!("holds {value}"))),
            None => Ok(values),
        }
    }

    /// `fault` completes "tensor NAME ...".
    pub fn fault(&self, name: &str, fault: impl Display) -> Error {
        Error::new(format!("tensor `{name}` {fault}"), self.remedy)
    }
}

/// Names the tensor in which a file of the wrong length ends.
fn describe_cut(bytes: &[u8]) -> String {
    let parts = bytes.split_first_chunk().and_then(|(length, rest)| {
        let (json, data) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        Some((serde_json::from_slice::<Metadata>(json).ok()?, data))
    });
    let Some((index, data)) = parts else { return "it is cut short in its header".to_owned() };
    let is_cut =
        |name: &String| index.info(name).is_some_and(|info| info.data_offsets.1 > data.len());
    match index.offset_keys().into_iter().find(is_cut) {
        Some(name) => format!("it is cut short in tensor `{name}`"),
        None => "it has stray bytes after its last tensor".to_owned(),
    }
}
