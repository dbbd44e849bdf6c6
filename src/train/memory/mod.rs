//! This module gives a trained network its memory of the whole stream. It fits a projection of the
//! features, a linear read-out in closed form, and the blend of that read-out with the encoder.

mod algebra;
mod blend;
mod inputs;
mod sampler;

use std::collections::BTreeSet;

use forelook_core::Model;
use forelook_core::compute::Compute;
use forelook_core::model::{Blend, Memory, MemoryFacts};
use forelook_kernels::Affine;

pub use self::algebra::{Products, solve};
pub use self::inputs::{frames_crc32, pace_s};
use self::sampler::{MemorySampler, Pair};
use super::batch::Batch;
use super::examples::Examples;
use super::folds::Folds;
use super::pictures::Pictures;
use super::{Validation, follower};
use crate::dataset::Video;
use crate::progress::{Observer, counter};
use crate::recipe::MemorySettings;
use crate::{Error, Result};

/// The width is limited because the sums of products are held whole, and the cost of solving them
/// grows as the cube of the width.
const MAX_WIDTH: usize = 8192;
const FEW_CLIPS: usize = 50;

/// Says how a class with few rows borrows from others. Classes come in groups of `group`. A group's
/// mean counts `group_rows` more rows at the overall mean, and a class's `class_rows` at its group's.
#[derive(Clone, Copy)]
pub struct Pooling {
    pub group: usize,
    pub group_rows: f64,
    pub class_rows: f64,
}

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

/// Makes a memory for `actions` whose read-out is still all zeros. Its projection is onto the principal
/// components of frames spread over `videos`, and of any `more` frames.
pub fn blank(
    settings: &MemorySettings,
    (videos, more, dim): (&[&Video], &[f32], usize),
    pictures: &Pictures,
    (actions, pace_s): (Vec<(usize, usize)>, f64),
    observer: Observer,
) -> Result<Memory> {
    let (stride, mut products) = (inputs::projection_stride(videos), Products::new(dim, 1));
    products.add(more, &vec![0; more.len() / dim]);
    for (done, video) in (1..).zip(videos) {
        // Each stretch gives its first good frame, so that the stride cannot miss them all.
        let read = |first: usize| {
            let mut stretch = first..video.frames.min(first + stride);
            stretch.find_map(|frame| pictures.good_frame(video, frame).transpose())
        };
        let frames =
            (0..video.frames).step_by(stride).filter_map(read).collect::<Result<Vec<_>>>()?;
        products.add(&frames.concat(), &vec![0; frames.len()]);
        counter(observer, "projecting")(done, videos.len())?;
    }
    let projection =
        products.principal_components(settings.components.min(dim), settings.whitening)?;
    let width = settings.half_lives.len() * projection.bias.len();
    let readout =
        Affine { weight: vec![0.0; actions.len() * width], bias: vec![0.0; actions.len()] };
    let facts = MemoryFacts {
        half_lives_s: inputs::half_lives_s(settings, pace_s),
        bands: settings.bands,
        weighted: settings.weighted,
        actions,
        blend: Blend { encoder: 0.0, memory: 1.0, unseen: 0.0 },
    };
    Ok(Memory { facts, projection, readout })
}

impl Fitting<'_> {
    /// Adds the memory, and any follower. It gives the whole model's figures on the validation clips,
    /// from before it learnt from them.
    pub fn add_to(&self, model: &mut Model) -> Result<Validation> {
        let Self { settings, examples, compute, observer, .. } = *self;
        self.warn_of_poor_data()?;
        let train = &examples.train.clips;
        let (pace_s, videos) = (pace_s(&train.segments, model.step_s()), train.videos());
        let of_val = examples.val.pairs.iter().filter(|_| settings.follows_validation());
        let actions: BTreeSet<_> =
            examples.train.pairs.iter().chain(of_val).flatten().copied().collect();
        // The first release took the first clip too, and its checkpoints must end in the same model.
        let more = if settings.follower { Vec::new() } else { train.clip(0)?.frames };
        let frames = (&videos[..], &more[..], train.dataset.dim);
        let actions = actions.into_iter().collect();
        let mut memory = blank(settings, frames, &examples.pictures, (actions, pace_s), observer)?;
        model.memory = Some(memory.clone());

        let folds = Folds::new(if settings.follower { videos.len() } else { 1 }, settings.refit);
        let sums = self.sums_by_fold(model, &memory, folds, pace_s)?;
        let readout = |left_out: Option<usize>| -> Result<_> {
            let parts = || folds.learnt_from(left_out).map(|fold| &sums[fold]);
            let clips: usize = parts().map(|(_, clips)| clips).sum();
            let total = sums[0].0.sum_like(parts().map(|(products, _)| products));
            total.ridge(settings.ridge / clips.max(1) as f64)
        };
        memory.readout = readout(Some(folds.validation()))?;
        model.memory = Some(memory.clone());
        let samples =
            MemorySampler { fitting: self, model, pace_s, is_joined: false }.of_validation()?;
        memory.facts.blend = blend::fit(model, &memory.facts, &samples, self)?;
        model.memory = Some(memory.clone());

        let procedure = settings.follower.then(|| {
            follower::Fitting { examples, folds, pace_s, compute, observer }.fit(model, readout)
        });
        let procedure = procedure.transpose()?;
        let validation = Validation::of(model, examples, compute, observer)?;
        // Nothing more is chosen on the validation videos, and with few videos each one counts.
        memory.readout = readout(None)?;
        (model.memory, model.procedure) = (Some(memory), procedure);
        Ok(validation)
    }

    /// Gives each fold's sums for the read-out, and its number of clips.
    fn sums_by_fold(
        &self,
        model: &Model,
        memory: &Memory,
        folds: Folds,
        pace_s: f64,
    ) -> Result<Vec<(Products, usize)>> {
        let (actions, width) =
            (&memory.facts.actions, memory.readout.weight.len() / memory.readout.bias.len());
        let new = |_| (Products::new(width, actions.len()), 0);
        let mut sums: Vec<_> = (0..folds.count()).map(new).collect();
        let splits = [(&self.examples.train, false), (&self.examples.val, true)];
        let plays = [false].into_iter().chain(self.settings.follower.then_some(true));
        for (is_joined, (labelled, is_val)) in
            plays.flat_map(|play| splits.map(|split| (play, split)))
        {
            let by_video = labelled.clips.by_video();
            MemorySampler { fitting: self, model, pace_s, is_joined }.remembered(
                labelled,
                |video, remembered| {
                    let place =
                        |(row, pair): (_, Pair)| Some((row, actions.binary_search(&pair?).ok()?));
                    let (rows, places): (Vec<_>, Vec<_>) =
                        remembered.into_iter().filter_map(place).unzip();
                    let (products, clips) = &mut sums[folds.of(video, is_val)];
                    *clips += if is_joined { 0 } else { by_video[video].len() };
                    products.add(&rows.concat(), &places);
                    Ok(())
                },
            )?;
        }
        Ok(sums)
    }

    fn warn_of_poor_data(&self) -> Result<()> {
        let Examples { train, val, pictures, .. } = self.examples;
        // A follower's probabilities are fitted on every clip, and any other's on the validation clips.
        let (clips, kind) = match self.settings.follower {
            true => (train.clips.len() + val.clips.len(), "labelled"),
            false => (val.clips.len(), "validation"),
        };
        if clips < FEW_CLIPS {
            tracing::warn!(
                "with under {FEW_CLIPS} {kind} clips, probabilities, `unsure` and announcements are rough."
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
}
