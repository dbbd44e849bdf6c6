//! This takes in a video that the page adds. It is written a part at a time on other threads, so a
//! slow disk never holds up the server's own.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::folder::Folder;
use crate::files::atomic::Replacement;
use crate::web::blocking;
use crate::{Error, Result};

const MAX_VIDEO_BYTES: u64 = 64 << 30;
const STALLED_AFTER: Duration = Duration::from_secs(60);
/// Each write costs a hand-over to another thread, so parts are gathered up to this size.
const WRITE_BYTES: usize = 1 << 20;

pub fn require_size(body: &Body) -> Result<()> {
    if body.size_hint().upper().is_none_or(|bytes| bytes > MAX_VIDEO_BYTES) {
        let cause = format!("it is over {} GB, or its length is not stated", MAX_VIDEO_BYTES >> 30);
        return Err(Error::new(cause, "Add it in shorter parts"));
    }
    Ok(())
}

/// Gives the draft of the whole video. The body is read to its end whatever happens, since a browser
/// shows no earlier answer.
pub async fn receive(folder: Arc<Folder>, name: String, mut body: Body) -> Result<Replacement> {
    let cut_off = Error::new(format!("{name} did not arrive whole"), "Add it again");
    let mut draft = blocking(move || folder.begin_video(&name)).await;
    let (mut gathered, mut has_ended) = (Vec::new(), false);
    while !has_ended {
        match timeout(STALLED_AFTER, body.frame()).await {
            Ok(Some(Ok(part))) => gathered.extend_from_slice(&part.into_data().unwrap_or_default()),
            Ok(None) => has_ended = true,
            // Removing a large draft takes time too.
            _ => return blocking(move || draft.and(Err(cut_off))).await,
        }
        if has_ended || gathered.len() >= WRITE_BYTES {
            let bytes = std::mem::take(&mut gathered);
            let append = move |mut draft: Replacement| draft.append(&bytes).map(|()| draft);
            draft = blocking(move || draft.and_then(append)).await;
        }
    }
    draft
}
