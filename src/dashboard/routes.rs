//! The dashboard's routes. The page uses those for a stream's state, pictures and controls.
//! Monitoring programs use `/health` and `/metrics`.

use std::future::ready;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::state::{CurrentRun, PublishedRun, StreamStatus};
use super::{metrics, view};
use crate::Error;
use crate::corruption::Fault;
use crate::web::{Answer, Asset, Failure, HTML, PollQuery, SCRIPT, STYLE, with_assets};

const MAX_BODY_BYTES: usize = 1024;
const ASSETS: [Asset; 5] = [
    ("/", HTML, include_str!("page/index.html")),
    ("/style.css", STYLE, include_str!("page/style.css")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/panels.js", SCRIPT, include_str!("page/panels.js")),
    ("/chart.js", SCRIPT, include_str!("page/chart.js")),
];

/// Gives a handler the run that the page shows, and refuses the request if there is none.
struct ShownRun(Arc<PublishedRun>);

impl FromRequestParts<CurrentRun> for ShownRun {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(
        _: &mut Parts,
        current: &CurrentRun,
    ) -> Result<Self, Self::Rejection> {
        current.get().map(Self).ok_or((StatusCode::NOT_FOUND, "Nothing is running."))
    }
}

pub fn router(current: CurrentRun) -> Router {
    with_assets(Router::new(), &ASSETS)
        .route("/streams/{stream}/state", get(state))
        .route("/streams/{stream}/picture", get(picture))
        .route("/streams/{stream}/fault", post(fault))
        .route("/streams/{stream}/forget", post(forget))
        .route("/metrics", get(scrape))
        .route("/health", get(health))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(current)
}

async fn state(
    ShownRun(run): ShownRun,
    Path(stream): Path<usize>,
    Query(query): Query<PollQuery>,
) -> Answer {
    let state =
        |version| ready(view::of_stream(&run.lock(), stream, version).ok_or_else(no_such_stream));
    run.version.answer(query, state).await
}

async fn picture(
    ShownRun(run): ShownRun,
    Path(stream): Path<usize>,
    Query(query): Query<PollQuery>,
) -> Answer {
    let preview = run.previews.get(stream).ok_or_else(no_such_stream)?;
    preview.answer(query, |_, _| None).await.map_err(internal_error)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FaultRequest {
    fault: Option<Fault>,
}

async fn fault(
    ShownRun(run): ShownRun,
    Path(stream): Path<usize>,
    Json(request): Json<FaultRequest>,
) -> Answer {
    let faults = run.lock().streams.get(stream).ok_or_else(no_such_stream)?.faults.clone();
    faults
        .set(request.fault)
        .map_err(|error| (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()))?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn forget(ShownRun(run): ShownRun, Path(stream): Path<usize>) -> Answer {
    run.lock().streams.get(stream).ok_or_else(no_such_stream)?.forgetting.request();
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn scrape(ShownRun(run): ShownRun) -> Answer {
    let text = metrics::encode(&run.lock()).map_err(internal_error)?;
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response())
}

async fn health(ShownRun(run): ShownRun) -> Response {
    let run = run.lock();
    let are_streams_well = run
        .streams
        .iter()
        .all(|stream| matches!(stream.status, StreamStatus::Running | StreamStatus::Ended));
    let errors = run.ledger.iter().flat_map(|ledger| ledger.errors());
    let errors: Vec<_> = errors.map(|error| error.to_string()).collect();
    let (code, status) = match are_streams_well && errors.is_empty() {
        true => (StatusCode::OK, "ok"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "degraded"),
    };
    let streams = run.streams.iter().enumerate().map(|(index, stream)| {
        json!({"stream": index.to_string(), "source": stream.source, "status": stream.status})
    });
    let streams: Vec<_> = streams.collect();
    (code, Json(json!({"status": status, "streams": streams, "errors": errors}))).into_response()
}

fn no_such_stream() -> Failure {
    (StatusCode::NOT_FOUND, "There is no such stream.".to_owned())
}

fn internal_error(error: Error) -> Failure {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
