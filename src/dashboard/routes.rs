//! What the server answers.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, SET_COOKIE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::access::{Access, Verdict};
use super::board::{Link, Shared};
use super::{Screen, Seen, metrics, view};
use crate::Error;
use crate::corruption::Fault;

pub const HTML: &str = "text/html; charset=utf-8";
pub const STYLE: &str = "text/css; charset=utf-8";
pub const SCRIPT: &str = "text/javascript; charset=utf-8";

const MAX_BODY_BYTES: usize = 1024;
const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'self'; base-uri 'none'";
const ASSETS: [Asset; 6] = [
    ("/", HTML, include_str!("page/index.html")),
    ("/base.css", STYLE, include_str!("page/base.css")),
    ("/style.css", STYLE, include_str!("page/style.css")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/panels.js", SCRIPT, include_str!("page/panels.js")),
    ("/chart.js", SCRIPT, include_str!("page/chart.js")),
];

/// A file's route, type and text.
pub type Asset = (&'static str, &'static str, &'static str);
pub type Answer = Result<Response, (StatusCode, String)>;

/// That of the run on the screen.
struct Board(Arc<Shared>);

impl FromRequestParts<Screen> for Board {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(_: &mut Parts, screen: &Screen) -> Result<Self, Self::Rejection> {
        screen.0.lock().clone().map(Self).ok_or((StatusCode::NOT_FOUND, "Nothing is running."))
    }
}

pub fn with_assets<S: Clone + Send + Sync + 'static>(
    router: Router<S>,
    assets: &[Asset],
) -> Router<S> {
    assets.iter().fold(router, |router, &(path, kind, text)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }))
    })
}

pub fn router(screen: Screen) -> Router {
    with_assets(Router::new(), &ASSETS)
        .route("/streams/{stream}/state", get(state))
        .route("/streams/{stream}/picture", get(picture))
        .route("/streams/{stream}/fault", post(fault))
        .route("/streams/{stream}/forget", post(forget))
        .route("/metrics", get(scrape))
        .route("/health", get(health))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(screen)
}

pub fn guarded(routes: Router, access: Access) -> Router {
    routes.layer(from_fn_with_state(Arc::new(access), guard))
}

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let response = match access.judge(request.method(), request.uri(), request.headers()) {
        Verdict::Allow => next.run(request).await,
        Verdict::SignIn { cookie } => ([(SET_COOKIE, cookie)], Redirect::to("/")).into_response(),
        Verdict::Refuse(status, reason) => (status, reason).into_response(),
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
    ];
    (headers, response).into_response()
}

async fn state(Board(board): Board, Path(stream): Path<usize>, Query(seen): Query<Seen>) -> Answer {
    let version = board.version.next(seen).await;
    let view = view::of_stream(&board.lock(), stream, version);
    Ok(Json(view.ok_or_else(no_such_stream)?).into_response())
}

async fn picture(
    Board(board): Board,
    Path(stream): Path<usize>,
    Query(seen): Query<Seen>,
) -> Answer {
    let preview = board.previews.get(stream).ok_or_else(no_such_stream)?;
    let Some((number, still)) = preview.next(seen).await else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    let headers =
        [("content-type", "image/jpeg".to_owned()), ("picture-number", number.to_string())];
    Ok((headers, still.jpeg().map_err(our_fault)?).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    fault: Option<Fault>,
}

async fn fault(
    Board(board): Board,
    Path(stream): Path<usize>,
    Json(wanted): Json<Wanted>,
) -> Answer {
    let faults = board.lock().streams.get(stream).ok_or_else(no_such_stream)?.faults.clone();
    faults
        .set(wanted.fault)
        .map_err(|error| (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()))?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn forget(Board(board): Board, Path(stream): Path<usize>) -> Answer {
    board.lock().streams.get(stream).ok_or_else(no_such_stream)?.forgetting.request();
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn scrape(Board(board): Board) -> Answer {
    let text = metrics::encode(&board.lock()).map_err(our_fault)?;
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response())
}

async fn health(Board(board): Board) -> Response {
    let board = board.lock();
    let are_streams_well =
        board.streams.iter().all(|it| matches!(it.link, Link::Running | Link::Ended));
    let errors = board.ledger.iter().flat_map(|ledger| ledger.errors());
    let errors: Vec<_> = errors.map(|error| error.to_string()).collect();
    let (code, status) = match are_streams_well && errors.is_empty() {
        true => (StatusCode::OK, "ok"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "degraded"),
    };
    let streams = board.streams.iter().enumerate().map(|(index, stream)| {
        json!({"stream": index.to_string(), "source": stream.source, "status": stream.link})
    });
    (code, Json(json!({"status": status, "streams": Vec::from_iter(streams), "errors": errors})))
        .into_response()
}

fn no_such_stream() -> (StatusCode, String) {
    (StatusCode::NOT_FOUND, "There is no such stream.".to_owned())
}

fn our_fault(error: Error) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
