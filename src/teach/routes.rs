//! The routes that the page of `forelook teach` calls, with the dashboard nested under `/live/`.
//! No other program should call them, since they may change whenever the page does.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::editor::{Change, Editor};
use super::hotkeys::{self, Hotkeys};
use super::session::Session;
use super::{messages, uploads};
use crate::dataset::Edit;
use crate::web::{self, Answer, Asset, Failure, HTML, PLAYER_ASSETS, PollQuery, SCRIPT, STYLE};
use crate::{Error, Result};

/// This limits edits and files of labels, which are read into memory. A video goes straight to the disk.
const MAX_BODY_BYTES: usize = 16 << 20;
const ASSETS: [Asset; 12] = [
    ("/", HTML, include_str!("page/index.html")),
    ("/teach.css", STYLE, include_str!("page/teach.css")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/common.js", SCRIPT, include_str!("page/common.js")),
    ("/capture.js", SCRIPT, include_str!("page/capture.js")),
    ("/label.js", SCRIPT, include_str!("page/label.js")),
    ("/actions.js", SCRIPT, include_str!("page/actions.js")),
    ("/history.js", SCRIPT, include_str!("page/history.js")),
    ("/takes.js", SCRIPT, include_str!("page/takes.js")),
    ("/hotkeys.js", SCRIPT, include_str!("page/hotkeys.js")),
    ("/segments.js", SCRIPT, include_str!("page/segments.js")),
    ("/train.js", SCRIPT, include_str!("page/train.js")),
];

type SessionState = State<Arc<Session>>;

pub fn router(session: &Arc<Session>) -> Router {
    web::with_assets(Router::new(), &[&ASSETS[..], &PLAYER_ASSETS].concat())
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
        .route("/restore", post(restore))
        .route("/rename", post(rename))
        .route("/remove-labels", post(remove_labels))
        .route("/reverse", post(reverse))
        .route("/add-video", post(add_video))
        .route("/add-labels", post(add_labels))
        .route("/train", post(train))
        .route("/go-live", post(go_live))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(session.clone())
        .nest("/live/", session.live.dashboard.router())
}

/// Runs `work` off the server's one thread, since it may wait for the disk.
async fn in_background<T: Send + 'static>(
    session: Arc<Session>,
    work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
) -> Result<T, Failure> {
    web::blocking(move || work(&session)).await.map_err(refused)
}

/// Makes a change, and answers once the page's state shows it.
async fn change<T: Serialize + Send + 'static>(
    session: Arc<Session>,
    work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
) -> Answer {
    let changing = |session: &Session| {
        let done = work(session);
        session.library.refresh();
        session.version.advance();
        done
    };
    Ok(Json(in_background(session, changing).await?).into_response())
}

fn refused(error: Error) -> Failure {
    let shown = messages::for_page(&error);
    if shown != error.to_string() {
        tracing::warn!("{error}");
    }
    (StatusCode::UNPROCESSABLE_ENTITY, shown)
}

async fn state(State(session): SessionState, Query(query): Query<PollQuery>) -> Answer {
    let shown = session.clone();
    let state = move |version: u64| in_background(shown, move |session| Ok(view(session, version)));
    session.version.answer(query, state).await
}

fn view(session: &Session, version: u64) -> Value {
    let recording = session.recorder.recording();
    let library_version = session.library.revision();
    let is_live = session.live.is_running();
    let progress = session.worker.progress();
    let is_training = session.worker.is_training();
    let last_failure = session.threads.last_failure();
    json!({
        "version": version,
        "library_version": library_version,
        "folder": session.folder.path().display().to_string(),
        "outage": session.camera.outage(),
        "has_camera_page": session.settings.has_camera_page,
        "recording": recording,
        "is_live": is_live,
        "job": progress,
        "is_training": is_training,
        "training": session.worker.training(),
        "trouble": last_failure,
    })
}

async fn library(State(session): SessionState) -> Answer {
    let latest = in_background(session, |session| Ok(session.library.latest())).await?;
    Ok(Json(latest).into_response())
}

async fn preview(State(session): SessionState, Query(query): Query<PollQuery>) -> Answer {
    let facts = |number: u64, t_s: f64| {
        let truth = session.settings.truth.as_ref();
        let scene = truth.map(|truth| json!({"action": truth.under_way(t_s)}));
        Some(json!({"number": number, "t_s": t_s, "scene": scene}))
    };
    session.camera.preview.answer(query, facts).await.map_err(refused)
}

#[derive(Deserialize)]
struct FrameQuery {
    take: String,
    t_s: f64,
}

async fn frame(State(session): SessionState, Query(query): Query<FrameQuery>) -> Answer {
    let find = move |session: &Session| {
        let take = session.folder.take(&query.take)?;
        session.frames.jpeg_at(&take.path, query.t_s).map_err(|error| error.at(&take.name))
    };
    let (jpeg, facts) = in_background(session, find).await?;
    Ok(web::jpeg_response(jpeg.into(), Some(facts)))
}

async fn record(State(session): SessionState, Json(is_on): Json<bool>) -> Answer {
    change(session, move |session| session.recorder.set_recording(is_on)).await
}

#[derive(Deserialize)]
struct Mark {
    /// The camera's time of the picture that was on the screen.
    t_s: f64,
    action: Option<[String; 2]>,
}

async fn mark(State(session): SessionState, Json(Mark { t_s, action }): Json<Mark>) -> Answer {
    change(session, move |session| {
        session.library.keep_hotkeys().and_then(|()| session.recorder.mark(t_s, action))
    })
    .await
}

async fn edit(State(session): SessionState, Json(edits): Json<Vec<Edit>>) -> Answer {
    change(session, move |session| Editor(session).edit(edits)).await
}

async fn rename(State(session): SessionState, Json([from, to]): Json<[[String; 2]; 2]>) -> Answer {
    change(session, move |session| Editor(session).rename(&from, &to)).await
}

async fn remove_labels(State(session): SessionState, Json(video): Json<String>) -> Answer {
    change(session, move |session| Editor(session).remove_labels_of(&video)).await
}

#[derive(Deserialize)]
struct Reversal {
    change: Change,
    is_undo: bool,
}

async fn reverse(State(session): SessionState, Json(asked): Json<Reversal>) -> Answer {
    change(session, move |session| Editor(session).reverse(asked.change, asked.is_undo)).await
}

async fn set_hotkeys(State(session): SessionState, Json(keys): Json<Hotkeys>) -> Answer {
    change(session, move |session| hotkeys::write(session.folder.path(), &keys)).await
}

async fn suggest(State(session): SessionState, Json(take): Json<String>) -> Answer {
    change(session, move |session| {
        super::suggest::for_take(&session.folder, &session.features, &take)
    })
    .await
}

async fn discard(State(session): SessionState, Json(take): Json<String>) -> Answer {
    change(session, move |session| Editor(session).move_take(take, true)).await
}

async fn restore(State(session): SessionState, Json(take): Json<String>) -> Answer {
    change(session, move |session| Editor(session).move_take(take, false)).await
}

#[derive(Deserialize)]
struct UploadQuery {
    name: String,
    /// Without this, the answer to a file of labels is only the number that were added.
    #[serde(default)]
    in_full: bool,
}

async fn add_video(
    State(session): SessionState,
    Query(UploadQuery { name, .. }): Query<UploadQuery>,
    body: Body,
) -> Answer {
    let too_large = |error: Error| (StatusCode::PAYLOAD_TOO_LARGE, error.at(&name).to_string());
    uploads::require_size(&body).map_err(too_large)?;
    let draft = uploads::receive(session.folder.clone(), name.clone(), body).await;
    change(session, move |session| session.folder.complete_video(&name, draft?)).await
}

async fn add_labels(
    State(session): SessionState,
    Query(UploadQuery { name, in_full }): Query<UploadQuery>,
    bytes: Bytes,
) -> Answer {
    change(session, move |session| {
        let added = Editor(session).add_labels(&bytes).map_err(|error| error.at(name))?;
        Ok(if in_full { json!(added) } else { json!(added.count) })
    })
    .await
}

async fn train(State(session): SessionState, Json(is_on): Json<bool>) -> Answer {
    change(session, move |session| {
        session.worker.set_training(is_on);
        Ok(())
    })
    .await
}

#[derive(Deserialize)]
struct TabQuery {
    #[serde(default)]
    tab: String,
}

async fn go_live(
    State(session): SessionState,
    Query(TabQuery { tab }): Query<TabQuery>,
    Json(is_on): Json<bool>,
) -> Answer {
    change(session, move |session| session.live.set_viewing(tab, is_on)).await
}
