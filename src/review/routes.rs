//! These are the routes that the page of `forelook review` calls. No other program should call them,
//! since they may change whenever the page does.

use std::future::ready;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use super::findings::Findings;
use super::lanes::Lanes;
use super::moment::Moment;
use super::scores;
use super::session::Session;
use crate::dataset::Split;
use crate::video::FrameReader;
use crate::web::{self, Answer, Asset, HTML, PLAYER_ASSETS, PollQuery, SCRIPT, STYLE};
use crate::{Error, Result};

const ASSETS: [Asset; 7] = [
    ("/", HTML, include_str!("page/index.html")),
    ("/review.css", STYLE, include_str!("page/review.css")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/findings.js", SCRIPT, include_str!("page/findings.js")),
    ("/lanes.js", SCRIPT, include_str!("page/lanes.js")),
    ("/moment.js", SCRIPT, include_str!("page/moment.js")),
    ("/scores.js", SCRIPT, include_str!("page/scores.js")),
];

type SessionState = State<Arc<Session>>;

pub fn router(session: &Arc<Session>) -> Router {
    web::with_assets(Router::new(), &[&ASSETS[..], &PLAYER_ASSETS].concat())
        .route("/state", get(state))
        .route("/session", get(describe))
        .route("/videos/{video}/overview", get(overview))
        .route("/videos/{video}/moment", get(moment))
        .route("/videos/{video}/scores", get(score))
        .route("/videos/{video}/frame", get(frame))
        .route("/videos/{video}/thumbnail", get(thumbnail))
        .with_state(session.clone())
}

/// Makes the whole response off the server's one thread, since an hour's JSON takes a while to write.
async fn in_background(
    session: Arc<Session>,
    work: impl FnOnce(&Session) -> Result<Response> + Send + 'static,
) -> Answer {
    web::blocking(move || work(&session)).await.map_err(web::refused)
}

async fn state(State(session): SessionState, Query(query): Query<PollQuery>) -> Answer {
    session.version.answer(query, |version| ready(Ok(session.state(version)))).await
}

async fn describe(State(session): SessionState) -> Answer {
    in_background(session, |session| Ok(Json(session.describe()).into_response())).await
}

#[derive(Serialize)]
struct Overview {
    lanes: Lanes,
    has_pictures: bool,
    /// This says of each model whether it has learnt from the video.
    learnt_from: Vec<bool>,
    mistakes: Findings,
    disagreements: Option<Findings>,
}

async fn overview(State(session): SessionState, Path(video): Path<usize>) -> Answer {
    in_background(session, move |session| {
        let (listed, played) = (session.listed(video)?, session.played(video)?);
        let first = &session.models[0];
        let (own, labels) = (first.video(&listed.name)?, first.labels(&listed.name)?);
        let overview = Overview {
            lanes: Lanes::of(&played, labels),
            has_pictures: listed.pictures.is_some(),
            learnt_from: session.models.iter().map(|it| it.has_learnt_from(own)).collect(),
            mistakes: Findings::mistakes(&played, labels),
            disagreements: Findings::disagreements(&played, labels),
        };
        Ok(Json(overview).into_response())
    })
    .await
}

#[derive(Deserialize)]
struct TimeQuery {
    t_s: f64,
}

async fn moment(
    State(session): SessionState,
    Path(video): Path<usize>,
    Query(TimeQuery { t_s }): Query<TimeQuery>,
) -> Answer {
    in_background(session, move |session| {
        let labels = session.models[0].labels(&session.listed(video)?.name)?;
        Ok(Json(Moment::at(t_s, &session.models, &session.played(video)?, labels)).into_response())
    })
    .await
}

#[derive(Deserialize)]
struct ScoreQuery {
    split: Option<Split>,
}

async fn score(
    State(session): SessionState,
    Path(video): Path<usize>,
    Query(ScoreQuery { split }): Query<ScoreQuery>,
) -> Answer {
    let score =
        move |session: &Session| Ok(Json(scores::of(session, video, split)?).into_response());
    in_background(session, score).await
}

async fn frame(
    State(session): SessionState,
    Path(video): Path<usize>,
    Query(TimeQuery { t_s }): Query<TimeQuery>,
) -> Answer {
    in_background(session, move |session| picture(session, &session.frames, video, t_s)).await
}

async fn thumbnail(
    State(session): SessionState,
    Path(video): Path<usize>,
    Query(TimeQuery { t_s }): Query<TimeQuery>,
) -> Answer {
    in_background(session, move |session| picture(session, &session.thumbnails, video, t_s)).await
}

fn picture(session: &Session, reader: &FrameReader, video: usize, t_s: f64) -> Result<Response> {
    let path = session.listed(video)?.pictures.as_ref();
    let path = path.ok_or_else(|| Error::new("it has no pictures", "Choose another video"))?;
    let (jpeg, facts) = reader.jpeg_at(path, t_s).map_err(|error| error.in_file(path))?;
    Ok(web::jpeg_response(jpeg.into(), Some(facts)))
}
