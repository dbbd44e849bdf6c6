//! These fuzz targets cover the parsers of files of numbers: arrays, models, checkpoints and
//! backbones. A model or a backbone that loads is also run.

use std::path::PathBuf;
use std::sync::Arc;

use forelook_core::features::{Backbone, Featurizer, Threads, Variant};
use forelook_core::picture::FrameSize;
use forelook_core::{Engine, Model, WINDOW};
use serde::de::IgnoredAny;

use super::on_cpu;
use super::scratch::Scratch;
use super::streams::MODEL;
use crate::array::{ArrayReader, MappedArray};
use crate::picture::{self, Picture};
use crate::train::checkpoint::Checkpoint;
use crate::{Error, Result, hub};

/// The two readers must agree on whatever both accept.
pub fn array(bytes: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    let path = scratch.write("array", bytes)?;
    let streamed: Result<Vec<_>> = ArrayReader::open(&path)
        .and_then(|mut reader| std::iter::from_fn(|| reader.next_row().transpose()).collect());
    let array = MappedArray::open(&path)?;
    let mapped: Vec<_> = (0..array.rows()).map(|row| array.row(row)).collect::<Result<_>>()?;
    let bits =
        |rows: Vec<Vec<f32>>| rows.concat().into_iter().map(f32::to_bits).collect::<Vec<_>>();
    assert_eq!(bits(streamed?), bits(mapped));
    Ok(())
}

/// A model that loads must run.
pub fn model(bytes: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    let model = Model::load(with_header_refitted(&scratch, bytes)?)?;
    let mut engine = Engine::with(&model, &on_cpu(), Default::default())?;
    for step in 0..=WINDOW {
        let features = vec![step as f32 / 8.0; model.feature_dim()];
        if let Some(prediction) = engine.push(step as f64 * model.step_s(), &features)? {
            assert!(prediction.actions.iter().all(|action| action.p.is_finite()), "{prediction:?}");
        }
    }
    Ok(())
}

pub fn checkpoint(bytes: &[u8]) -> Result<()> {
    let (scratch, shape) = (Scratch::new()?, MODEL.as_ref().map_err(Error::clone)?.shape());
    Checkpoint::load(&with_header_refitted(&scratch, bytes)?, shape).map(drop)
}

pub fn backbone(bytes: &[u8]) -> Result<()> {
    const SIDE: u32 = 64;
    let scratch = Scratch::new()?;
    let path = with_header_refitted(&scratch, bytes)?;
    let size = FrameSize { width: SIDE, height: SIDE };
    let backbone = Arc::new(Backbone::load(
        &path.to_string_lossy(),
        Variant { size: Some(size), ..Variant::default() },
        &on_cpu(),
        hub::fetch,
    )?);
    let mut featurizer = Featurizer::new(backbone.clone(), 1.0);
    let step = featurizer.place(0.0).step.ok_or_else(|| Error::bug("a first frame has no step"))?;
    let prepared = featurizer.prepare(step, &picture::pixels(&Picture::new(SIDE, SIDE))?)?;
    assert_eq!(backbone.extract_one(&prepared, Threads::All)?.features.len(), backbone.dim);
    Ok(())
}

/// Writes the input with the stated length of its safetensors header corrected. Otherwise nearly
/// every change to the header would be caught by its length alone.
fn with_header_refitted(scratch: &Scratch, bytes: &[u8]) -> Result<PathBuf> {
    let mut bytes = bytes.to_vec();
    if let Some((length, rest)) = bytes.split_first_chunk_mut::<8>() {
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
        if values.next().is_some_and(|header| header.is_ok()) {
            let padding = rest[values.byte_offset()..].iter().take_while(|&&byte| byte == b' ');
            *length = ((values.byte_offset() + padding.count()) as u64).to_le_bytes();
        }
    }
    scratch.write("tensors.safetensors", &bytes)
}
