//! Loads memory into the cache shortly before it is needed.

/// Reads a value for each of some items, and does nothing with it.
///
/// In a large scene, the units that a tick visits are not in the cache. If a short loop first reads a little of
/// several units, the processor waits for all that memory at once, and not for one unit after another. Use this
/// only where a benchmark shows a gain. docs/performance.md has the figures.
#[inline(always)]
pub(crate) fn prefetch<I: Copy, T>(items: &[I], read: impl Fn(I) -> T) {
    for &item in items {
        std::hint::black_box(read(item));
    }
}
