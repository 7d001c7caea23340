//! The thread pool. Rayon's global pool deadlocks after `fork`, so it is never used.

use std::cell::Cell;
use std::num::NonZero;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

struct CachedPool {
    process_id: u32,
    pool: Arc<ThreadPool>,
}

/// The most recently used pool.
static CACHED_POOL: Mutex<Option<CachedPool>> = Mutex::new(None);

thread_local! {
    /// Set while a caller has asked for one thread, so that nested calls start no pool.
    static SINGLE_THREADED: Cell<bool> = const { Cell::new(false) };
}

/// Holds the previous value of [`SINGLE_THREADED`], and restores it even if the task panics.
struct SingleThreadGuard(bool);

impl Drop for SingleThreadGuard {
    fn drop(&mut self) {
        SINGLE_THREADED.set(self.0);
    }
}

/// The number of cores that this process may use.
pub fn count_available_threads() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs `task` with `thread_count` threads for [`map`] and [`join`]. `None` is the threads of an
/// enclosing call or Rayon pool, or else all cores.
pub fn with_threads<T: Send>(thread_count: Option<usize>, task: impl FnOnce() -> T + Send) -> T {
    let is_nested = is_in_pool() || SINGLE_THREADED.get();
    if is_nested && thread_count.is_none_or(|count| count == count_threads()) {
        return task();
    }
    let thread_count = thread_count.unwrap_or_else(count_available_threads);
    let pool = (thread_count > 1).then(|| get_pool(thread_count)).flatten();
    let _guard = SingleThreadGuard(SINGLE_THREADED.replace(pool.is_none()));
    match pool {
        Some(pool) => pool.install(task),
        None => task(),
    }
}

fn get_pool(thread_count: usize) -> Option<Arc<ThreadPool>> {
    let build = || ThreadPoolBuilder::new().num_threads(thread_count).build().ok().map(Arc::new);
    // A forked child may inherit the mutex in its locked state, so this must not block.
    let Ok(mut cached) = CACHED_POOL.try_lock() else { return build() };
    let process_id = std::process::id();
    let pool = match cached.take() {
        // A parent's threads do not exist here, and dropping their pool would signal them.
        Some(inherited) if inherited.process_id != process_id => {
            std::mem::forget(inherited);
            build()?
        }
        Some(CachedPool { pool, .. }) if pool.current_num_threads() == thread_count => pool,
        _ => build()?,
    };
    *cached = Some(CachedPool { process_id, pool: pool.clone() });
    Some(pool)
}

fn is_in_pool() -> bool {
    !SINGLE_THREADED.get() && rayon::current_thread_index().is_some()
}

/// The number of threads that [`map`] would use here.
pub fn count_threads() -> usize {
    if is_in_pool() { rayon::current_num_threads() } else { 1 }
}

/// The thread count for which to split work when splitting has a cost: 1 while queued jobs can
/// keep the other threads busy.
pub fn count_idle_threads() -> usize {
    if rayon_core::current_thread_has_pending_tasks() == Some(true) { 1 } else { count_threads() }
}

/// Maps in parallel inside [`with_threads`], and sequentially outside it. Preserves the order.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    task: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    if is_in_pool() {
        let items: Vec<T> = items.into_iter().collect();
        items.into_par_iter().with_max_len(1).map(task).collect()
    } else {
        items.into_iter().map(task).collect()
    }
}

/// A fallible [`map`]; returns the error of the first failing item in input order.
pub fn try_map<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    task: impl Fn(T) -> Result<R, E> + Send + Sync,
) -> Result<Vec<R>, E> {
    map(items, task).into_iter().collect()
}

/// Runs two tasks, in parallel inside [`with_threads`].
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if is_in_pool() { rayon::join(first, second) } else { (first(), second()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_nested_thread_count_overrides_the_enclosing_one() {
        for outer in 1..=3 {
            for inner in [None, Some(1), Some(2), Some(3)] {
                let counts = with_threads(Some(outer), || {
                    [with_threads(inner, count_threads), count_threads()]
                });
                assert_eq!(counts, [inner.unwrap_or(outer), outer]);
            }
        }
    }
}
