//! The background threads of a session. No request waits for their work, so a failure of theirs
//! goes to the log and the page, and the other threads go on.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use super::messages;
use crate::pipeline::catch_panic;
use crate::web::Version;
use crate::{Error, Result};

pub struct Threads {
    version: Arc<Version>,
    handles: Mutex<Vec<JoinHandle<()>>>,
    last_failure: Mutex<(u64, String)>,
}

impl Threads {
    pub fn new(version: &Arc<Version>) -> Self {
        Self { version: version.clone(), handles: Mutex::default(), last_failure: Mutex::default() }
    }

    /// Runs `work` on a new thread, and [reports](Self::report) how it ended.
    pub fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let threads = self.clone();
        let handle = thread::Builder::new()
            .name(name.to_owned())
            .spawn(move || threads.report(catch_panic(work)))
            .map_err(|error| Error::io(&format!("start the {name} thread"), &error))?;
        let mut handles = self.handles.lock();
        handles.retain(|handle| !handle.is_finished());
        handles.push(handle);
        Ok(())
    }

    /// Tells the page that some background work has ended, and why if it failed.
    pub fn report(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            tracing::error!("{error}");
            let mut last = self.last_failure.lock();
            *last = (last.0 + 1, messages::for_page(&error));
        }
        self.version.advance();
    }

    /// Gives the number of failures so far, and the message of the last one.
    pub fn last_failure(&self) -> (u64, String) {
        self.last_failure.lock().clone()
    }

    pub fn join(&self) {
        let handles = std::mem::take(&mut *self.handles.lock());
        for handle in handles {
            let _ = handle.join();
        }
    }
}
