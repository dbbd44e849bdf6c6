//! Buffers hold activations and scratch values. A buffer grows when it must and never shrinks, so
//! that a network allocates nothing once it has run.

use aligned_vec::{AVec, ConstAlign};

/// A buffer starts on a cache line, so that no vector straddles two.
pub struct Buffer<T>(AVec<T, ConstAlign<64>>);

impl<T: Copy + Default> Buffer<T> {
    /// The first `len` values, which keep whatever was last written to them.
    pub fn resized(&mut self, len: usize) -> &mut [T] {
        if self.0.len() < len {
            self.0.resize(len, T::default());
        }
        &mut self.0[..len]
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self(AVec::new(64))
    }
}

impl<T> std::ops::Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> std::ops::DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
