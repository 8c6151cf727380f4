//! Shares a part of a tick among threads.
//!
//! Which thread gets which item is a matter of chance. So an item's result must depend only on that item, and on what all
//! the threads only read.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::work;

/// It is not rayon's global pool, so that no tick waits for an embedding program's own jobs. `None` if threads cannot be started.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new().num_threads(crate::cores()).thread_name(|_| "tick".into()).build().ok()
});

thread_local! {
    /// How long the pool's threads have worked for this one. It is only reported, and no result depends on it.
    static POOL_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Runs a function, and returns how long the pool's threads have worked for it in all.
pub(crate) fn pool_time(run: impl FnOnce()) -> Duration {
    let before = POOL_TIME.get();
    run();
    POOL_TIME.get() - before
}

/// Calls `run` for each item, on one thread for each of the `states`, and returns when all are done.
///
/// The caller's thread is one of them. The others come from a pool that all scenes share, and that has one thread for each core.
pub(crate) fn for_each<S: Send, T>(
    states: &mut [S],
    items: impl Iterator<Item = T> + Send,
    run: impl Fn(&mut S, T) + Sync,
) {
    let (own, others) = states.split_first_mut().expect("there is at least one thread");
    let Some(pool) = (!others.is_empty()).then(|| POOL.as_ref()).flatten() else {
        return items.for_each(|item| run(own, item));
    };
    let (items, steps, nanos) = (Mutex::new(items), AtomicU64::new(0), AtomicU64::new(0));
    let run_all = |state: &mut S| {
        for item in std::iter::from_fn(|| crate::lock(&items).next()) {
            run(state, item);
        }
    };
    pool.in_place_scope(|scope| {
        for state in others {
            scope.spawn(|_| {
                let started = Instant::now();
                steps.fetch_add(work::measure(|| run_all(state)).1, Relaxed);
                nanos.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
            });
        }
        run_all(own);
    });
    work::count(steps.into_inner() as usize);
    POOL_TIME.set(POOL_TIME.get() + Duration::from_nanos(nanos.into_inner()));
}

/// How many threads to use for some work. Waking one takes time too, so each must have `least_each` to do.
pub(crate) fn threads_for(work: usize, least_each: usize, most: usize) -> usize {
    (work / least_each).min(most).max(1)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn two_threads_run_at_once_and_their_steps_are_the_callers() {
        let (mut sums, barrier) = ([0; 2], Barrier::new(2));
        let ((), steps) = work::measure(|| {
            for_each(&mut sums, [3, 4].into_iter(), |sum, number| {
                barrier.wait();
                work::count(number);
                *sum += number;
            });
        });
        sums.sort_unstable();
        assert_eq!((sums, steps), ([3, 4], 7));
    }

    #[test]
    fn the_time_of_the_other_threads_is_reported() {
        let (nap, barrier) = (Duration::from_millis(5), Barrier::new(2));
        let on_two = pool_time(|| {
            for_each(&mut [(); 2], 0..2, |(), _| {
                barrier.wait();
                std::thread::sleep(nap);
            });
        });
        assert!(on_two >= nap);
        let on_one = pool_time(|| for_each(&mut [()], 0..2, |(), _| std::thread::sleep(nap)));
        assert_eq!(on_one, Duration::ZERO);
    }
}
