//! Clips side by side, as the network takes them.

use super::examples::Labelled;
use crate::Result;
use crate::model::WINDOW;
use crate::offline::Recipe;
use crate::random::Generator;

#[cfg_attr(not(feature = "torch"), allow(dead_code))]
#[derive(Default)]
pub struct Batch {
    /// [clips, WINDOW, dim].
    pub frames: Vec<f32>,
    pub padded: Vec<[bool; WINDOW]>,
    /// TRS's labels.
    pub corrupted: Vec<[bool; WINDOW]>,
    pub pairs: Vec<Option<(usize, usize)>>,
}

impl Batch {
    pub fn read(examples: &Labelled, chosen: &[usize]) -> Result<Self> {
        let frames = Vec::with_capacity(chosen.len() * WINDOW * examples.clips.dataset.dim);
        let mut batch = Self { frames, ..Self::default() };
        for &index in chosen {
            let clip = examples.clips.clip(index)?;
            batch.frames.extend(clip.frames);
            batch.padded.push(clip.padded);
            batch.corrupted.push([false; WINDOW]);
            batch.pairs.push(examples.pairs[index]);
        }
        Ok(batch)
    }

    pub fn augmented(mut self, recipe: &Recipe, random: &mut Generator) -> Self {
        let dim = self.frames.len() / self.padded.as_flattened().len();
        if let Some(frame_drop) = recipe.frame_drop() {
            frame_drop.apply(&mut self.frames, dim, random);
        }
        if let Some(augmentation) = recipe.augmentation() {
            self.corrupted = augmentation.apply(&mut self.frames, dim, random);
        }
        self
    }
}
