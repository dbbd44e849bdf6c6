//! Answers that wait for news.
//!
//! A page asks for the next state or picture when it is ready for it, and the answer waits until
//! there is one. So a slow browser skips, and nothing queues up for it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::Result;
use crate::video::{Picture, picture};

const LONGEST_WAIT: Duration = Duration::from_secs(1);
const WATCHED_FOR: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Seen {
    /// The number of the last answer that the page has.
    #[serde(default)]
    after: u64,
}

/// Counts changes, from 1 so that a new page has seen none of them.
pub struct Version(watch::Sender<u64>);

/// The newest picture of one stream, with its number.
#[derive(Default)]
pub struct Preview {
    newest: watch::Sender<(u64, Option<Arc<Still>>)>,
    watched: Mutex<Option<Instant>>,
}

/// Compressed when first asked for, and once however many ask.
pub struct Still {
    pub t_s: f64,
    picture: Arc<Picture>,
    jpeg: OnceLock<Result<Bytes>>,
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

    /// The one that was `seen`, if nothing changes for a while.
    pub async fn next(&self, seen: Seen) -> u64 {
        let mut versions = self.0.subscribe();
        let _ = timeout(LONGEST_WAIT, versions.wait_for(|version| *version != seen.after)).await;
        *versions.borrow()
    }
}

impl Preview {
    pub fn show(&self, picture: Arc<Picture>, t_s: f64) {
        let still = Arc::new(Still { t_s, picture, jpeg: OnceLock::new() });
        self.newest.send_modify(|newest| *newest = (newest.0 + 1, Some(still)));
    }

    /// Answers those who wait, with the picture that they have.
    pub fn wake(&self) {
        self.newest.send_modify(|newest| newest.0 += 1);
    }

    pub fn is_watched(&self) -> bool {
        self.watched.lock().is_some_and(|then| then.elapsed() < WATCHED_FOR)
    }

    /// Absent if none comes for a while.
    pub async fn next(&self, seen: Seen) -> Option<(u64, Arc<Still>)> {
        *self.watched.lock() = Some(Instant::now());
        let mut pictures = self.newest.subscribe();
        let _ = timeout(LONGEST_WAIT, pictures.wait_for(|(number, _)| *number != seen.after)).await;
        let (number, still) = pictures.borrow().clone();
        still.filter(|_| number != seen.after).map(|still| (number, still))
    }
}

impl Still {
    pub fn jpeg(&self) -> Result<Bytes> {
        self.jpeg.get_or_init(|| picture::jpeg(&self.picture).map(Bytes::from)).clone()
    }
}
