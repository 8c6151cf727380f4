//! Loads memory into the cache shortly before it is needed.

use crate::table::UnitSlot;

/// Reads a value for each of some units, and does nothing with it.
///
/// In a large scene, the units that a tick visits are not in the cache. If a short loop first reads a little of
/// several units, the processor waits for all that memory at once, and not for one unit after another. Use this
/// only where a benchmark shows a gain. docs/performance.md has the figures.
#[inline(always)]
pub(crate) fn prefetch<T>(slots: &[UnitSlot], read: impl Fn(UnitSlot) -> T) {
    for &slot in slots {
        std::hint::black_box(read(slot));
    }
}
