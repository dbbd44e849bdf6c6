//! A request to stop, which any thread can make and any thread can wait on.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded};

/// A channel that carries nothing: closing it wakes every waiter at once.
#[derive(Clone)]
pub struct Stop {
    open_end: Arc<Mutex<Option<Sender<Infallible>>>>,
    requested: Receiver<Infallible>,
}

impl Stop {
    pub fn new() -> Self {
        let (open_end, requested) = bounded(0);
        Self { open_end: Arc::new(Mutex::new(Some(open_end))), requested }
    }

    pub fn request(&self) {
        self.open_end.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    pub fn is_requested(&self) -> bool {
        self.requested.try_recv() == Err(TryRecvError::Disconnected)
    }

    /// For work that ends by returning an error.
    pub fn check(&self, cause: &str, remedy: &str) -> crate::Result<()> {
        if self.is_requested() {
            Err(crate::Error::new(cause, remedy).into_interruption())
        } else {
            Ok(())
        }
    }

    /// For `select!`: it is ready once a stop is requested.
    pub fn requested(&self) -> &Receiver<Infallible> {
        &self.requested
    }

    /// Sleeps until `deadline`. Returns false if a stop came first.
    pub fn sleep_until(&self, deadline: Instant) -> bool {
        // Linux lets a timer run 50 µs late unless told otherwise, and that would count as latency.
        #[cfg(target_os = "linux")]
        thread_local!(static IS_PUNCTUAL: bool = nix::sys::prctl::set_timerslack(1).is_ok());
        #[cfg(target_os = "linux")]
        IS_PUNCTUAL.with(|_| ());
        self.requested.recv_deadline(deadline) == Err(RecvTimeoutError::Timeout)
    }
}
