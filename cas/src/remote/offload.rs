//! Copying in the background, as things are written.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;

use super::handle::Remote;
use super::push::{Copied, Push};
use super::queue::Work;
use crate::format::error::Result;
use crate::format::records::bucket_format::Format;
use crate::remote::records::log::Freshness;
use crate::sys::sqlite::Db;
use crate::sys::task::locked;

/// How many pending things are taken from the index at a time.
const PAGE: usize = 4096;

/// How old a reading of the log may be when a background copy starts. It only saves needless uploads: the reading that
/// makes a root safe comes after it is sent.
const BACKGROUND_STALENESS: Duration = Duration::from_secs(2);

impl Remote {
    /// Tries to copy everything that is pending.
    pub(crate) fn push_all(self: &Arc<Self>, contact: Result<Format>) -> BoxFuture<'_, Result<Copied>> {
        Box::pin(async move {
            let mut push = Push::start(self, contact, Freshness::NOW).await;
            let (mut last_object, mut last_record) = (0, String::new());
            loop {
                let after = last_record.clone();
                let page = move |db: &Db| Ok((db.pending_after(last_object, PAGE)?, db.unsent_after(&after, PAGE)?));
                let (objects, records) = self.query(page).await?;
                let is_last = objects.len() < PAGE && records.len() < PAGE;
                last_object = objects.last().map_or(last_object, |(id, _)| *id);
                last_record = records.last().cloned().unwrap_or(last_record);
                push.send(Work { objects: objects.into_iter().map(|(_, link)| link).collect(), records }).await?;
                if is_last || push.has_given_up() {
                    return Ok(push.copied);
                }
            }
        })
    }

    /// Starts to copy `work`. What fails stays pending, with its reason in the index.
    pub(crate) fn offload(self: &Arc<Self>, work: Work) {
        if work.is_empty() {
            return;
        }
        let mut state = locked(&self.queue.state);
        state.work.add(work);
        state.submitted += 1;
        if !mem::replace(&mut state.draining, true) {
            drop(state);
            tokio::spawn(Drain { remote: self.clone(), ended: false }.run());
        }
    }
}

struct Drain {
    remote: Arc<Remote>,
    ended: bool,
}

impl Drain {
    async fn run(mut self) {
        while let Some((work, submitted)) = self.next() {
            if let Err(error) = self.copy(work).await {
                tracing::warn!("cannot copy to {}: {error}", self.remote.destination);
            }
            self.remote.queue.finished.send_replace(submitted);
        }
    }

    async fn copy(&self, mut work: Work) -> Result<()> {
        let (contact, state) = (self.remote.contact().await, &self.remote.queue.state);
        if contact.is_ok() {
            work.add(mem::take(&mut locked(state).backlog));
        }
        let mut push = Push::start(&self.remote, contact, Freshness::Within(BACKGROUND_STALENESS)).await;
        push.send(work.clone()).await?;
        if push.met_trouble() {
            locked(state).backlog.add(work);
        }
        Ok(())
    }

    fn next(&mut self) -> Option<(Work, u64)> {
        let mut state = locked(&self.remote.queue.state);
        self.ended = state.work.is_empty();
        state.draining = !self.ended;
        state.draining.then(|| (mem::take(&mut state.work), state.submitted))
    }
}

impl Drop for Drain {
    /// If the runtime shuts down while the store lives on, wake the waiters: this task will never finish.
    fn drop(&mut self) {
        if !self.ended {
            let mut state = locked(&self.remote.queue.state);
            state.draining = false;
            self.remote.queue.finished.send_replace(state.submitted);
        }
    }
}
