//! A request, from any thread, that a stream's memory be emptied.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Default)]
pub struct Forgetting(Arc<AtomicBool>);

impl Forgetting {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether there was a request since the last call.
    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}
