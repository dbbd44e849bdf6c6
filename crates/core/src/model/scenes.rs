//! A model's scenes are a small sample of its training frames. A frame that is like none of them is
//! of a place or a task that the model does not know.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenes {
    /// These are [scenes, dim], and each row has a length of 1.
    pub frames: Vec<f32>,
    pub facts: SceneFacts,
}

/// What the model file's metadata says of its scenes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SceneFacts {
    /// A stream is familiar while its frames have at least this cosine with their nearest scene.
    pub familiar_from: f32,
}

impl Scenes {
    pub const TENSOR: &str = "scenes";
}
