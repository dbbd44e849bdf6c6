//! Any thread, such as the dashboard's, can ask for a stream's memory to be emptied. The stream's
//! scorer picks the request up with its next frame.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Default)]
pub struct Forgetting(Arc<AtomicBool>);

impl Forgetting {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Returns whether there was a request since the last call.
    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}
