//! What the server answers. These routes serve the page alone, and may change with it.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http_body_util::BodyExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Studio;
use super::hotkeys::{self, Hotkeys};
use crate::dashboard::{self, Answer, Asset, HTML, SCRIPT, STYLE, Seen};
use crate::dataset::Edit;
use crate::video::{CaptureSettings, Location, Scrubber, picture};
use crate::{Error, Result};

/// For edits and labels.
const MAX_BODY_BYTES: usize = 16 << 20;
/// A video goes straight to the disk.
const MAX_VIDEO_BYTES: u64 = 64 << 30;
const UPLOAD_STALLED_AFTER: Duration = Duration::from_secs(60);
const ASSETS: [Asset; 10] = [
    ("/", HTML, include_str!("page/index.html")),
    ("/teach.css", STYLE, include_str!("page/teach.css")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/common.js", SCRIPT, include_str!("page/common.js")),
    ("/capture.js", SCRIPT, include_str!("page/capture.js")),
    ("/label.js", SCRIPT, include_str!("page/label.js")),
    ("/player.js", SCRIPT, include_str!("page/player.js")),
    ("/sidebar.js", SCRIPT, include_str!("page/sidebar.js")),
    ("/timeline.js", SCRIPT, include_str!("page/timeline.js")),
    ("/train.js", SCRIPT, include_str!("page/train.js")),
];

type Shared = State<Arc<Studio>>;

pub fn router(studio: &Arc<Studio>) -> Router {
    dashboard::with_assets(Router::new(), &ASSETS)
        .route("/state", get(state))
        .route("/library", get(library))
        .route("/picture", get(preview))
        .route("/frame", get(frame))
        .route("/record", post(record))
        .route("/mark", post(mark))
        .route("/edit", post(edit))
        .route("/hotkeys", post(set_hotkeys))
        .route("/suggest", post(suggest))
        .route("/discard", post(discard))
        .route("/add-video", post(add_video))
        .route("/add-labels", post(add_labels))
        .route("/train", post(train))
        .route("/go-live", post(go_live))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(studio.clone())
        .nest("/live/", studio.screen.router())
}

/// Off the server's one thread, since it may wait for the disk.
async fn aside<T: Send + 'static>(
    studio: Arc<Studio>,
    work: impl FnOnce(&Arc<Studio>) -> Result<T> + Send + 'static,
) -> Result<T, (StatusCode, String)> {
    let done = tokio::task::spawn_blocking(move || work(&studio)).await;
    done.map_err(Error::bug).flatten().map_err(refused)
}

/// Answers once the page can see what it did.
async fn change<T: Serialize + Send + 'static>(
    studio: Arc<Studio>,
    work: impl FnOnce(&Arc<Studio>) -> Result<T> + Send + 'static,
) -> Answer {
    let changing = |studio: &Arc<Studio>| {
        let done = work(studio);
        studio.refresh();
        studio.announce();
        done
    };
    Ok(Json(aside(studio, changing).await?).into_response())
}

fn refused(error: Error) -> (StatusCode, String) {
    (StatusCode::UNPROCESSABLE_ENTITY, error.to_string())
}

async fn state(State(studio): Shared, Query(seen): Query<Seen>) -> Answer {
    let version = studio.version.next(seen).await;
    Ok(Json(aside(studio, move |studio| Ok(view(studio, version))).await?).into_response())
}

fn view(studio: &Studio, version: u64) -> Value {
    let library_version = studio.library.lock().0;
    let recording = studio.recording.lock().clone();
    let is_live = *studio.is_live.lock();
    let job = studio.work.job.lock().clone();
    let is_training = *studio.work.is_training.lock();
    let trouble = studio.trouble.lock().clone();
    json!({
        "version": version,
        "library_version": library_version,
        "folder": studio.folder.path().display().to_string(),
        "outage": studio.camera.outage(),
        "recording": recording,
        "is_live": is_live,
        "job": job,
        "is_training": is_training,
        "trouble": trouble,
    })
}

async fn library(State(studio): Shared) -> Answer {
    Ok(Json(aside(studio, |studio| Ok(studio.library.lock().clone())).await?).into_response())
}

async fn preview(State(studio): Shared, Query(seen): Query<Seen>) -> Answer {
    let Some((number, still)) = studio.camera.preview.next(seen).await else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    let shown = studio.truth.as_ref().map(|truth| json!({"action": truth.around(still.t_s).0}));
    let facts = json!({"number": number, "t_s": still.t_s, "scene": shown});
    Ok(with_facts(aside(studio, move |_| still.jpeg()).await?, &facts))
}

fn with_facts(jpeg: Bytes, facts: &Value) -> Response {
    ([("content-type", "image/jpeg".to_owned()), ("picture", facts.to_string())], jpeg)
        .into_response()
}

#[derive(Deserialize)]
struct Place {
    take: String,
    t_s: f64,
}

async fn frame(State(studio): Shared, Query(Place { take, t_s }): Query<Place>) -> Answer {
    let find = move |studio: &Arc<Studio>| {
        let take = studio.folder.take(&take)?;
        let key = format!("{} {:?}", take.name, studio.extraction().stamp(&take.path).ok());
        let mut kept = studio.scrubber.lock();
        let open = || {
            Scrubber::open(
                Location::on_disk(&take.path)?,
                CaptureSettings { fps: studio.fps, reconnect_for: None },
            )
        };
        let scrubber =
            kept.take().filter(|(own, _)| *own == key).map_or_else(open, |(_, it)| Ok(it));
        let mut scrubber = scrubber.map_err(|error| error.at(&take.name))?;
        let frame = scrubber.at(t_s).map_err(|error| error.at(&take.name))?;
        *kept = Some((key, scrubber));
        let facts =
            json!({"t_s": frame.t_s, "next_s": frame.next_s, "length_s": frame.stated_length_s});
        Ok(with_facts(picture::jpeg(&*picture::shown(&frame.picture)?)?.into(), &facts))
    };
    aside(studio, find).await
}

async fn record(State(studio): Shared, Json(is_on): Json<bool>) -> Answer {
    change(studio, move |studio| studio.set_recording(is_on)).await
}

#[derive(Deserialize)]
struct Mark {
    /// The camera's, of the picture that was on the screen.
    t_s: f64,
    action: Option<[String; 2]>,
}

async fn mark(State(studio): Shared, Json(Mark { t_s, action }): Json<Mark>) -> Answer {
    change(studio, move |studio| keep_hotkeys(studio).and_then(|()| studio.mark(t_s, action))).await
}

async fn edit(State(studio): Shared, Json(edits): Json<Vec<Edit>>) -> Answer {
    change(studio, move |studio| keep_hotkeys(studio).and_then(|()| studio.folder.edit(&edits)))
        .await
}

/// Otherwise the keys would follow the commonest actions, and move under the fingers.
fn keep_hotkeys(studio: &Studio) -> Result<()> {
    let hotkeys = studio.library.lock().1.hotkeys.clone();
    hotkeys::keep(studio.folder.path(), &hotkeys)
}

async fn set_hotkeys(State(studio): Shared, Json(keys): Json<Hotkeys>) -> Answer {
    change(studio, move |studio| hotkeys::write(studio.folder.path(), &keys)).await
}

async fn suggest(State(studio): Shared, Json(take): Json<String>) -> Answer {
    change(studio, move |studio| studio.suggest(&take)).await
}

async fn discard(State(studio): Shared, Json(take): Json<String>) -> Answer {
    change(studio, move |studio| {
        if studio.recording.lock().as_ref().is_some_and(|it| it.take == take) {
            return Err(Error::new("it is being recorded", "Stop it first"));
        }
        studio.folder.discard(&studio.folder.take(&take)?)
    })
    .await
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

async fn add_video(
    State(studio): Shared,
    Query(Named { name }): Query<Named>,
    mut body: Body,
) -> Answer {
    if body.size_hint().upper().is_none_or(|bytes| bytes > MAX_VIDEO_BYTES) {
        let cause = format!("it is over {} GB, or its length is not stated", MAX_VIDEO_BYTES >> 30);
        let error = Error::new(cause, "Copy it into the folder's videos/ yourself").at(name);
        return Err((StatusCode::PAYLOAD_TOO_LARGE, error.to_string()));
    }
    let mut draft = studio.folder.begin_video(&name);
    let cut_off = || refused(Error::new(format!("{name} did not arrive whole"), "Add it again"));
    // Read to its end whatever happens, since a browser shows no answer that comes before that.
    while let Some(part) =
        timeout(UPLOAD_STALLED_AFTER, body.frame()).await.map_err(|_| cut_off())?
    {
        let bytes = part.map_err(|_| cut_off())?.into_data().unwrap_or_default();
        draft = draft.and_then(|mut draft| draft.append(&bytes).map(|()| draft));
    }
    change(studio, move |studio| studio.folder.complete_video(&name, draft?)).await
}

async fn add_labels(
    State(studio): Shared,
    Query(Named { name }): Query<Named>,
    bytes: Bytes,
) -> Answer {
    change(studio, move |studio| studio.folder.merge_labels(&bytes).map_err(|error| error.at(name)))
        .await
}

async fn train(State(studio): Shared, Json(is_on): Json<bool>) -> Answer {
    change(studio, move |studio| {
        studio.set_training(is_on);
        Ok(())
    })
    .await
}

async fn go_live(State(studio): Shared, Json(is_on): Json<bool>) -> Answer {
    change(studio, move |studio| studio.set_live(is_on)).await
}
