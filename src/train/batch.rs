//! A batch holds several clips side by side, as the network takes them.
//! It is read from the dataset, and then corrupted and given TRS's context as the recipe asks.

use forelook_core::camera::{Judge, Verdict};
use forelook_core::engine::context_logit;
use forelook_core::random::Generator;
use forelook_core::{Camera, WINDOW};
use rand::RngExt;

use super::examples::Labelled;
use super::pictures::Pictures;
use crate::Result;
use crate::recipe::Recipe;

/// This share of the clips get a spell of spoiled pictures, of up to this many frames.
const SPOILED_CLIPS: f64 = 0.3;
const LONGEST_SPELL: usize = 6;
/// The checks are taken to catch this share of the spells, so that TRS also learns to see one alone.
const CAUGHT_SPELLS: f64 = 0.5;
const CAUGHT: Verdict =
    Verdict { camera: Camera::Covered, trust: 0.0, is_suspect: true, may_repeat: false };

#[cfg_attr(not(feature = "torch"), allow(dead_code))]
#[derive(Default)]
pub struct Batch {
    /// The features, with shape [clips, WINDOW, dim].
    pub frames: Vec<f32>,
    pub padded: Vec<[bool; WINDOW]>,
    pub verdicts: Vec<[Option<Verdict>; WINDOW]>,
    /// Which frames are corrupted. TRS learns from these labels.
    pub corrupted: Vec<[bool; WINDOW]>,
    /// What is added to TRS's logits, with shape [clips, WINDOW]. It is empty without `trs_context`.
    pub context: Vec<f32>,
    pub pairs: Vec<Option<(usize, usize)>>,
}

impl Batch {
    pub fn read(examples: &Labelled, chosen: &[usize], judge: &Judge) -> Result<Self> {
        let frames = Vec::with_capacity(chosen.len() * WINDOW * examples.clips.dataset.dim);
        let mut batch = Self { frames, ..Self::default() };
        for &index in chosen {
            let clip = examples.clips.clip(index)?;
            batch.frames.extend(clip.frames);
            batch.padded.push(clip.padded);
            batch.verdicts.push(clip.evidence.map(|it| it.map(|it| judge.verdict(&it))));
            batch.corrupted.push([false; WINDOW]);
            batch.pairs.push(examples.pairs[index]);
        }
        Ok(batch)
    }

    pub fn augmented(mut self, recipe: &Recipe, random: &mut Generator) -> Self {
        let dim = self.frames.len() / self.padded.as_flattened().len();
        if let Some(frame_drop) = recipe.frame_drop.if_enabled() {
            frame_drop.apply(&mut self.frames, dim, random);
        }
        if let Some(augmentation) = recipe.augmentation.if_enabled() {
            self.corrupted = augmentation.apply(&mut self.frames, dim, random);
        }
        self
    }

    /// Puts the features of spoiled pictures in some clips, if the training videos have any.
    pub fn spoil(&mut self, pictures: &Pictures, random: &mut Generator) -> Result<()> {
        for clip in 0..self.padded.len() {
            if !random.random_bool(SPOILED_CLIPS) {
                continue;
            }
            let length = random.random_range(1..=LONGEST_SPELL);
            let first = random.random_range(0..=WINDOW - length);
            let verdict = random.random_bool(CAUGHT_SPELLS).then_some(CAUGHT);
            for at in first..first + length {
                let Some(features) = pictures.draw_spoiled(random)? else { return Ok(()) };
                let dim = features.len();
                self.frames[(clip * WINDOW + at) * dim..][..dim].copy_from_slice(&features);
                (self.corrupted[clip][at], self.verdicts[clip][at]) = (true, verdict);
            }
        }
        Ok(())
    }

    /// If `trs_context` is on, adds the context that the scorer would give in a stream, except that
    /// no frame before the clip is known.
    pub fn with_context(mut self, trs_context: bool) -> Self {
        let dim = self.frames.len() / self.padded.as_flattened().len();
        let clips = self.frames.chunks(WINDOW * dim).zip(&self.padded).zip(&self.verdicts);
        for ((clip, padded), verdicts) in clips.filter(|_| trs_context) {
            let frame = |at: usize| &clip[at * dim..][..dim];
            let before = |at| (0..at).filter(|&earlier| !padded[earlier]).map(frame);
            self.context
                .extend((0..WINDOW).map(|at| context_logit(frame(at), verdicts[at], before(at))));
        }
        // A repeat that the data itself has would otherwise teach TRS to undo its context.
        let labels = self.corrupted.as_flattened_mut().iter_mut().zip(&self.context);
        labels.for_each(|(is_corrupted, logit)| *is_corrupted |= *logit > 0.0);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_or_a_bad_picture_is_labelled_corrupted_only_where_trs_has_context() {
        let labels = |recipe| {
            let frames = [1.0, 1.0, 2.0, 2.0, 3.0, 0.0, 4.0, 2.0, 5.0, 6.0].into();
            let (padded, corrupted) =
                (vec![std::array::from_fn(|at| at == 0)], vec![[false; WINDOW]]);
            let verdicts = vec![std::array::from_fn(|at| (at == 8).then_some(CAUGHT))];
            let batch = Batch { frames, padded, verdicts, corrupted, ..Batch::default() };
            let trs_context = Recipe::load(recipe, &[]).unwrap().trs_context;
            batch.with_context(trs_context).corrupted[0].map(u8::from)
        };
        assert_eq!(labels("stream"), [0, 0, 0, 1, 0, 1, 0, 1, 1, 0]);
        assert_eq!(labels("paper"), [0; WINDOW]);
    }
}
