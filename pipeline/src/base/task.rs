//! Moves work off the calling task: computing to the blocking pool, waiting to the runtime.
//!
//! These are the store's tasks, with this crate's error type filled in.

use evalvault_cas::internal;
pub(crate) use evalvault_cas::internal::{boxed, cores};

use super::error::{Error, Result};

/// Work that has started. Dropping it cancels async work. Blocking work runs to its end, and its result is discarded.
pub(crate) type Task<T> = internal::Task<T, Error>;

pub(crate) fn spawn<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Task<T> {
    internal::spawn(work)
}

pub(crate) fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Task<T> {
    internal::spawn_blocking(work)
}

/// Lends `state` to a thread for one step of work.
pub(crate) fn step<S: Send + 'static>(
    mut state: S,
    work: impl FnOnce(&mut S) -> Result<()> + Send + 'static,
) -> Task<S> {
    blocking(move || work(&mut state).map(|()| state))
}
