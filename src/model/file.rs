//! The model file: safetensors, with JSON under the metadata key `forelook`.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{Affine, FORMAT, Graph, Memory, MemoryFacts, Metadata, Model, Shape, Weights};
use crate::files::{array, atomic, versioned};
use crate::{Error, Result};

const METADATA_KEY: &str = "forelook";
const GRAPH: &str = "graph";
const MAX_FILE_BYTES: u64 = 3 << 30;

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<MemoryFacts>,
    /// Safetensors has no checksum, and damaged values would still give plausible predictions.
    tensors_crc32: Option<u32>,
}

pub fn save(model: &Model, path: &Path) -> Result<()> {
    let shape = model.shape();
    let weights = model.weights.tensors().iter();
    let encoded: Vec<_> = weights
        .map(|tensor| (tensor.spec.name.clone(), tensor.spec.dims.clone(), &tensor.values[..]))
        .chain([(GRAPH.to_owned(), vec![shape.verbs, shape.nouns], &model.graph.values[..])])
        .chain(model.memory.iter().flat_map(Memory::tensors))
        .map(|(name, dims, values)| (name, dims, array::encode_little_endian(values)))
        .collect();
    let views = encoded
        .iter()
        .map(|(name, dims, bytes)| {
            Ok((name.as_str(), TensorView::new(Dtype::F32, dims.clone(), bytes)?))
        })
        .collect::<Result<Vec<_>, SafeTensorError>>()
        .map_err(Error::bug)?;

    let header = Header {
        metadata: model.metadata.clone(),
        memory: model.memory.as_ref().map(|it| it.facts.clone()),
        tensors_crc32: Some(checksum(views.clone())),
    };
    let json = serde_json::to_string(&header).map_err(Error::bug)?;
    let metadata = HashMap::from([(METADATA_KEY.to_owned(), json)]);
    atomic::write(path, &safetensors::serialize(views, Some(metadata)).map_err(Error::bug)?)
}

pub fn load(path: &Path) -> Result<Model> {
    read_bytes(path).and_then(|bytes| parse(&bytes)).map_err(|error| error.in_file(path))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(Error::unreadable)?;
    let mut bytes = Vec::new();
    // The header's length and its opening brace: enough to turn away a video without reading it.
    (&file).take(9).read_to_end(&mut bytes).map_err(Error::unreadable)?;
    if bytes.get(8) != Some(&b'{') {
        return Err(not_a_model("it is not a safetensors file"));
    }
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(Error::unreadable)?;
    Ok(bytes)
}

fn parse(bytes: &[u8]) -> Result<Model> {
    let unsound = |error| match error {
        SafeTensorError::MetadataIncompleteBuffer | SafeTensorError::InvalidHeaderLength => {
            damaged(describe_cut(bytes))
        }
        other => damaged(format!("its header is damaged ({other})")),
    };
    let (_, index) = SafeTensors::read_metadata(bytes).map_err(unsound)?;
    let file = SafeTensors::deserialize(bytes).map_err(unsound)?;
    let json = index.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
    let json = json.ok_or_else(|| not_a_model("it has no `forelook` metadata"))?;
    let Header { metadata, memory, tensors_crc32 } = parse_header(json)?;

    let shape = infer_shape(&file, &metadata)?;
    let weights = Weights::collect(shape, |spec| read_tensor(&file, &spec.name, &spec.dims))?;
    let graph = Graph { values: read_tensor(&file, GRAPH, &[shape.verbs, shape.nouns])? };
    let memory = memory.map(|facts| read_memory(&file, facts, shape.dim)).transpose()?;
    let is_known = |name: &str| {
        let mut of_memory = memory.iter().flat_map(Memory::tensors);
        name == GRAPH
            || weights.tensors().iter().any(|t| t.spec.name == name)
            || of_memory.any(|it| it.0 == name)
    };
    if let Some(name) = file.names().into_iter().filter(|name| !is_known(name)).min() {
        return Err(damaged(format!("tensor `{name}` is no part of this model")));
    }
    if tensors_crc32.is_some_and(|recorded| recorded != checksum(file.iter().collect())) {
        return Err(Error::new(
            "its tensors have changed since it was written: the checksum does not match",
            "Copy it again or, if you edited them, remove `tensors_crc32` from its metadata",
        ));
    }
    Ok(Model { metadata, weights, graph, memory })
}

fn read_memory(file: &SafeTensors, facts: MemoryFacts, dim: usize) -> Result<Memory> {
    let layer = |name: &str, outputs: usize, inputs: usize| -> Result<_> {
        let weight = read_tensor(file, &format!("memory.{name}.weight"), &[outputs, inputs])?;
        Ok(Affine { weight, bias: read_tensor(file, &format!("memory.{name}.bias"), &[outputs])? })
    };
    let components =
        find(file, "memory.projection.bias")?.shape().first().map_or(1, |size| (*size).max(1));
    Ok(Memory {
        projection: layer("projection", components, dim)?,
        readout: layer("readout", facts.actions.len(), facts.half_lives_s.len() * components)?,
        facts,
    })
}

fn parse_header(json: &str) -> Result<Header> {
    let invalid = |fault: &dyn Display| damaged(format!("its metadata is invalid: {fault}"));
    let header: Header = versioned::parse(json, FORMAT, |error| invalid(&error))?;
    let Metadata { verbs, nouns, .. } = &header.metadata;
    let of_memory = header.memory.as_ref().and_then(|it| it.fault(verbs.len(), nouns.len()));
    header.metadata.fault().or(of_memory).map_or(Ok(header), |fault| Err(invalid(&fault)))
}

fn infer_shape(file: &SafeTensors, metadata: &Metadata) -> Result<Shape> {
    let matrix = |name| match *find(file, name)?.shape() {
        [outputs, inputs] => Ok((outputs, inputs)),
        ref dims => Err(damaged(format!("tensor `{name}` is {dims:?}, not a matrix"))),
    };
    let names = file.names();
    let has_part = |prefix: &str| names.iter().any(|name| name.starts_with(prefix));
    let (width, dim) = matrix("input.weight")?;
    let shape = Shape {
        dim,
        width,
        layers: (0..).take_while(|i| has_part(&format!("blocks.{i}."))).take(1000).count(),
        heads: metadata.heads,
        feed_forward: matrix("blocks.0.ff1.weight")?.0,
        verbs: metadata.verbs.len(),
        nouns: metadata.nouns.len(),
        trs: has_part("trs."),
    };
    shape.check().map(|()| shape)
}

fn find<'a>(file: &SafeTensors<'a>, name: &str) -> Result<TensorView<'a>> {
    file.tensor(name).map_err(|_| damaged(format!("tensor `{name}` is missing")))
}

fn read_tensor(file: &SafeTensors, name: &str, dims: &[usize]) -> Result<Vec<f32>> {
    let view = find(file, name)?;
    let refuse = |fault: String| Err(damaged(format!("tensor `{name}` {fault}")));
    if view.dtype() != Dtype::F32 {
        return refuse(format!("is {:?}, not F32", view.dtype()));
    }
    if view.shape() != dims {
        return refuse(format!("is {:?}, not {dims:?}", view.shape()));
    }
    let values = array::decode_little_endian(view.data(), size_of::<f32>());
    match values.iter().find(|value| !value.is_finite()) {
        Some(value) => refuse(format!("holds {value}")),
        None => Ok(values),
    }
}

/// CRC-32 of the tensors' bytes, in the order of their names.
fn checksum(mut tensors: Vec<(&str, TensorView)>) -> u32 {
    tensors.sort_by_key(|(name, _)| *name);
    let mut hasher = crc32fast::Hasher::new();
    tensors.iter().for_each(|(_, view)| hasher.update(view.data()));
    hasher.finalize()
}

/// Names the tensor in which a file of the wrong length ends.
fn describe_cut(bytes: &[u8]) -> String {
    let parts = bytes.split_first_chunk().and_then(|(length, rest)| {
        let (json, data) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        Some((serde_json::from_slice::<safetensors::tensor::Metadata>(json).ok()?, data))
    });
    let Some((index, data)) = parts else { return "it is cut short in its header".to_owned() };
    let is_cut =
        |name: &String| index.info(name).is_some_and(|info| info.data_offsets.1 > data.len());
    match index.offset_keys().into_iter().find(is_cut) {
        Some(name) => format!("it is cut short in tensor `{name}`"),
        None => "it has stray bytes after its last tensor".to_owned(),
    }
}

fn damaged(cause: impl Display) -> Error {
    Error::new(cause, "Copy the model again, or make a new one with `forelook train`")
}

fn not_a_model(cause: &str) -> Error {
    Error::new(cause, "Give a model that `forelook train` wrote")
}
