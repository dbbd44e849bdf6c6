//! `eval` and `review` take anything stored that a model can be played on: a dataset folder, one
//! video or a recording. This opens it as a dataset for each model, and extracts features if need be.

use std::path::Path;
use std::slice;
use std::sync::Arc;

use forelook_core::Model;
use forelook_core::compute::Compute;
use forelook_core::features::Backbone;

use super::extract::{extracted_dataset, refreshed_dataset, with_progress};
use super::flags::BackboneFlags;
use crate::dataset::{
    Dataset, Footage, LABELS_FILE, Manifest, VIDEOS_FOLDER, Video, features_path, labels_in, stem,
};
use crate::extract::Extraction;
use crate::pipeline::recording::{Contents, is_recording};
use crate::review::{Kind, Stored};
use crate::stop::Stop;
use crate::video::{CaptureSettings, Location, holds_frames};
use crate::{Error, Result, array, hub};

pub struct StoredSource<'a> {
    pub path: &'a Path,
    /// A dataset folder has its own labels, and these take their place.
    pub labels: Option<&'a Path>,
    pub backbone: &'a BackboneFlags,
    pub compute: &'a Compute,
    pub stop: &'a Stop,
}

impl StoredSource<'_> {
    pub fn kind(&self) -> Kind {
        let path = self.path;
        let is_dataset = || path.join(LABELS_FILE).exists() || !holds_frames(path);
        match path.is_dir() {
            true if is_dataset() => Kind::Folder,
            false if is_recording(path) => Kind::Recording,
            _ => Kind::Video,
        }
    }

    pub fn open_as(&self, kind: Kind, models: &[&Model]) -> Result<Stored> {
        let mut stored = Stored {
            kind,
            datasets: Vec::new(),
            footage: Vec::new(),
            damage: None,
            is_unclosed: false,
        };
        match kind {
            Kind::Folder => {
                for model in models {
                    stored.datasets.push((self.folder(model)?, Vec::new()));
                }
                let videos = self.path.join(VIDEOS_FOLDER);
                stored.footage =
                    if videos.is_dir() { Footage::in_folder(&videos)? } else { vec![] };
            }
            Kind::Video => {
                let footage = self.footage()?;
                for model in models {
                    stored.datasets.push(self.video(&footage, model)?);
                }
                stored.footage.push(footage);
            }
            Kind::Recording => {
                let contents = Contents::read(self.path, models)?;
                for model in models {
                    let (manifest, videos) = contents.videos(model)?;
                    let aliases = contents.streams.iter().map(|stream| stream.aliases.clone());
                    let (videos, dim) = (videos.into_iter().zip(aliases), model.feature_dim());
                    let opened =
                        Dataset::of_loose_videos(videos.collect(), (manifest, dim), self.labels);
                    stored.datasets.push(opened?);
                }
                let kept = contents.streams.into_iter();
                stored.footage = kept
                    .filter_map(|it| Some(Footage { name: it.name, path: it.video? }))
                    .collect();
                (stored.damage, stored.is_unclosed) = (contents.damage, contents.is_unclosed);
            }
        }
        Ok(stored)
    }

    fn folder(&self, model: &Model) -> Result<Dataset> {
        let Self { path, labels, backbone, compute, stop } = *self;
        let labels = labels.map_or_else(|| labels_in(path), |labels| Ok(labels.to_owned()))?;
        if !Footage::is_all_there_is(path) && backbone.backbone.is_none() {
            return refreshed_dataset([path, &labels], compute, stop);
        }
        let own = || self.backbone_of(model);
        extracted_dataset([path, &labels], (own, compute), model.step_s(), backbone.fps, stop)
    }

    fn footage(&self) -> Result<Footage> {
        let remedy = "Give a recording, a video or a dataset folder";
        let location = Location::parse(self.path)?;
        let (Location::File(path) | Location::Frames(path)) = &location else {
            let remedy = "Record it with `forelook run --record FILE`, and give that file";
            return Err(Error::new("it is not stored", remedy).at(&location));
        };
        if !path.exists() {
            return Err(Error::new("there is no such file or folder", remedy).in_file(path));
        }
        if array::is_array(path) {
            return Err(Error::new("it is an array of features", remedy).in_file(path));
        }
        let settings = CaptureSettings { fps: self.backbone.fps, ..CaptureSettings::default() };
        location.check(settings).map_err(|error| error.in_file(path))?;
        let name = path.canonicalize().map_err(|error| Error::unreadable(error).in_file(path))?;
        let name = if path.file_name().is_some() { path } else { &name }.display().to_string();
        Ok(Footage { name: stem(&name).to_owned(), path: path.clone() })
    }

    fn video(&self, footage: &Footage, model: &Model) -> Result<(Dataset, Vec<Video>)> {
        let (backbone, rate_hz) = (&Arc::new(self.backbone_of(model)?), model.step_s().recip());
        let extraction = Extraction::new(backbone, rate_hz, self.backbone.fps, self.compute)?;
        let cache = extraction.cache_for(&footage.path)?;
        with_progress(&extraction, slice::from_ref(footage), &cache, self.stop)?;
        let (name, dim) = (&footage.name, model.feature_dim());
        let video = Video::open(name, &features_path(&cache, name), dim)?;
        let manifest = Manifest::of_dataset(&cache)?;
        Dataset::of_loose_videos(vec![(video, vec![name.clone()])], (manifest, dim), self.labels)
    }

    fn backbone_of(&self, model: &Model) -> Result<Backbone> {
        Backbone::for_model(model, self.backbone.backbone.as_deref(), self.compute, hub::fetch)
    }
}
