//! Long polling, for a page's state and for its pictures. A page asks for the next one when it is
//! ready for it, and the answer waits until there is one. So a slow browser skips some, and nothing
//! queues up for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{OnceCell, watch};
use tokio::time::timeout;

use super::answer::{Answer, Failure, blocking, jpeg_response};
use crate::Result;
use crate::picture::{self, Picture};

const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// A preview counts as watched for this long after a page last asked for it.
const WATCHED_FOR: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct PollQuery {
    /// The number of the last answer that the page has.
    #[serde(default)]
    after: u64,
}

/// Counts the changes to a state. It starts at 1, so that a new page is answered at once.
pub struct Version(watch::Sender<u64>);

/// The newest picture of one stream, with its number.
#[derive(Default)]
pub struct Preview {
    newest: watch::Sender<(u64, Option<Arc<PreviewFrame>>)>,
    last_asked: Mutex<Option<Instant>>,
}

/// A picture that is compressed when a page first asks for it, and only once for all pages.
struct PreviewFrame {
    t_s: f64,
    picture: Arc<Picture>,
    jpeg: OnceCell<Result<Bytes>>,
}

impl Default for Version {
    fn default() -> Self {
        Self(watch::Sender::new(1))
    }
}

impl Version {
    pub fn advance(&self) {
        self.0.send_modify(|version| *version += 1);
    }

    /// Waits for a version that the page lacks, and answers with the JSON that `state` makes for it.
    /// If nothing changes for a while, the page gets the version that it has again.
    pub async fn answer<F>(&self, query: PollQuery, state: impl FnOnce(u64) -> F) -> Answer
    where
        F: Future<Output = Result<Value, Failure>>,
    {
        let version = self.next(query.after).await;
        let state = state(version).await?;
        Ok(Json(state).into_response())
    }

    async fn next(&self, after: u64) -> u64 {
        let mut versions = self.0.subscribe();
        let _ = timeout(LONGEST_WAIT, versions.wait_for(|version| *version != after)).await;
        *versions.borrow()
    }
}

impl Preview {
    pub fn show(&self, picture: Arc<Picture>, t_s: f64) {
        let frame = Arc::new(PreviewFrame { t_s, picture, jpeg: OnceCell::new() });
        self.newest.send_modify(|newest| *newest = (newest.0 + 1, Some(frame)));
    }

    /// Answers the pages that are waiting, with the picture that they already have.
    pub fn wake(&self) {
        self.newest.send_modify(|newest| newest.0 += 1);
    }

    pub fn is_watched(&self) -> bool {
        self.last_asked.lock().is_some_and(|then| then.elapsed() < WATCHED_FOR)
    }

    /// Waits for a picture that the page lacks, and answers "no content" if none comes for a while.
    /// `facts` is given the picture's number and time, and says what to send with it.
    pub async fn answer(
        &self,
        query: PollQuery,
        facts: impl FnOnce(u64, f64) -> Option<Value>,
    ) -> Result<Response> {
        let Some((number, frame)) = self.next(query.after).await else {
            return Ok(StatusCode::NO_CONTENT.into_response());
        };
        let jpeg = frame.jpeg().await?;
        let response = jpeg_response(jpeg, facts(number, frame.t_s));
        Ok(([("picture-number", number.to_string())], response).into_response())
    }

    async fn next(&self, after: u64) -> Option<(u64, Arc<PreviewFrame>)> {
        *self.last_asked.lock() = Some(Instant::now());
        let mut pictures = self.newest.subscribe();
        let _ = timeout(LONGEST_WAIT, pictures.wait_for(|(number, _)| *number != after)).await;
        let (number, frame) = pictures.borrow().clone();
        frame.filter(|_| number != after).map(|frame| (number, frame))
    }
}

impl PreviewFrame {
    async fn jpeg(&self) -> Result<Bytes> {
        let picture = self.picture.clone();
        let compress = move || picture::jpeg(&picture).map(Bytes::from);
        self.jpeg.get_or_init(move || blocking(compress)).await.clone()
    }
}
