//! `forelook review` shows what one or two models said at every moment of a stored stream.
//!
//! A prediction depends on all that came before it, so each video is played through once, when it is
//! opened, and every step is kept. Seeking only looks a step up, and so cannot differ from playing.

mod findings;
mod lanes;
mod moment;
mod opinions;
mod playthrough;
mod routes;
mod scores;
mod session;

use std::path::PathBuf;
use std::sync::Arc;

use forelook_core::Model;
use forelook_core::compute::Compute;

use self::session::Session;
use crate::dataset::{Dataset, Footage, Video};
use crate::stop::Stop;
use crate::web::Serving;
use crate::{Error, Result, camera_page};

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Folder,
    Video,
    Recording,
}

/// A stored source, opened for some models.
pub struct Stored {
    pub kind: Kind,
    /// Each model has a dataset of the labelled videos, and beside it the others.
    pub datasets: Vec<(Dataset, Vec<Video>)>,
    /// These are the pictures of the videos that have any.
    pub footage: Vec<Footage>,
    /// This says why a recording could be read no further than it was.
    pub damage: Option<Error>,
    pub is_unclosed: bool,
}

pub struct Plan {
    pub source: PathBuf,
    pub stored: Stored,
    pub models: Vec<(PathBuf, Model)>,
    /// The frame rate of any folder of frames.
    pub fps: Option<f64>,
    pub compute: Compute,
    pub serving: Serving,
}

/// Serves the page until `stop` is requested.
pub fn run(plan: Plan, stop: Stop) -> Result<()> {
    let serving = plan.serving.clone();
    let session = Arc::new(Session::new(plan, stop.clone())?);
    let mut server =
        camera_page::serve_beside("Review", routes::router(&session), Vec::new(), &serving)?;
    // The work starts while the user is still opening the page, which shows any failure.
    if let Some(error) =
        session.played(session.first_video()).err().filter(|_| !stop.is_requested())
    {
        tracing::error!("{error}");
    }
    let _ = stop.requested().recv();
    server.stop()
}
