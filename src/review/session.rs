//! A session holds what `forelook review` has open: the models, each with its own features of the
//! same videos, and the last few videos that were played through.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use forelook_core::Model;
use forelook_core::compute::{Backend, Compute};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use super::playthrough::Playthrough;
use super::{Kind, Plan, Stored};
use crate::dataset::{Dataset, Segment, Split, Video};
use crate::evaluate::{self, Task};
use crate::pipeline::record::ModelInfo;
use crate::stop::Stop;
use crate::video::FrameReader;
use crate::web::Version;
use crate::{Error, Result, picture, workers};

/// An hour takes about 15 MB for each model.
const PLAYED_VIDEOS_KEPT: usize = 8;
const UNCLOSED: &str =
    "This recording was not closed, so it may end early. Any labels after its end are left out.";

/// Each model's playthrough of one video.
pub type Played = Arc<[Playthrough]>;

/// The first request for a video fills this, and any others wait for it.
type PlayedSlot = Arc<OnceLock<Result<Played>>>;

pub struct Session {
    source: PathBuf,
    kind: Kind,
    pub models: Vec<Reviewed>,
    pub videos: Vec<Listed>,
    pub compute: Compute,
    pub stop: Stop,
    pub frames: FrameReader,
    /// Thumbnails have a reader of their own, so that they never hold the player up.
    pub thumbnails: FrameReader,
    /// Counts changes to the progress.
    pub version: Version,
    /// A page that outlives the program learns from this that it now shows another session.
    id: String,
    damage: Option<String>,
    percent_played: Mutex<u8>,
    /// The most recently used comes last.
    played: Mutex<VecDeque<(usize, PlayedSlot)>>,
}

/// A model, with the videos as it sees them.
pub struct Reviewed {
    name: String,
    pub model: Model,
    pub task: Task,
    pub dataset: Dataset,
    unlabelled: Vec<Video>,
    /// These are the names of the videos in the model's validation split.
    validation: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    /// Only a dataset folder has splits. They are those of the first model.
    split: Option<Split>,
    #[serde(skip)]
    pub pictures: Option<PathBuf>,
}

impl Session {
    pub fn new(plan: Plan, stop: Stop) -> Result<Self> {
        let Plan { source, stored, models, fps, compute, .. } = plan;
        let Stored { kind, datasets, footage, damage, is_unclosed } = stored;
        let review = |((path, model), (dataset, unlabelled)): ((PathBuf, Model), (Dataset, _))| {
            let task = Task::of_model(&model, &dataset).map_err(|error| error.in_file(&source))?;
            // A device that is absent must be refused now, and not on the page.
            Backend::new(&model.weights, &compute)?;
            let validation = dataset.segments_of(Split::Val, task.rule).into_iter();
            let validation = validation.filter(|_| kind == Kind::Folder);
            let validation = validation.map(|segment| segment.video.clone()).collect();
            let name = path.display().to_string();
            Ok(Reviewed { name, model, task, dataset, unlabelled, validation })
        };
        let models = models.into_iter().zip(datasets).map(review).collect::<Result<Vec<_>>>()?;
        let Reviewed { dataset, task, unlabelled, .. } = &models[0];
        dataset.require_past()?;
        let splits = dataset.splits(task.rule);
        let list = |video: &Video| {
            let first = dataset.segments.partition_point(|segment| segment.video < video.name);
            let pictures = footage.iter().find(|own| own.name == video.name);
            Listed {
                name: video.name.clone(),
                split: splits.get(first).copied().flatten().filter(|_| kind == Kind::Folder),
                pictures: pictures.map(|own| own.path.clone()),
            }
        };
        let mut videos: Vec<_> = dataset.videos.iter().chain(unlabelled).map(list).collect();
        videos.sort_by(|a, b| natord::compare(&a.name, &b.name));
        if let Some(damage) = &damage {
            tracing::warn!("what comes before the damage is shown: {damage}");
        }
        Ok(Self {
            source,
            kind,
            models,
            videos,
            compute,
            stop,
            frames: FrameReader::new(fps, picture::LONGEST_SHOWN_SIDE),
            thumbnails: FrameReader::new(fps, picture::THUMBNAIL_SIDE),
            version: Version::default(),
            id: format!("{:016x}", rand::random::<u64>()),
            damage: damage.map(|it| it.to_string()).or(is_unclosed.then(|| UNCLOSED.to_owned())),
            percent_played: Mutex::default(),
            played: Mutex::default(),
        })
    }

    /// A test video comes first if there is one, since a model is flattered by the others.
    pub fn first_video(&self) -> usize {
        let first = |split| self.videos.iter().position(|video| video.split == Some(split));
        first(Split::Test).or(first(Split::Val)).unwrap_or(0)
    }

    pub fn listed(&self, video: usize) -> Result<&Listed> {
        self.videos.get(video).ok_or_else(|| Error::new("there is no such video", "Choose another"))
    }

    pub fn describe(&self) -> Value {
        let describe = |own: &Reviewed| ModelInfo::new(&own.name, &own.model);
        json!({
            "source": self.source.display().to_string(),
            "kind": self.kind,
            "models": self.models.iter().map(describe).collect::<Vec<_>>(),
            "videos": self.videos,
            "first_video": self.first_video(),
            "damage": self.damage,
        })
    }

    pub fn state(&self, version: u64) -> Value {
        json!({"version": version, "id": self.id, "percent_played": *self.percent_played.lock()})
    }

    /// Plays the video through with each model, unless that has been done or is under way.
    pub fn played(&self, video: usize) -> Result<Played> {
        let name = &self.listed(video)?.name;
        let slot = {
            let mut played = self.played.lock();
            let at = played.iter().position(|(own, _)| *own == video);
            let slot =
                at.and_then(|at| played.remove(at)).map(|(_, slot)| slot).unwrap_or_default();
            if played.len() == PLAYED_VIDEOS_KEPT {
                played.pop_front();
            }
            played.push_back((video, slot.clone()));
            slot
        };
        slot.get_or_init(|| self.play(name)).clone()
    }

    fn play(&self, name: &str) -> Result<Played> {
        let shares = Mutex::new(vec![0.0; self.models.len()]);
        let play = |index: usize| {
            let report = |share: f64| {
                let mut shares = shares.lock();
                shares[index] = share;
                self.set_progress(shares.iter().sum::<f64>() / shares.len() as f64);
                self.stop.check("Forelook was stopped", "Start it again")
            };
            let own = &self.models[index];
            Playthrough::of(own, own.video(name)?, &self.compute.for_worker(), report)
        };
        let mut all = Vec::new();
        workers::in_order(
            0..self.models.len(),
            self.compute.workers()?,
            || Ok(play),
            |_, own| {
                all.push(own);
                Ok(())
            },
        )?;
        self.set_progress(0.0);
        Ok(all.into())
    }

    fn set_progress(&self, share: f64) {
        let percent = (100.0 * share) as u8;
        if std::mem::replace(&mut *self.percent_played.lock(), percent) != percent {
            self.version.advance();
        }
    }
}

impl Reviewed {
    pub fn video(&self, name: &str) -> Result<&Video> {
        let mut all = self.dataset.videos.iter().chain(&self.unlabelled);
        all.find(|video| video.name == name).ok_or_else(|| Error::bug("a listed video is absent"))
    }

    /// The labels are in the order of their starts.
    pub fn labels(&self, name: &str) -> Result<&[Segment]> {
        Ok(self.dataset.segments_in(self.video(name)?))
    }

    /// An older model's file does not name its validation videos, which a dataset's split then does.
    pub fn has_learnt_from(&self, Video { name, .. }: &Video) -> bool {
        evaluate::has_learnt_from(&self.model, name)
            || (self.validation.contains(name) && evaluate::learns_from_validation(&self.model))
    }
}
