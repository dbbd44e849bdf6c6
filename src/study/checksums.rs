//! A study may be resumed only on the data that it began with.
//! This module hashes all the labels and frames that its scores depend on.

use forelook_core::WINDOW;

use crate::Result;
use crate::dataset::ClipSet;
use crate::progress::{Observer, counter};
use crate::recipe::Recipe;
use crate::train::{Examples, memory};

#[derive(Clone, Copy)]
pub struct Checksums {
    /// The first CRC-32 covers the training and validation clips, and the second the test clips.
    pub clips: [u32; 2],
    /// This covers the frames that a memory reads, in all three splits. It is absent if the recipe
    /// has no memory.
    pub memory_frames: Option<u32>,
}

impl Checksums {
    pub fn of(
        recipe: &Recipe,
        examples: &Examples,
        test: &ClipSet,
        observer: Observer,
    ) -> Result<Self> {
        let memory_frames =
            recipe.memory.enabled.then(|| memory_frames_crc32(examples, test, observer));
        Ok(Self {
            clips: [examples.crc32(), test.crc32],
            memory_frames: memory_frames.transpose()?,
        })
    }
}

/// Hashes the frames that a memory is fitted on, and the past that it is shown before each test clip.
fn memory_frames_crc32(examples: &Examples, test: &ClipSet, observer: Observer) -> Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&memory::frames_crc32(examples, observer)?.to_le_bytes());
    for clips in test.by_video() {
        let last = clips.end - 1;
        for window in 0..test.steps_before(last).div_ceil(WINDOW) {
            if let Some(clip) = test.past_window(last, window)? {
                hasher.update(bytemuck::cast_slice(&clip.frames));
            }
        }
        counter(observer, "checking")(clips.end, test.len())?;
    }
    Ok(hasher.finalize())
}
