//! A frame's reliability falls into one of three bands. Every view colours frames by these bands,
//! so that the terminal, the dashboard and annotated videos agree.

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
