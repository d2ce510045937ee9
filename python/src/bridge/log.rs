//! Collects the warnings that our libraries report through `tracing`, until a waiting thread passes them to Python.

use std::mem;
use std::sync::{Mutex, PoisonError};

use super::error::with_event_remedies;

/// Uploads go on between calls, so their warnings may wait for long. Any beyond this many are dropped.
const MAX_WAITING: usize = 100;

static WAITING: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(super) fn capture() {
    evalvault::on_library_warning(|message, operation, options| {
        let mut waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
        if waiting.len() < MAX_WAITING {
            waiting.push(with_event_remedies(message, operation, options));
        }
    });
}

pub(super) fn take_warnings() -> Vec<String> {
    mem::take(&mut WAITING.lock().unwrap_or_else(PoisonError::into_inner))
}
