//! Running work on other threads.

use std::any::Any;
use std::marker::PhantomData;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::thread;

/// Makes an `async fn` return a boxed future, so that its body is compiled once, in its own crate.
///
/// A plain `async fn` is compiled again, with all that it awaits, in each crate that uses it. So put this on the large
/// functions that public methods hand over to.
pub use async_recursion::async_recursion as boxed;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::task::{JoinError, JoinHandle};

use crate::format::error::{Error, ErrorKind, Result};

/// How many threads can compute at once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    *CORES
}

/// Work that has started. Awaiting it gives its result, or resumes its panic.
///
/// Dropping it cancels async work at its next `await`. Blocking work is never cancelled: it runs to its end, and its
/// result is discarded. So a closure that was handed a lock or some bytes to write can rely on being run.
#[derive(Debug)]
pub struct Task<T, E = Error> {
    handle: JoinHandle<Outcome>,
    cancel_on_drop: bool,
    result: PhantomData<fn() -> Result<T, E>>,
}

/// A task's result. With the types of the work and its result erased, the runtime's code for a task is compiled once,
/// and not for each of hundreds of calls.
type Outcome = Box<dyn Any + Send>;

fn erase(result: impl Any + Send) -> Outcome {
    Box::new(result)
}

/// Starts async `work` on any thread of the runtime.
pub fn spawn<T: Send + 'static, E: Send + 'static>(
    work: impl Future<Output = Result<T, E>> + Send + 'static,
) -> Task<T, E> {
    fn start(work: BoxFuture<'static, Outcome>) -> JoinHandle<Outcome> {
        tokio::spawn(work)
    }
    Task { handle: start(work.map(erase).boxed()), cancel_on_drop: true, result: PhantomData }
}

/// Starts `work` on a thread that may block.
pub fn spawn_blocking<T: Send + 'static, E: Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Task<T, E> {
    fn start(work: Box<dyn FnOnce() -> Outcome + Send>) -> JoinHandle<Outcome> {
        tokio::task::spawn_blocking(work)
    }
    Task { handle: start(Box::new(|| erase(work()))), cancel_on_drop: false, result: PhantomData }
}

/// [`spawn_blocking`] with this crate's error type, so that callers need no type annotation.
pub(crate) fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Task<T> {
    spawn_blocking(work)
}

impl<T: 'static, E: From<Error> + 'static> Future for Task<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        poll_outcome(&mut self.handle, context).map(|outcome| match outcome.and_then(|it| it.downcast().ok()) {
            Some(result) => *result,
            None => Err(Error::new(ErrorKind::Io, "the runtime shut down during an operation").into()),
        })
    }
}

/// The outcome is `None` if the task was cancelled.
fn poll_outcome(handle: &mut JoinHandle<Outcome>, context: &mut Context<'_>) -> Poll<Option<Outcome>> {
    handle.poll_unpin(context).map(|joined| match joined.map_err(JoinError::try_into_panic) {
        Err(Ok(panic)) => resume_unwind(panic),
        joined => joined.ok(),
    })
}

impl<T, E> Drop for Task<T, E> {
    fn drop(&mut self) {
        if self.cancel_on_drop {
            self.handle.abort();
        }
    }
}

/// Calls `work` on each item, from at most `threads` threads including this one. The first failure stops the rest.
pub(crate) fn in_parallel<T: Sync>(items: &[T], threads: usize, work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let drain = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        // If the system refuses to start a thread, the others do its share.
        let helpers: Vec<_> = (1..threads.min(items.len()))
            .take_while(|_| next.load(Ordering::Relaxed) < items.len())
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok())
            .collect();
        let own = drain();
        helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .fold(own, Result::and)
    })
}

/// Locks a mutex whose contents stay valid when a holder panics.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
