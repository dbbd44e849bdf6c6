//! These fuzz targets cover what `forelook run` reads features from: recordings and standard input.
//! Frames that are accepted go on through a real model.

use std::io::{self, Cursor};
use std::sync::LazyLock;
use std::time::Duration;

use forelook_core::{Engine, Model};

use super::on_cpu;
use super::scratch::{Scratch, fixture};
use crate::pipeline::sink::JsonLines;
use crate::pipeline::source::{PipeFormat, Settings, Speed, piped};
use crate::run::{self, Outputs, Plan};
use crate::stop::Stop;
use crate::{Error, Result};

pub static MODEL: LazyLock<Result<Model>> =
    LazyLock::new(|| Model::load(fixture("model.safetensors")).map_err(Error::bug));

/// Replays the input through the whole pipeline, since a replay's logic lies in several stages.
pub fn recording(bytes: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    let settings = Settings { speed: Some(Speed::Max), ..Settings::default() };
    let plan = Plan {
        sources: vec![(scratch.write("run.mcap", bytes)?, settings)],
        model: fixture("model.safetensors"),
        backbone: None,
        compute: on_cpu(),
        batch_wait: Duration::ZERO,
        outputs: Outputs::default(),
    };
    run::run(plan, Box::new(JsonLines(io::sink())), || Ok(Stop::new()))
}

/// Reads the input in both formats, and accepts it if either reads to its end.
pub fn standard_input(bytes: &[u8]) -> Result<()> {
    let model = MODEL.as_ref().map_err(Error::clone)?;
    let [raw, lines] = [PipeFormat::F32, PipeFormat::Jsonl].map(|format| {
        let mut source = piped::open(Cursor::new(bytes.to_vec()), format, None, model)?;
        let mut engine = Engine::with(model, &on_cpu(), Default::default())?;
        while let Some(frame) = source.next_frame()? {
            if let Some(prediction) = engine.push(frame.t_s, &frame.features)? {
                assert!(prediction.t_s.is_finite() && prediction.leading.p.is_finite());
            }
        }
        Ok(())
    });
    raw.or(lines)
}
