//! The three bands of reliability that every view colours by.

use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    Low,
    Middling,
    High,
}

impl Trust {
    pub fn of(reliability: f32) -> Self {
        match reliability {
            ..0.35 => Self::Low,
            ..0.7 => Self::Middling,
            _ => Self::High,
        }
    }
}
