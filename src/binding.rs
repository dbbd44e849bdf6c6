//! This is what the Python package needs of the application, beyond the library's API. It is no part
//! of that API, and may change in any release.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use forelook_core::compute::Compute;
use forelook_core::features::{Backbone, DEFAULT_BACKBONE, Variant};

use crate::dataset::{Split, labels, loosely};
use crate::extract::Extraction;
use crate::files::atomic;
use crate::picture::Picture;
use crate::pipeline::milliseconds;
pub use crate::pipeline::record::PredictionRecord;
use crate::recipe::Recipe;
use crate::video::FrameImage;
use crate::{Action, Error, Model, Options, Pixels, Prediction, Result, hub, torch};

/// After this many frames in a row that each come two steps late, the times are probably not in seconds.
const LATE_FRAMES: u64 = 10;

/// This is an engine that gives the records of `forelook run`. It loads its backbone with the first
/// picture, so one that is given only features downloads nothing.
pub struct StreamEngine {
    model: Model,
    compute: Compute,
    engine: forelook_core::Engine,
    next_seq: u64,
    /// These are the last frame's time, and how long after the one before it came.
    last_s: f64,
    spacing_s: f64,
    late_frames: u64,
}

pub enum Input<'a> {
    Features(&'a [f32]),
    Picture(Pixels<'a>),
}

impl StreamEngine {
    /// Any `weights` of the backbone are loaded at once.
    pub fn new(model: Model, weights: Option<&Path>, options: Options) -> Result<Self> {
        let compute = options.compute(torch::ACCELERATOR);
        let mut engine = forelook_core::Engine::with(&model, &compute, options.setup())?;
        if weights.is_some() {
            engine.require_backbone(&model, weights, &compute, hub::fetch)?;
        }
        Ok(Self {
            model,
            compute,
            engine,
            next_seq: 0,
            last_s: 0.0,
            spacing_s: 0.0,
            late_frames: 0,
        })
    }

    /// Gives a step's record, with any announcement.
    pub fn push(
        &mut self,
        t_s: f64,
        input: Input,
    ) -> Result<Option<(PredictionRecord, Option<Action>)>> {
        if let Input::Picture(_) = input {
            self.engine.require_backbone(&self.model, None, &self.compute, hub::fetch)?;
        }
        let started = Instant::now();
        let prediction = match input {
            Input::Features(features) => self.engine.push(t_s, features)?,
            Input::Picture(pixels) => self.engine.push_picture(t_s, &pixels)?,
        };
        (self.spacing_s, self.last_s) = (t_s - self.last_s, t_s);
        let is_late = self.spacing_s > 2.0 * self.model.step_s();
        self.late_frames = if is_late { self.late_frames + 1 } else { 0 };
        let record = |prediction: &Prediction| {
            let (seq, latency_ms) = (self.next_seq, milliseconds(started.elapsed()));
            self.next_seq += 1;
            let record = PredictionRecord::new(
                0,
                seq,
                prediction.clone(),
                self.model.horizon_s(),
                latency_ms,
            );
            (record, prediction.announcement.clone())
        };
        Ok(prediction.map(record))
    }

    /// Gives what the caller should be told after the last push.
    pub fn warning(&self) -> Option<String> {
        (self.late_frames == LATE_FRAMES).then(|| {
            format!(
                "frames come {:.2} s apart, but the model takes one every {} s. \
                 Give times in seconds, and push every frame.",
                self.spacing_s,
                self.model.step_s()
            )
        })
    }

    pub fn reset(&mut self) {
        self.engine.reset();
        self.next_seq = 0;
    }

    pub fn engine(&mut self) -> &mut forelook_core::Engine {
        &mut self.engine
    }
}

/// Copies the rows of a labels file that name one of `videos`, and gives the other videos that it names.
pub fn copy_labels(
    [from, to]: [&Path; 2],
    videos: &[String],
    are_all_test: bool,
) -> Result<BTreeSet<String>> {
    let given: BTreeSet<_> = videos.iter().map(|name| loosely(name)).collect();
    let (mut rows, others): (Vec<_>, Vec<_>) =
        labels::read(from)?.into_iter().partition(|row| given.contains(&loosely(&row.video)));
    let labelled: BTreeSet<_> = rows.iter().map(|row| loosely(&row.video)).collect();
    if let Some(name) = videos.iter().find(|name| !labelled.contains(&loosely(name))) {
        let remedy = "Name it as the labels do, or leave it out";
        return Err(Error::new(format!("no label is of the video `{name}`"), remedy).into_usage());
    }
    if are_all_test {
        rows.iter_mut().for_each(|row| row.split = Some(Split::Test));
    }
    atomic::write(to, &labels::to_csv(&rows)?)?;
    Ok(others.into_iter().map(|row| row.video).collect())
}

/// This writes the features of pictures that a program holds into a dataset folder, as `extract` does
/// those of video files.
pub struct Extractor {
    backbone: Arc<Backbone>,
    rate_hz: f64,
}

/// A picture's bytes, with no padding between its rows.
pub struct OwnedPicture {
    pub bytes: Vec<u8>,
    pub width: u32,
    pub height: u32,
    pub is_bgr: bool,
}

impl Extractor {
    /// `choice` is a backbone's name or path. With none it is the model's own, or else the default.
    pub fn new(model: Option<&Model>, choice: Option<&str>, settings: &[String]) -> Result<Self> {
        let compute = &torch::compute();
        let (backbone, step_s) = match model {
            Some(model) => {
                (Backbone::for_model(model, choice, compute, hub::fetch)?, model.step_s())
            }
            None => {
                let step_s = Recipe::load(Recipe::WITHOUT_ENCODER, settings)?.clips.step_s;
                let choice = choice.unwrap_or(DEFAULT_BACKBONE);
                (Backbone::load(choice, Variant::default(), compute, hub::fetch)?, step_s)
            }
        };
        Ok(Self { backbone: Arc::new(backbone), rate_hz: step_s.recip() })
    }

    /// Takes pictures that are `1 / fps` apart until `next` gives none, as the video `name` of `folder`.
    pub fn extract(
        &self,
        (folder, name): (&Path, &str),
        fps: f64,
        mut next: impl FnMut() -> Option<OwnedPicture>,
    ) -> Result<()> {
        let extraction = Extraction::new(&self.backbone, self.rate_hz, None, &torch::compute())?;
        extraction.claim(folder)?;
        let (mut drafts, mut featurizer) =
            (extraction.begin(name, folder)?, extraction.featurizer());
        for (number, picture) in (0u32..).zip(std::iter::from_fn(&mut next)) {
            crate::picture::require_size(picture.width, picture.height)?;
            let image = FrameImage::new(move || picture.to_rgb());
            let [t_s, next_s] = [number, number + 1].map(|number| f64::from(number) / fps);
            let mut steps = featurizer.place_before(t_s, Some(next_s)).filter_map(|it| it.step);
            steps.try_for_each(|step| drafts.add(step, &image))?;
        }
        match drafts.finish()? {
            0 => Err(Error::new("it has no frames", "Give its pictures").at(name).into_usage()),
            _ => Ok(()),
        }
    }
}

impl OwnedPicture {
    fn to_rgb(&self) -> Result<Picture> {
        let mut bytes = self.bytes.clone();
        if self.is_bgr {
            bytes.chunks_exact_mut(3).for_each(|pixel| pixel.swap(0, 2));
        }
        Picture::from_raw(self.width, self.height, bytes)
            .ok_or_else(|| Error::bug("a picture is short"))
    }
}
