//! Locks that are held only briefly, and never across an `await`.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere leaves what these locks guard in order, so it is no reason to stop.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
