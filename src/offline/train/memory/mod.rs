//! Giving a trained network its memory: a projection, a read-out in closed form, and their blend.

#[cfg_attr(not(feature = "torch"), path = "algebra_absent.rs")]
mod algebra;
mod blend;
mod rehearsal;

use std::collections::BTreeSet;

pub use self::algebra::Products;
use self::rehearsal::{Pair, Rehearsal};
use super::batch::Batch;
use super::examples::{Examples, Labelled};
use crate::encoder::Compute;
use crate::model::{Affine, Blend, Memory, MemoryFacts, Model, WINDOW, is_usable};
use crate::offline::{Observer, Recipe, counter};
use crate::{Error, Result};

/// Its products are held whole, and solved at a cost that grows as the cube.
const MAX_WIDTH: usize = 8192;
/// Enough to find the principal components from.
const MAX_SAMPLED_FRAMES: usize = 20_000;

const FEW_VALIDATION_CLIPS: usize = 50;

pub struct Fitting<'a> {
    pub recipe: &'a Recipe,
    pub seed: u64,
    pub compute: &'a Compute,
    pub examples: &'a Examples<'a>,
    pub observer: Observer<'a>,
}

/// Refuses what would be too large to solve, before the network is trained.
pub fn check(recipe: &Recipe, dim: usize) -> Result<()> {
    let width = dim.max(recipe.memory_half_lives.len() * recipe.memory_components.min(dim));
    if recipe.memory && width > MAX_WIDTH {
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
        let Self { recipe, examples, .. } = *self;
        self.warn_of_poor_data()?;
        let pace_s = self.pace_s();
        let actions =
            Vec::from_iter(BTreeSet::from_iter(examples.train.pairs.iter().flatten().copied()));
        let projection = self.projection()?;
        let width = recipe.memory_half_lives.len() * projection.bias.len();
        let facts = MemoryFacts {
            half_lives_s: recipe.memory_half_lives.iter().map(|paces| paces * pace_s).collect(),
            bands: recipe.memory_bands,
            weighted: recipe.memory_weighted,
            actions: actions.clone(),
            blend: Blend { encoder: 0.0, memory: 1.0, unseen: 0.0 },
        };
        let blank =
            Affine { weight: vec![0.0; actions.len() * width], bias: vec![0.0; actions.len()] };
        let mut memory = Memory { facts, projection, readout: blank };
        model.memory = Some(memory.clone());

        let (mut products, mut clips) = (Products::new(width, actions.len())?, 0);
        let mut learn_from = |labelled: &Labelled, model: &Model| {
            Rehearsal { fitting: self, model, pace_s }.remembered(labelled, |seen| {
                let place =
                    |(row, pair): (_, Pair)| Some((row, actions.binary_search(&pair?).ok()?));
                let (rows, places): (Vec<_>, Vec<_>) = seen.into_iter().filter_map(place).unzip();
                products.add(&rows.concat(), &places)
            })?;
            clips += labelled.clips.len();
            products.ridge(recipe.memory_ridge / clips as f64)
        };
        memory.readout = learn_from(&examples.train, model)?;
        model.memory = Some(memory.clone());

        let witnessed = Rehearsal { fitting: self, model, pace_s }.of_validation()?;
        memory.facts.blend = blend::fit(model, &memory.facts, &witnessed, self)?;
        // Validation has done its work, and with few videos each one counts.
        if recipe.memory_refit {
            memory.readout = learn_from(&examples.val, model)?;
        }
        model.memory = Some(memory);
        Ok(())
    }

    fn warn_of_poor_data(&self) -> Result<()> {
        let Examples { train, val, .. } = self.examples;
        if val.clips.len() < FEW_VALIDATION_CLIPS {
            tracing::warn!(
                "with under {FEW_VALIDATION_CLIPS} validation clips, probabilities and `unsure` are rough, and often too confident."
            );
        }
        let sample =
            Vec::from_iter((0..train.clips.len()).step_by(train.clips.len().div_ceil(100)));
        let batch = Batch::read(train, &sample)?.with_context(self.recipe);
        let frames = batch.corrupted.as_flattened().iter().zip(batch.padded.as_flattened());
        let are_stale =
            Vec::from_iter(frames.filter(|(_, is_padded)| !**is_padded).map(|it| *it.0));
        let percent = 100 * are_stale.iter().filter(|it| **it).count() / are_stale.len();
        if percent >= 25 {
            tracing::warn!(
                "{percent}% of training frames are blank or repeat another, and are distrusted. Check the features and their `fps`."
            );
        }
        Ok(())
    }

    /// The median time from one training action's start to the next. Half-lives are counted in it,
    /// so that one recipe suits a task of seconds and one of minutes.
    fn pace_s(&self) -> f64 {
        let clips = &self.examples.train.clips;
        let neighbours = clips.segments.windows(2).filter(|pair| pair[0].video == pair[1].video);
        let mut gaps_s = Vec::from_iter(neighbours.map(|pair| pair[1].start_s - pair[0].start_s));
        gaps_s.sort_by(f64::total_cmp);
        let window_s = WINDOW as f64 * clips.sampling.step_s;
        gaps_s.get(gaps_s.len() / 2).map_or(window_s, |gap_s| gap_s.max(clips.sampling.step_s))
    }

    /// From frames spread over the training videos.
    fn projection(&self) -> Result<Affine<Vec<f32>>> {
        let clips = &self.examples.train.clips;
        let by_video = clips.segments.chunk_by(|a, b| a.video == b.video);
        let videos = Vec::from_iter(by_video.map(|own| clips.dataset.video_of(own[0])));
        let stride =
            videos.iter().map(|video| video.frames).sum::<usize>().div_ceil(MAX_SAMPLED_FRAMES);
        let mut products = Products::new(clips.dataset.dim, 1)?;
        // The clips are known to have usable frames, whatever the stride meets.
        products.add(&clips.clip(0)?.frames, &[0; WINDOW])?;
        for (done, video) in (1..).zip(&videos) {
            let frames = (0..video.frames).step_by(stride.max(1)).map(|frame| video.frame(frame));
            let mut frames = frames.collect::<Result<Vec<_>>>()?;
            frames.retain(|frame| is_usable(frame));
            products.add(&frames.concat(), &vec![0; frames.len()])?;
            counter(self.observer, "projecting")(done, videos.len())?;
        }
        let components = self.recipe.memory_components.min(clips.dataset.dim);
        products.principal_components(components, self.recipe.memory_whitening)
    }
}
