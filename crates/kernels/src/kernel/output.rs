//! An `Output` is a matrix that several tasks write at once. It needs no lock, since each task
//! keeps to a part of its own.

#![allow(unsafe_code)]

use std::marker::PhantomData;

pub struct Output<'a> {
    start: *mut f32,
    len: usize,
    borrowed: PhantomData<&'a mut [f32]>,
}

// SAFETY: it only gives out parts, whose callers promise that they do not overlap.
unsafe impl Sync for Output<'_> {}

impl<'a> Output<'a> {
    pub fn new(values: &'a mut [f32]) -> Self {
        Self { start: values.as_mut_ptr(), len: values.len(), borrowed: PhantomData }
    }

    /// # Safety
    ///
    /// No other part that is in use may overlap this one.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn part(&self, from: usize, len: usize) -> &mut [f32] {
        assert!(from <= self.len && len <= self.len - from);
        // SAFETY: it lies within the borrowed values, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(from), len) }
    }
}
