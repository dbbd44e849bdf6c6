//! This module gives a trained network its memory of the whole stream. It fits a projection of the
//! features, a linear read-out in closed form, and the blend of that read-out with the encoder.

#[cfg_attr(not(feature = "torch"), path = "algebra_absent.rs")]
mod algebra;
mod blend;
mod inputs;
mod sampler;

use std::collections::BTreeSet;

use forelook_core::compute::Compute;
use forelook_core::model::{Blend, Memory, MemoryFacts};
use forelook_core::{Model, WINDOW};
use forelook_kernels::Affine;

pub use self::algebra::Products;
pub use self::inputs::{frames_crc32, reach_s};
use self::sampler::{MemorySampler, Pair};
use super::batch::Batch;
use super::examples::{Examples, Labelled};
use crate::progress::{Observer, counter};
use crate::recipe::MemorySettings;
use crate::{Error, Result};

/// The width is limited because the sums of products are held whole, and the cost of solving them
/// grows as the cube of the width.
const MAX_WIDTH: usize = 8192;
const FEW_VALIDATION_CLIPS: usize = 50;

/// All that fitting a memory needs, apart from the trained model.
pub struct Fitting<'a> {
    pub settings: &'a MemorySettings,
    pub trs_context: bool,
    pub seed: u64,
    pub compute: &'a Compute,
    pub examples: &'a Examples<'a>,
    pub observer: Observer<'a>,
}

/// Refuses what would be too large to solve, before the network is trained.
pub fn check(settings: &MemorySettings, dim: usize) -> Result<()> {
    let width = dim.max(settings.half_lives.len() * settings.components.min(dim));
    if settings.enabled && width > MAX_WIDTH {
        let cause = format!("the memory would take {width} values, and it can take {MAX_WIDTH}");
        return Err(Error::new(
            cause,
            "Use narrower features, fewer `memory_components`, or `--config paper`",
        ));
    }
    Ok(())
}

impl Fitting<'_> {
    pub fn add_to(&self, model: &mut Model) -> Result<()> {
        let Self { settings, examples, .. } = *self;
        self.warn_of_poor_data()?;
        let pace_s = inputs::pace_s(&examples.train.clips);
        let actions: BTreeSet<_> = examples.train.pairs.iter().flatten().copied().collect();
        let actions: Vec<_> = actions.into_iter().collect();
        let projection = self.projection()?;
        let width = settings.half_lives.len() * projection.bias.len();
        let facts = MemoryFacts {
            half_lives_s: inputs::half_lives_s(settings, pace_s),
            bands: settings.bands,
            weighted: settings.weighted,
            actions: actions.clone(),
            blend: Blend { encoder: 0.0, memory: 1.0, unseen: 0.0 },
        };
        let blank =
            Affine { weight: vec![0.0; actions.len() * width], bias: vec![0.0; actions.len()] };
        let mut memory = Memory { facts, projection, readout: blank };
        model.memory = Some(memory.clone());

        let (mut products, mut clips) = (Products::new(width, actions.len())?, 0);
        let mut learn_from = |labelled: &Labelled, model: &Model| -> Result<Affine<Vec<f32>>> {
            MemorySampler { fitting: self, model, pace_s }.remembered(labelled, |remembered| {
                let place =
                    |(row, pair): (_, Pair)| Some((row, actions.binary_search(&pair?).ok()?));
                let (rows, places): (Vec<_>, Vec<_>) =
                    remembered.into_iter().filter_map(place).unzip();
                Ok(products.add(&rows.concat(), &places)?)
            })?;
            clips += labelled.clips.len();
            Ok(products.ridge(settings.ridge / clips as f64)?)
        };
        memory.readout = learn_from(&examples.train, model)?;
        model.memory = Some(memory.clone());

        let samples = MemorySampler { fitting: self, model, pace_s }.of_validation()?;
        memory.facts.blend = blend::fit(model, &memory.facts, &samples, self)?;
        // Nothing more is chosen on the validation videos, and with few videos each one counts.
        if settings.refit {
            memory.readout = learn_from(&examples.val, model)?;
        }
        model.memory = Some(memory);
        Ok(())
    }

    fn warn_of_poor_data(&self) -> Result<()> {
        let Examples { train, val, pictures, .. } = self.examples;
        if val.clips.len() < FEW_VALIDATION_CLIPS {
            tracing::warn!(
                "with under {FEW_VALIDATION_CLIPS} validation clips, probabilities and `unsure` are rough, and often too confident."
            );
        }
        let sample: Vec<_> =
            (0..train.clips.len()).step_by(train.clips.len().div_ceil(100)).collect();
        let batch = Batch::read(train, &sample, &pictures.judge)?.with_context(self.trs_context);
        let frames = batch.corrupted.as_flattened().iter().zip(batch.padded.as_flattened());
        let real = frames.filter(|(_, is_padded)| !**is_padded);
        let are_stale: Vec<bool> = real.map(|(is_stale, _)| *is_stale).collect();
        let percent =
            100 * are_stale.iter().filter(|is_stale| **is_stale).count() / are_stale.len();
        if percent >= 25 {
            tracing::warn!(
                "{percent}% of training frames are bad, blank or repeat another, and are distrusted. Check the features and their `fps`."
            );
        }
        Ok(())
    }

    /// Finds the principal components of frames spread over the training videos.
    fn projection(&self) -> Result<Affine<Vec<f32>>> {
        let clips = &self.examples.train.clips;
        let (videos, stride) = (clips.videos(), inputs::projection_stride(clips));
        let mut products = Products::new(clips.dataset.dim, 1)?;
        // The clips are known to have usable frames, whatever the stride meets.
        products.add(&clips.clip(0)?.frames, &[0; WINDOW])?;
        for (done, video) in (1..).zip(&videos) {
            let read = |frame| self.examples.pictures.good_frame(video, frame).transpose();
            let frames = (0..video.frames).step_by(stride).filter_map(read);
            let frames = frames.collect::<Result<Vec<_>>>()?;
            products.add(&frames.concat(), &vec![0; frames.len()])?;
            counter(self.observer, "projecting")(done, videos.len())?;
        }
        let components = self.settings.components.min(clips.dataset.dim);
        Ok(products.principal_components(components, self.settings.whitening)?)
    }
}
