//! Memory that only the end of a tick uses.

use std::ops::{Deref, DerefMut};

/// It is kept from tick to tick for its allocations alone. So a clone of it is empty, and costs a snapshot nothing.
#[derive(Debug, Default)]
pub(super) struct Scratch<T>(T);

impl<T: Default> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for Scratch<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Scratch<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
