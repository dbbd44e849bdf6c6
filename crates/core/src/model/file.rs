//! This reads and writes the model file. It is safetensors, with JSON under the metadata key
//! `forelook` that includes a checksum of the tensors.

use std::fmt::Display;
use std::path::Path;

use forelook_kernels::Affine;
use serde::{Deserialize, Serialize};

use super::{
    FORMAT, Graph, Memory, MemoryFacts, Metadata, Model, Procedure, ProcedureFacts, SceneFacts,
    Scenes, Shape, Weights,
};
use crate::file::tensors::{self, TensorFile};
use crate::file::{encode_little_endian, versioned};
use crate::{Error, ErrorKind, Result};

const METADATA_KEY: &str = "forelook";
const GRAPH: &str = "graph";
const IF_DAMAGED: &str = "Copy the model again, or make a new one with `forelook train`";
const IF_NO_MODEL: &str = "Give a model that `forelook train` wrote";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    #[serde(flatten)]
    metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<MemoryFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    follower: Option<ProcedureFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenes: Option<SceneFacts>,
    /// Safetensors has no checksum, and damaged values would still give plausible predictions.
    tensors_crc32: Option<u32>,
}

pub fn to_bytes(model: &Model) -> Result<Vec<u8>> {
    let shape = model.shape();
    let weights = model.weights.tensors().iter();
    let encoded: Vec<_> = weights
        .map(|tensor| (tensor.spec.name.clone(), tensor.spec.dims.clone(), &tensor.values[..]))
        .chain([(GRAPH.to_owned(), vec![shape.verbs, shape.nouns], &model.graph.values[..])])
        .chain(fitted_tensors(&model.memory, &model.procedure))
        .chain(model.scenes.iter().map(|Scenes { frames, .. }| {
            (Scenes::TENSOR.to_owned(), vec![frames.len() / shape.dim, shape.dim], &frames[..])
        }))
        .map(|(name, dims, values)| (name, dims, encode_little_endian(values)))
        .collect();
    let header = Header {
        format: model.format(),
        metadata: model.metadata.clone(),
        scenes: model.scenes.as_ref().map(|scenes| scenes.facts),
        memory: model.memory.as_ref().map(|memory| memory.facts.clone()),
        follower: model.procedure.as_ref().map(|procedure| procedure.facts.clone()),
        tensors_crc32: Some(checksum(
            encoded.iter().map(|(name, _, bytes)| (&name[..], &bytes[..])).collect(),
        )),
    };
    tensors::serialize(&encoded, METADATA_KEY, &header)
}

/// Gives each tensor of the memory and the follower with its name and shape.
fn fitted_tensors<'a>(
    memory: &'a Option<Memory>,
    procedure: &'a Option<Procedure>,
) -> impl Iterator<Item = (String, Vec<usize>, &'a [f32])> {
    let layers = memory.iter().flat_map(Memory::layers);
    let layers = layers.chain(procedure.iter().flat_map(Procedure::layers));
    layers.flat_map(|(name, Affine { weight, bias })| {
        [
            (format!("{name}.weight"), vec![bias.len(), weight.len() / bias.len()], &weight[..]),
            (format!("{name}.bias"), vec![bias.len()], &bias[..]),
        ]
    })
}

pub fn load(path: &Path) -> Result<Model> {
    let model = tensors::read(path, IF_NO_MODEL).and_then(|bytes| parse(&bytes));
    model.map_err(|error| error.or_kind(ErrorKind::InvalidFile).in_file(path))
}

fn parse(bytes: &[u8]) -> Result<Model> {
    let file = TensorFile::parse(bytes, IF_DAMAGED)?;
    let json = file.metadata(METADATA_KEY);
    let json = json.ok_or_else(|| Error::new("it has no `forelook` metadata", IF_NO_MODEL))?;
    let Header { metadata, memory, follower, scenes, tensors_crc32, .. } = parse_header(json)?;

    let shape = infer_shape(&file, &metadata)?;
    let weights = Weights::collect(shape, |spec| file.floats(&spec.name, &spec.dims))?;
    let graph = Graph { values: file.floats(GRAPH, &[shape.verbs, shape.nouns])? };
    let memory = memory.map(|facts| read_memory(&file, facts, shape.dim)).transpose()?;
    let procedure = follower.zip(memory.as_ref());
    let procedure =
        procedure.map(|(facts, memory)| read_procedure(&file, facts, memory)).transpose()?;
    let scenes = scenes.map(|facts| read_scenes(&file, facts, shape.dim)).transpose()?;
    let is_known = |name: &str| {
        name == GRAPH
            || (name == Scenes::TENSOR && scenes.is_some())
            || weights.tensors().iter().any(|t| t.spec.name == name)
            || fitted_tensors(&memory, &procedure).any(|(known, ..)| known == name)
    };
    if let Some(name) = file.names().into_iter().filter(|name| !is_known(name)).min() {
        return Err(file.fault(name, "is no part of this model"));
    }
    let stored =
        file.names().into_iter().filter_map(|name| Some((name, file.view(name).ok()?.data())));
    if tensors_crc32.is_some_and(|recorded| recorded != checksum(stored.collect())) {
        return Err(Error::new(
            "its tensors have changed since it was written: the checksum does not match",
            "Copy it again or, if you edited them, remove `tensors_crc32` from its metadata",
        ));
    }
    Ok(Model { metadata, weights, graph, memory, procedure, scenes })
}

fn read_layer(
    file: &TensorFile,
    name: &str,
    outputs: usize,
    inputs: usize,
) -> Result<Affine<Vec<f32>>> {
    let weight = file.floats(&format!("{name}.weight"), &[outputs, inputs])?;
    Ok(Affine { weight, bias: file.floats(&format!("{name}.bias"), &[outputs])? })
}

fn read_procedure(file: &TensorFile, facts: ProcedureFacts, memory: &Memory) -> Result<Procedure> {
    let widths = Procedure::widths(memory);
    let [frame, memory] =
        [0, 1].map(|at| read_layer(file, Procedure::READOUTS[at], facts.classes(), widths[at]));
    Ok(Procedure { facts, readouts: [frame?, memory?] })
}

fn read_memory(file: &TensorFile, facts: MemoryFacts, dim: usize) -> Result<Memory> {
    let components =
        file.view("memory.projection.bias")?.shape().first().map_or(1, |size| (*size).max(1));
    Ok(Memory {
        projection: read_layer(file, "memory.projection", components, dim)?,
        readout: read_layer(
            file,
            "memory.readout",
            facts.actions.len(),
            facts.half_lives_s.len() * components,
        )?,
        facts,
    })
}

fn read_scenes(file: &TensorFile, facts: SceneFacts, dim: usize) -> Result<Scenes> {
    let count = file.view(Scenes::TENSOR)?.shape().first().map_or(1, |size| (*size).max(1));
    Ok(Scenes { frames: file.floats(Scenes::TENSOR, &[count, dim])?, facts })
}

fn parse_header(json: &str) -> Result<Header> {
    let invalid =
        |fault: &dyn Display| Error::new(format!("its metadata is invalid: {fault}"), IF_DAMAGED);
    let header: Header = versioned::parse(json, FORMAT, |error| invalid(&error))?;
    let Metadata { verbs, nouns, .. } = &header.metadata;
    let of_memory = header.memory.as_ref().and_then(|facts| facts.fault(verbs.len(), nouns.len()));
    let actions = header.memory.as_ref().map_or(0, |facts| facts.actions.len());
    let of_follower = header.follower.as_ref().and_then(|facts| facts.fault(actions));
    header
        .metadata
        .fault()
        .or(of_memory)
        .or(of_follower)
        .map_or(Ok(header), |fault| Err(invalid(&fault)))
}

fn infer_shape(file: &TensorFile, metadata: &Metadata) -> Result<Shape> {
    let matrix = |name| match *file.view(name)?.shape() {
        [outputs, inputs] => Ok((outputs, inputs)),
        ref dims => Err(file.fault(name, format_args!("is {dims:?}, not a matrix"))),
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

/// CRC-32 of the tensors' bytes, in the order of their names.
fn checksum(mut tensors: Vec<(&str, &[u8])>) -> u32 {
    tensors.sort_by_key(|(name, _)| *name);
    let mut hasher = crc32fast::Hasher::new();
    tensors.iter().for_each(|(_, bytes)| hasher.update(bytes));
    hasher.finalize()
}
