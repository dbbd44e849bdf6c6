//! The folder's model on the camera that is already open, shown on the usual dashboard.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Studio;
use super::camera::{Tap, Tapped};
use super::folder::MODEL_FILE;
use crate::encoder::Backend;
use crate::model::Model;
use crate::pipeline::record::Record;
use crate::pipeline::sink::Sink;
use crate::pipeline::source::{Input, Speed};
use crate::pipeline::{Faults, Pipeline, Stop, Stream};
use crate::{Error, Result};

const LONGEST_DRAIN: Duration = Duration::from_secs(10);

/// The page is the only output.
struct Unheard;

impl Sink for Unheard {
    fn write(&mut self, _: &Record) -> Result<()> {
        Ok(())
    }
}

impl Studio {
    pub fn set_live(self: &Arc<Self>, is_on: bool) -> Result<()> {
        if is_on {
            return self.go_live();
        }
        self.camera.close(Tap::Live);
        // So that going live again at once starts afresh, with the newest model.
        let asked = Instant::now();
        while *self.is_live.lock() && asked.elapsed() < LONGEST_DRAIN {
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    fn go_live(self: &Arc<Self>) -> Result<()> {
        let mut is_live = self.is_live.lock();
        if *is_live {
            return Ok(());
        }
        let path = self.folder.path().join(MODEL_FILE);
        if !path.exists() {
            return Err(Error::new("there is no model yet", "Train one first"));
        }
        let model = Model::load(&path)?;
        let fits = model
            .require_extractor(Some(&self.backbone.extractor))
            .and_then(|()| model.require_width(self.backbone.dim));
        fits.map_err(|error| Error::new(error.cause(), "Train again").in_file(&path))?;
        let (backend, faults) =
            (Backend::new(&model.weights, &self.compute)?, Faults::new(&[], true)?);

        let origin_s = self.camera.latest_s();
        let seen = self.camera.open(Tap::Live).ok_or_else(super::no_source)?;
        let input = Input::Video(Box::new(Tapped::new(seen, origin_s)), self.backbone.clone());
        let truth = self.truth.as_ref().map(|truth| truth.since(origin_s));
        let streams = vec![Stream {
            is_live: true,
            faults,
            truth,
            ..Stream::new(&self.source, input, Speed::Max)
        }];
        let outputs = vec![self.screen.show(&model, &streams)];
        self.spawn("live", move |studio| {
            let (model, model_name, sink) = (&model, MODEL_FILE.to_owned(), Box::new(Unheard));
            let ran = Pipeline {
                model,
                model_name,
                backend,
                batch_wait: Duration::ZERO,
                streams,
                sink,
                outputs,
            }
            .run(&Stop::new());
            studio.camera.close(Tap::Live);
            *studio.is_live.lock() = false;
            ran.map(|(summary, _)| {
                summary.warnings.iter().for_each(|warning| tracing::warn!("{warning}"))
            })
        })?;
        *is_live = true;
        Ok(())
    }
}
