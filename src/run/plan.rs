//! What the user asked of a run, before anything is opened.

use std::path::PathBuf;
use std::time::Duration;

use crate::dashboard::Address;
use crate::encoder::Compute;
use crate::pipeline::source::Settings;

pub struct Plan {
    /// A `.toml` among them stands for the source and settings that it holds.
    pub sources: Vec<(PathBuf, Settings)>,
    pub model: PathBuf,
    /// Where the model's backbone is, if not where the model says.
    pub backbone: Option<String>,
    pub compute: Compute,
    pub batch_wait: Duration,
    pub outputs: Outputs,
}

#[derive(Default)]
pub struct Outputs {
    pub record: Option<PathBuf>,
    pub keep_video: bool,
    pub part_size_mb: Option<f64>,
    pub annotate: Option<PathBuf>,
    pub labels: Option<PathBuf>,
    pub dashboard: Serving,
}

#[derive(Default)]
pub struct Serving {
    pub is_on: bool,
    pub address: Option<Address>,
    pub token: Option<String>,
}
