//! What a route's handler answers with. The server has one thread, so this also gives handlers a
//! way to do slow work without holding up other requests.

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use crate::{Error, Result};

/// The status of a request that failed, and the message that the page shows for it.
pub type Failure = (StatusCode, String);
pub type Answer = Result<Response, Failure>;

/// Runs `work` on another thread. It is for work that computes, or waits for a lock or the disk.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)?
}

pub fn refused(error: Error) -> Failure {
    (StatusCode::UNPROCESSABLE_ENTITY, error.to_string())
}

/// Sends a picture. Any `facts` about it go in the `picture` header, as JSON.
pub fn jpeg_response(jpeg: Bytes, facts: Option<Value>) -> Response {
    let facts = facts.map(|facts| [("picture", facts.to_string())]);
    ([("content-type", "image/jpeg")], facts, jpeg).into_response()
}
